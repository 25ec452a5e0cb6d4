import { expect } from 'chai';
import { Dice } from '../../sim/world/dice.ts';
import { GridError } from '../../src/base/errors.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { inspected } from '../../src/commit/loads/inspect.ts';
import { LocalCluster } from '../../src/embed/local-cluster.ts';
import { cellValidator } from '../../src/schema/values.ts';
import { decodeSegment, encodeSegment } from '../../src/storage/segment-format.ts';
import type { Segment } from '../../src/storage/segment.ts';
import { mendedSegment, mutateBytes } from './mutate.ts';
import { fill, schema, type Stored } from './stored.ts';
import type { Notes } from './target.ts';

const CASES_A_SEED = 500;

const cluster = new LocalCluster({ partitions: 1 });
await cluster.start();
const grid = await connectThrough(cluster.host, cluster.urls, { schema });
await fill(grid as unknown as Stored, 12);
const store = cluster['nodes'][0].store!;
const originals = store.segmentsOf(0).map((segment) => ({ table: segment.table, bytes: encodeSegment(segment) }));
await grid.close().then(() => cluster.stop());

/** A changed segment is refused as damaged. One with a mended checksum may be taken, if all its rows fit the schema. */
export async function fuzz(seed: number, notes: Notes) {
  const dice = new Dice(seed);
  for (let count = 0; count < CASES_A_SEED; count++) {
    const { table, bytes: original } = dice.pick(originals);
    const isMended = dice.chance(0.9);
    const bytes = isMended ? mendedSegment(dice, original) : mutateBytes(dice, original);
    notes.trying(bytes);
    let segment: Segment;
    try {
      const steps = inspected(store, table, 0, bytes);
      let step = steps.next();
      while (!step.done) step = steps.next();
      segment = step.value;
    } catch (error) {
      if (!(error instanceof GridError && error.code === 'DATA_DAMAGED')) throw error;
      notes.count(isMended ? 'mended, refused' : 'refused');
      continue;
    }
    notes.count(isMended ? 'mended, taken' : 'unchanged');
    expect(isMended || bytes.equals(original)).to.equal(true);
    const rowsOf = (rows: Segment) => rows.liveSlots().map((slot) => rows.read(slot));
    const accepts = table.columns.map(cellValidator);
    expect(rowsOf(segment).filter((row) => !accepts.every((accept, at) => accept(row[at])))).to.deep.equal([]);
    expect(rowsOf(decodeSegment(store.schema, encodeSegment(segment)))).to.deep.equal(rowsOf(segment));
  }
}
