import { join } from 'node:path';
import { expect } from 'chai';
import { gridLinks } from '../../src/client/grid-links.ts';
import { buildDataset, publishDataset } from '../../src/datasets/index.ts';
import { defineSchema, fact, job, openGrid, procedure, t } from '../../src/index.ts';
import { writeMarking } from '../../src/schema/followed-table.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { scratchFolder } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';
import { failure } from './fixture.ts';

const table = () => fact({ columns: { id: t.int(), n: t.int() }, key: ['id'] });
const schema = defineSchema({ kept: table(), free: table() });
const copy = procedure(schema, 'free', (tables, id, [from, to]) =>
  tables[to].put(tables[from].get(id) ?? { id, n: 0 }),
);

describe('a procedure beside read-only tables', () => {
  async function check(seal, n, cause) {
    await using grid = await openGrid({ schema, module: { copy }, partitions: 1 });
    await seal(grid);
    const { procedures } = grid.module();
    expect(await procedures.copy(1, ['kept', 'free'])).to.eql({ id: 1, n });
    await failure(procedures.copy(2, ['free', 'kept']), 'READ_ONLY', cause);
    expect(await grid.tables.kept.get(2)).to.equal(undefined);
  }

  it('reads a published table, and cannot write it', () =>
    check(
      async (grid) => {
        const bucket = join(scratchFolder(), 'kept');
        await buildDataset(folderOf({ 'kept.csv': 'id,n\n1,5\n' }), bucket, { schema, partitions: 1 });
        await publishDataset(grid, bucket);
      },
      5,
      'published',
    ));

  const follow = (wholeFrom) => (grid) => {
    const link = gridLinks.get(grid);
    const [followed, kept] = ['.followed', 'kept'].map((wanted) =>
      link.tables.findIndex(({ name }) => name === wanted),
    );
    const part = [[[followed, [[0, 'a follower', writeMarking({ tables: [kept], wholeFrom })]], []]], [], [], []];
    return link.write(0, [TRANSACT.commit, 'marking', [], 0, part, null, null], link.budget(undefined));
  };

  it('cannot write a followed table', () => check(follow(0), 0, 'follows'));

  it('cannot read a followed table whose copy is not whole, nor can a job', async () => {
    const count = job(schema, 'kept', { map: () => [['rows', 1]], reduce: (left, right) => left + right });
    await using grid = await openGrid({ schema, module: { copy, count }, partitions: 1 });
    await follow(Infinity)(grid);
    const { procedures, jobs } = grid.module();
    await failure(procedures.copy(1, ['kept', 'free']), 'UNAVAILABLE', 'kept cannot be read until');
    await failure(jobs.count(), 'UNAVAILABLE', 'kept cannot be read until');
  });
});
