import { expectTypeOf } from 'expect-type';
import shop from '../../schema/shop.ts';
import { type Grid, job, procedure } from '../../src/index.ts';

const code = {
  pay: procedure(shop, 'order', ({ order, product }, userId: number, input: { id: number }) => {
    const found = order.get({ userId, id: input.id }, { select: ['status'], with: { user: true } });
    expectTypeOf(found?.user.name).toEqualTypeOf<string | undefined>();
    expectTypeOf(product.get(1).price).toEqualTypeOf<string>();
    // @ts-expect-error a dimension is reached only by key
    product.find();
    // @ts-expect-error no such status
    order.update({ userId, id: 1 }, { status: 'lost' });
    return order.find({ select: ['id'] });
  }),
  touch: procedure(shop, 'user', (_tables, _id: number) => {}),
  countries: job(shop, 'order', {
    select: ['id'],
    with: { user: { with: { country: true } } },
    where: (status: 'open' | 'paid') => ({ status }),
    *map(order) {
      // @ts-expect-error not selected
      String(order.placedAt);
      yield [order.user.country.code, [order.id]];
    },
    reduce: (left, right) => [...left, ...right],
    finish: (code, ids) => ({ code, name: ids.join() }),
  }),
  orders: job(shop, 'order', { map: ({ userId }) => [[userId, 1]], reduce: (left, right) => left + right }),
  helper: 1,
};

// @ts-expect-error no such table
procedure(shop, 'orders', () => 1);
// @ts-expect-error async
procedure(shop, 'order', async () => 1);
// @ts-expect-error no such relation
job(shop, 'order', { with: { users: true }, map: () => [[1, 1]], reduce: (left) => left });
// @ts-expect-error an object is no key
job(shop, 'order', { map: () => [[{}, 1]], reduce: (left) => left });

export async function use(grid: Grid<typeof shop>): Promise<void> {
  const { procedures, jobs } = grid.module<typeof code>();
  expectTypeOf<keyof typeof procedures>().toEqualTypeOf<'pay' | 'touch'>();
  expectTypeOf(await procedures.pay(1, { id: 2 })).toEqualTypeOf<{ id: number }[]>();
  await procedures.touch(1);
  expectTypeOf(await jobs.orders()).toEqualTypeOf<{ key: number; value: number }[]>();
  expectTypeOf(await jobs.countries('open', { into: 'country' })).toEqualTypeOf<{ code: string; name: string }[]>();
  // @ts-expect-error the input is missing
  await procedures.pay(1);
  // @ts-expect-error the key is a number
  await procedures.touch('1');
  // @ts-expect-error the results are not its rows
  await jobs.countries('open', { into: 'user' });
  await grid.module().procedures.anything('key', { any: 'input' });
}
