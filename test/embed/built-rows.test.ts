import { expect } from 'chai';
import { defineSchema, dimension, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { range } from '../client/fixture.ts';

const odd = 'a"]; throw 1; //\\';
const kinds = {
  big: t.bigint().nullable(),
  ratio: t.float().nullable(),
  amount: t.decimal(30, 2).nullable(),
  [odd]: t.text().nullable(),
  flag: t.boolean().nullable(),
  size: t.enum(['s', 'm']).nullable(),
  day: t.date().nullable(),
  at: t.timestamp().nullable(),
  doc: t.json<any>().nullable(),
  blob: t.bytes().nullable(),
};

const schema = defineSchema({
  maker: dimension({ columns: { id: t.int(), ...kinds }, key: ['id'] }),
  part: dimension({
    columns: { id: t.int(), makerId: t.int().nullable(), ...kinds },
    key: ['id'],
    references: { maker: { to: 'maker', by: ['makerId'] } },
  }),
  kit: fact({ columns: { id: t.int(), ...kinds }, key: ['id'] }),
  item: fact({
    columns: { kitId: t.int(), no: t.int(), partId: t.int().nullable() },
    key: ['kitId', 'no'],
    partitionBy: ['kitId'],
    references: { kit: { to: 'kit', by: ['kitId'], inverse: 'items' }, part: { to: 'part', by: ['partId'] } },
  }),
});

const VALUES = [
  {},
  { big: -(2n ** 62n), ratio: -0, amount: '-12345678901234567890.05', [odd]: '\uFEFFé😀', flag: false, size: 's' },
  { big: 7n, ratio: NaN, amount: '0.10', flag: true, day: '0001-01-01', at: new Date(-1), doc: { a: [1] } },
  { [odd]: '', size: 'm', day: '2024-02-29', at: new Date(0), doc: 'text', blob: Uint8Array.of(0, 255) },
] as any[];
const joined = { with: { items: { with: { part: { with: { maker: true } } } } } } as const;

describe('a get in the same process', () => {
  let grid: Grid<typeof schema>;

  /** `getMany` decodes its rows, as a client on a socket does. */
  async function expectAsDecoded() {
    const { kit } = grid.tables;
    const ids = range(VALUES.length);
    expect(await Promise.all(ids.map((id) => kit.get(id, joined)))).to.eql(await kit.getMany(ids, joined));
  }

  before(async () => {
    grid = await openGrid({ schema, partitions: 4 });
    await grid.tables.maker.insertMany(VALUES.map((values, id) => ({ id, ...values })));
    await grid.tables.part.insertMany(VALUES.map((values, id) => ({ id, makerId: id || null, ...values })));
    const items = range(VALUES.length + 1).map((no) => ({ no, partId: no < VALUES.length ? no : null }));
    for (const [id, values] of VALUES.entries()) await grid.tables.kit.insert({ id, ...values, items });
    // Enough for the copies' rows to be kept.
    for (let round = 0; round < 40; round++) await expectAsDecoded();
  });
  after(() => grid.close());

  it("gives rows that are the caller's own", async () => {
    const spoil = (value: any): void => {
      if (value instanceof Date) value.setTime(5);
      else if (value instanceof Uint8Array) value.fill(9);
      else if (typeof value === 'object' && value !== null)
        for (const name in value) [spoil(value[name]), (value[name] = 1)];
    };
    for (const id of VALUES.keys()) spoil(await grid.tables.kit.get(id, joined));
    await expectAsDecoded();
  });

  it('shows changes to the rows that it has kept', async () => {
    await grid.tables.maker.update(1, { flag: true });
    await expectAsDecoded();
    await grid.tables.part.update(2, { makerId: 1 });
    await expectAsDecoded();
    expect((await grid.tables.kit.get(0, joined))!.items[2].part!.maker).to.include({ id: 1, flag: true });
  });

  it('gives the whole of a row that is too large to build', async () => {
    await grid.tables.maker.update(3, { [odd]: 'x'.repeat(5_000_000) });
    await expectAsDecoded();
  });
});
