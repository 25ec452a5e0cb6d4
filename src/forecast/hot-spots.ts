import { pickCells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import { cellsAt, type DataSet, keyAt, NO_TARGET } from './data-set.ts';
import type { Forecast, Forecaster } from './forecast.ts';

export interface HotRow {
  readonly table: string;
  readonly key: string;
  /** The nodes that copy it, and so must hear of each change. */
  readonly nodes: number;
  /** Rows that refer to it directly. */
  readonly referrers: number;
}

/** By position, how many references point at each of the table's rows. */
function referrerCounts({ tables }: DataSet, table: TableModel): Int32Array {
  const counts = new Int32Array(tables[table.index].size);
  for (const { from, index } of table.referrers) {
    for (const target of tables[from.index].targets[index]) if (target !== NO_TARGET) counts[target]++;
  }
  return counts;
}

/** The dimension rows that most nodes copy; among equals, those that most rows refer to. */
export function hotRows(dataSet: DataSet, { holders }: Forecast, count: number): HotRow[] {
  type Entry = { table: TableModel; position: number; nodes: number; referrers: number };
  const hottest: Entry[] = [];
  const hotterFirst = (left: Entry, right: Entry): number =>
    right.nodes - left.nodes || right.referrers - left.referrers;
  for (const table of dataSet.model.tables.filter(({ kind }) => kind === 'dimension')) {
    referrerCounts(dataSet, table).forEach((referrers, position) => {
      const entry = { table, position, nodes: holders[table.index][position], referrers };
      if (entry.nodes === 0 || (hottest.length >= count && hotterFirst(entry, hottest.at(-1) ?? entry) >= 0)) return;
      hottest.push(entry);
      hottest.sort(hotterFirst).splice(count);
    });
  }
  return hottest.map(({ table, position, nodes, referrers }) => ({
    table: table.name,
    key: keyAt(dataSet.tables[table.index], position),
    nodes,
    referrers,
  }));
}

/** The value of the partition columns that most of the table's rows share. No cluster can split those rows. */
export function heaviestKey(
  { dataSet, spreads }: Forecaster,
  table: TableModel,
): { key: string; rows: number } | undefined {
  const { hashes } = spreads[table.index];
  if (hashes.length === 0) return undefined;
  const sorted = hashes.toSorted();
  let [rows, heaviest] = [0, 0];
  for (let start = 0, end = 1; end <= sorted.length; end++) {
    if (end < sorted.length && sorted[end] === sorted[start]) continue;
    if (end - start > rows) [rows, heaviest] = [end - start, sorted[start]];
    start = end;
  }
  const cells = pickCells(cellsAt(dataSet.tables[table.index], hashes.indexOf(heaviest)), table.partitionBy);
  return { key: describeKey({ ...table, key: table.partitionBy }, cells), rows };
}
