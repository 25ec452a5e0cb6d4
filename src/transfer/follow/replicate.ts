import type { TableModel } from '../../schema/model.ts';
import { applyBatch } from './apply.ts';
import { copyTables, emptyTables } from './copy.ts';
import type { Batch, Source } from './source.ts';
import type { Tenure } from './tenure.ts';

/** Replaces the tables' rows with a snapshot's, and resolves to its position. One that is cut short starts again. */
export async function copyAll<Details>(
  tenure: Tenure<Details>,
  source: Source,
  tables: readonly TableModel[],
  details: Details,
  onCopied: (rows: number) => void,
): Promise<number> {
  const reserved = await tenure.reserve(tables, details);
  // A source that cannot give a snapshot should say so while the old rows are still there.
  const snapshot = await source.snapshot();
  await emptyTables(
    tenure,
    reserved.tables.map((index) => tenure.link.tables[index]),
  );
  await copyTables(tenure, tables, snapshot, onCopied);
  await snapshot.close();
  await tenure.store({ tables: tables.map(({ index }) => index), position: snapshot.position, details });
  return snapshot.position;
}

/** Applies the source's changes after `from`, until something fails. */
export async function keepUp(
  tenure: Tenure<unknown>,
  source: Source,
  from: number,
  onStarted: () => void,
  onStored: (batch: Batch) => void,
): Promise<never> {
  const stream = await source.streamAfter(from);
  onStarted();
  for (let position = from; ;) {
    const batch = await stream.next();
    await applyBatch(tenure, position, batch);
    position = batch.position;
    onStored(batch);
  }
}
