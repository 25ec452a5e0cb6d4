import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { defineSchema, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { codeOf, range } from '../scenarios/stage.ts';

const schema = defineSchema({
  note: fact({ columns: { id: t.int(), text: t.text().default('') }, key: ['id'] }),
  tick: fact({ columns: { id: t.int() }, key: ['id'] }),
});

describe('a small request that would change too much of one partition', () => {
  let grid: Grid<typeof schema>;

  before(async () => {
    grid = await openGrid({ schema, partitions: 1 });
  });

  after(() => grid.close());

  it('is refused for its bytes, and changes nothing', async () => {
    const { note } = grid.tables;
    const text = 'x'.repeat(LIMITS.writeBytes / 1000);
    await note.insertMany(range(1001).map((id) => ({ id })));
    expect(await codeOf(note.updateMany({ where: { id: { gte: 0 } }, set: { text } }))).to.equal('LIMIT_EXCEEDED');
    expect(await note.count({ where: { text: '' } })).to.equal(1001);
    expect(await note.updateMany({ where: { id: { lt: 10 } }, set: { text } })).to.equal(10);
  });

  it('is refused for its rows, and changes nothing', async () => {
    const { tick } = grid.tables;
    const count = LIMITS.writeRows + 1;
    await tick.insertMany(range(LIMITS.writeRows).map((id) => ({ id })));
    await tick.insert({ id: count });
    expect(await codeOf(tick.deleteMany({ where: { id: { gte: 0 } } }))).to.equal('LIMIT_EXCEEDED');
    expect(await tick.count()).to.equal(count);
    expect(await tick.deleteMany({ where: { id: { lt: 10 } } })).to.equal(10);
  });
});
