import { runsOf } from '../base/parents-first.ts';
import type { RowOrder } from './row-order.ts';
import type { FileRow, TableFile } from './table-file.ts';

/** Large, since a batch is split over every partition. */
const BATCH_ROWS = 16_000;
const BATCH_BYTES = 16 * 2 ** 20;

/** Rows to store in one go. They refer only to each other and to earlier batches. */
export type Batch = ReadonlyMap<TableFile, readonly FileRow[]>;

export interface ReadProgress {
  began(table: string, bytes: number): void;
  read(bytes: number): void;
}

interface Numbered {
  readonly file: TableFile;
  readonly row: FileRow;
  readonly rank: number;
}

/** Streams the files' rows. Only those that wait for a parent further down stay in memory. */
export async function* readBatches(
  files: readonly TableFile[],
  order: RowOrder | undefined,
  progress: ReadProgress | undefined,
): AsyncGenerator<Batch> {
  const waiting = new Map<number, Numbered[]>();
  let ready: Numbered[] = [];
  let readyBytes = 0;
  let number = 0;
  const countBytes = (count: number): void => {
    readyBytes += count;
    progress?.read(count);
  };
  for (const file of files) {
    progress?.began(file.table.name, file.bytes);
    for await (const rows of file.rows(countBytes)) {
      for (const row of rows) {
        const numbered = { file, row, rank: order?.ranks[number] ?? number };
        const awaited = order?.awaits[number] ?? number;
        if (awaited === number) ready.push(numbered);
        else if (!waiting.get(awaited)?.push(numbered)) waiting.set(awaited, [numbered]);
        for (const released of waiting.get(number) ?? []) ready.push(released);
        waiting.delete(number++);
      }
      if (ready.length < BATCH_ROWS && readyBytes < BATCH_BYTES) continue;
      yield* order ? parentsFirstBatches(ready) : [batchOf(ready)];
      ready = [];
      readyBytes = 0;
    }
  }
  // Rows still wait only if a file changed after it was ordered. The grid then judges them.
  yield* parentsFirstBatches(ready.concat([...waiting.values()].flat()));
}

/** One late parent can release any number of rows, so they are split again, though never within a cycle. */
function* parentsFirstBatches(rows: Numbered[]): Generator<Batch> {
  const groups: Numbered[][] = [];
  for (const row of rows.toSorted((left, right) => left.rank - right.rank)) {
    if (groups.at(-1)?.[0].rank === row.rank) groups.at(-1)!.push(row);
    else groups.push([row]);
  }
  for (const run of runsOf(groups, BATCH_ROWS)) yield batchOf(run);
}

function batchOf(rows: readonly Numbered[]): Batch {
  const batch = new Map<TableFile, FileRow[]>();
  for (const { file, row } of rows) if (!batch.get(file)?.push(row)) batch.set(file, [row]);
  return batch;
}
