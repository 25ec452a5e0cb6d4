import type { Cell } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { cellWriter } from '../../schema/values.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { UserRow } from './row-encoder.ts';

/** A user's rows that go to one partition, and their positions in the input. */
export interface Placed {
  readonly partition: number;
  readonly rows: readonly UserRow[];
  readonly positions: number[];
}

/**
 * Sorts rows by partition, converting only the columns that decide it. Undefined if some row's partition cannot be
 * told that way, because a value is malformed or has yet to be generated.
 */
export function placeRows(
  table: TableModel,
  given: readonly unknown[],
  partitionCount: number,
): Iterable<Placed> | undefined {
  const rows = given.slice() as UserRow[];
  const columns = table.partitionBy.map((position) => table.columns[position]);
  const writers = columns.map(cellWriter);
  const all = [...columns.keys()];
  const cells: Cell[] = [];
  const partitions = new Int32Array(rows.length);
  try {
    for (let position = 0; position < rows.length; position++) {
      for (let at = 0; at < columns.length; at++) cells[at] = writers[at](rows[position][columns[at].name]);
      partitions[position] = partitionOf(cells, all, partitionCount);
    }
  } catch {
    return undefined;
  }
  return byPartition(rows, partitions, partitionCount);
}

function* byPartition(rows: readonly UserRow[], partitions: Int32Array, partitionCount: number): Generator<Placed> {
  const [sorted, ends] = countingSort(partitions, partitionCount);
  for (let partition = 0, start = 0; partition < partitionCount; start = ends[partition++]) {
    if (ends[partition] > start) yield gather(rows, partition, sorted.subarray(start, ends[partition]));
  }
}

function gather(all: readonly UserRow[], partition: number, chosen: Int32Array): Placed {
  const rows: UserRow[] = [];
  const positions: number[] = [];
  for (let at = 0; at < chosen.length; at++) {
    rows.push(all[chosen[at]]);
    positions.push(chosen[at]);
  }
  return { partition, rows, positions };
}

/** The positions in order of their partitions, and where each partition's end. */
function countingSort(partitions: Int32Array, partitionCount: number): [sorted: Int32Array, ends: Int32Array] {
  const ends = new Int32Array(partitionCount + 1);
  for (let at = 0; at < partitions.length; at++) ends[partitions[at] + 1]++;
  for (let partition = 1; partition < partitionCount; partition++) ends[partition] += ends[partition - 1];
  const sorted = new Int32Array(partitions.length);
  for (let at = 0; at < partitions.length; at++) sorted[ends[partitions[at]]++] = at;
  return [sorted, ends];
}
