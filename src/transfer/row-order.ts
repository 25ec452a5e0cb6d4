import { parentsFirst } from '../base/parents-first.ts';
import { tupleKey } from '../plan/tuple-key.ts';
import type { TableModel } from '../schema/model.ts';
import { cellWriter } from '../schema/values.ts';
import type { FileRow, TableFile } from './table-file.ts';

/** How the rows of files that refer to themselves or each other must be loaded. Rows are numbered through the files. */
export interface RowOrder {
  /** The last row that each needs, itself included. */
  readonly awaits: Int32Array;
  /** Each row's place with parents first. Rows on one cycle have the same. */
  readonly ranks: Int32Array;
}

/** Reads through the files, keeping only keys. Undefined, with nothing read, if no row can refer to another. */
export async function orderRows(files: readonly TableFile[]): Promise<RowOrder | undefined> {
  const [{ table }] = files;
  if (files.length === 1 && !table.references.some(({ to }) => to === table)) return undefined;
  const parents = await readParents(files);
  const awaits = new Int32Array(parents.length);
  const ranks = new Int32Array(parents.length);
  parentsFirst(parents.length, (row) => parents[row]).forEach((group, rank) => {
    let last = 0;
    for (const row of group) last = Math.max(last, row, ...parents[row].map((parent) => awaits[parent]));
    for (const row of group) [awaits[row], ranks[row]] = [last, rank];
  });
  return { awaits, ranks };
}

async function readParents(files: readonly TableFile[]): Promise<number[][]> {
  const rowsByKey = new Map(files.map(({ table }) => [table, new Map<unknown, number>()]));
  const referring: { targets: readonly ReadonlyMap<unknown, number>[]; keys: readonly unknown[] }[] = [];
  for (const file of files) {
    const { table } = file;
    const references = table.references.filter(({ to }) => rowsByKey.has(to));
    const targets = references.map(({ to }) => rowsByKey.get(to)!);
    const keyOf = keyNamer(table, table.key);
    const parentKeysOf = references.map(({ columns }) => keyNamer(table, columns));
    const rowByKey = rowsByKey.get(table)!;
    for await (const rows of file.rows()) {
      for (const row of rows) {
        rowByKey.set(keyOf(row), referring.length);
        referring.push({ targets, keys: parentKeysOf.map((parentKeyOf) => parentKeyOf(row)) });
      }
    }
    rowByKey.delete(undefined);
  }
  // A parent that is in no file is the grid's to find.
  return referring.map(({ targets, keys }) => keys.flatMap((key, at) => targets[at].get(key) ?? []));
}

/** Gives equal keys the same `tupleKey`, however they are spelled, and none to one with a null or an absent column. */
export function keyNamer(table: TableModel, positions: readonly number[]): (row: FileRow) => unknown {
  const columns = positions.map((position) => table.columns[position]);
  const writers = columns.map(cellWriter);
  return ({ values }) => {
    const key = columns.map(({ name }) => values[name] ?? null);
    if (key.includes(null)) return undefined;
    const cells = key.map((value, index) => writers[index](value));
    return tupleKey(cells, 0, cells.length);
  };
}
