import type { RowOrder } from './row-order.ts';
import type { FileRow, TableFile } from './table-file.ts';

/** Large, since a batch is split over every partition. */
const BATCH_ROWS = 16_000;
const BATCH_BYTES = 16 * 2 ** 20;

/** A file's rows, each in the batch of its last ancestor or a later one. The client orders the rows within a batch. */
export async function* readBatches(
  file: TableFile,
  { awaits }: RowOrder,
  onBytes: (count: number) => void,
): AsyncGenerator<FileRow[]> {
  const waiting = new Map<number, FileRow[]>();
  let batch: FileRow[] = [];
  let batchBytes = 0;
  const countBytes = (count: number): void => {
    batchBytes += count;
    onBytes(count);
  };
  for await (const rows of file.rows(countBytes)) {
    for (const row of rows) {
      const awaited = awaits.get(row.line);
      if (awaited === undefined) batch.push(row);
      else if (waiting.has(awaited)) waiting.get(awaited)!.push(row);
      else waiting.set(awaited, [row]);
      for (const descendant of waiting.get(row.line) ?? []) batch.push(descendant);
      waiting.delete(row.line);
    }
    if (batch.length >= BATCH_ROWS || batchBytes >= BATCH_BYTES) {
      yield batch;
      batch = [];
      batchBytes = 0;
    }
  }
  // Rows still wait only if the file changed after it was ordered. The grid then judges them.
  yield batch.concat([...waiting.values()].flat());
}
