import { counted, tabulate } from '../../base/format.ts';
import { sum } from '../../base/sum.ts';
import type { ShopData } from '../../../schema/shop-data.ts';
import { duration, say, timed, type Shop } from './stage.ts';

const JOINED = {
  user: { with: { country: true } },
  lines: { with: { product: { with: { supplier: true } } } },
} as const;
const READS_IN_FLIGHT = 64;
const REPEATS = 9;

export async function showJoins(grid: Shop, data: ShopData): Promise<void> {
  const { order, line } = grid.tables;
  const joinMessages = async (): Promise<number> => sum((await grid.status()).nodes.map((node) => node.joinMessages));
  const messagesBefore = await joinMessages();

  const keys = data.order.map(({ userId, id }) => ({ userId, id }));
  const { id, user, lines } = (await order.get(keys[0], { with: JOINED }))!;
  const items = lines.map(
    ({ qty, price, product }) => `  ${qty} x ${product.name} at ${price}, from ${product.supplier.name}`,
  );
  say(
    'One call reads an order with its user, country, lines, products and suppliers:',
    `  Order ${id}, by ${user.name} in ${user.country.name}`,
    ...items,
  );

  const readAll = (): Promise<unknown> => {
    const unread = keys.values();
    const reader = async (): Promise<void> => {
      for (const key of unread) await order.get(key, { with: JOINED });
    };
    return Promise.all(Array.from({ length: READS_IN_FLIGHT }, reader));
  };
  const [coldMs, warmMs] = await firstAndMedian(readAll);
  const rate = counted(Math.round((keys.length * 1000) / warmMs), 'joined read');
  say(
    `Every order that way, ${READS_IN_FLIGHT} calls at a time: ${duration(coldMs)} at first, then ${duration(warmMs)}, or ${rate} a second.`,
  );

  const revenueByDepartment = (): Promise<{ department: string | null; lines: number; revenue: string }[]> =>
    line.aggregate({
      groupBy: { department: 'product.category.parent.name' },
      select: { lines: { count: true }, revenue: { sum: { mul: ['qty', 'price'] } } },
      orderBy: { revenue: 'desc' },
    });
  const [firstMs, medianMs] = await firstAndMedian(revenueByDepartment);
  const groups = await revenueByDepartment();
  const table = tabulate(
    groups.map((group) => [group.department ?? 'none', counted(group.lines, 'line'), group.revenue]),
  );
  say(
    `Revenue by department, from line to product to category to its parent: ${duration(firstMs)} at first, then ${duration(medianMs)}.`,
    ...table.map((row) => `  ${row}`),
    `Messages between nodes for all these joins: ${(await joinMessages()) - messagesBefore}.`,
  );
}

/** A first run is mostly the time that each process takes to compile its code. */
async function firstAndMedian(work: () => Promise<unknown>): Promise<[firstMs: number, medianMs: number]> {
  const [, firstMs] = await timed(work);
  const times: number[] = [];
  while (times.length < REPEATS) times.push((await timed(work))[1]);
  return [firstMs, times.sort((left, right) => left - right)[REPEATS >> 1]];
}
