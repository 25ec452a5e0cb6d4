import { expect } from 'chai';
import { defineSchema, fact, openGrid, t } from '../../src/index.ts';
import { ids, range } from './fixture.ts';

type Value = string | null;

const CASES: [condition: unknown, passes: (value: Value) => boolean][] = [
  ['c', (value) => value === 'c'],
  [null, (value) => value === null],
  [{ ne: 'c' }, (value) => value !== 'c'],
  [{ ne: null }, (value) => value !== null],
  [{ gt: 'x' }, (value) => value !== null && value > 'x'],
  [{ gte: 'x' }, (value) => value !== null && value >= 'x'],
  [{ lt: 'c' }, (value) => value !== null && value < 'c'],
  [{ lte: 'c' }, (value) => value !== null && value <= 'c'],
  [{ in: ['c', 'd', 'c'] }, (value) => value === 'c' || value === 'd'],
  [{ in: ['c', null] }, (value) => value === 'c' || value === null],
  [{ notIn: ['c'] }, (value) => value !== 'c'],
  [{ notIn: ['c', null] }, (value) => value !== 'c' && value !== null],
  [{ like: 'c%' }, (value) => value === 'c'],
  [{ ilike: 'C%' }, (value) => value === 'c'],
  [{ isNull: true }, (value) => value === null],
  [{ isNull: false }, (value) => value !== null],
];

describe('filters over values with nulls', () => {
  it('find the same rows with and without an index', async () => {
    const columns = { id: t.int(), value: t.text().nullable() };
    const schema = defineSchema({
      plain: fact({ columns, key: ['id'] }),
      indexed: fact({ columns, key: ['id'], indexes: [['value']] }),
    });
    const grid = await openGrid({ schema, nodes: 3, partitions: 16 });
    try {
      const rows = range(2700).map((id) => ({
        id,
        value: id % 27 === 26 ? null : String.fromCharCode(97 + (id % 27)),
      }));
      for (const table of Object.values<any>(grid.tables)) {
        await table.insertMany(rows);
        for (const [value, passes] of CASES) {
          const matching = (wanted: boolean) => ids(rows.filter((row) => passes(row.value) === wanted));
          expect(ids(await table.find({ where: { value } })), JSON.stringify(value)).to.deep.equal(matching(true));
          expect(ids(await table.find({ where: { not: { value } } }))).to.deep.equal(matching(false));
        }
      }
    } finally {
      await grid.close();
    }
  });
});
