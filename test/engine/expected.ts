import { deepStrictEqual } from 'node:assert';
import type { GroupsPlan, RowsPlan } from '../../src/plan/plan.ts';
import { type Cells, compareCells, pickCells } from '../../src/schema/cell.ts';
import type { TableModel } from '../../src/schema/model.ts';
import type { Naive } from './naive.ts';
import { nameOf } from './world.ts';

/** Returns the rows that the answer was made of. */
export function expectRows(naive: Naive, table: TableModel, asked: Cells[], plan: RowsPlan, [records, order]: any) {
  let rows = naive.select(table, asked, plan, plan.limitWithin);
  if (plan.orderBy.length === 0) {
    const passing = new Map(
      naive.passing(table, plan.where, asked).map((row) => [nameOf(pickCells(row, table.key)), row]),
    );
    const names = new Set<string>(records.map(({ key }: { key: Cells }) => nameOf(key)));
    deepStrictEqual(names.size, rows.length);
    rows = [...names].map((name) => passing.get(name)!);
  }
  deepStrictEqual(
    records,
    rows.map((row) => naive.record(table, row, plan.fields)),
  );
  deepStrictEqual(order, plan.sendOrder ? rows.flatMap((row) => naive.orderCells(table, row, plan)) : []);
  return rows;
}

export function expectGroups(naive: Naive, table: TableModel, asked: Cells[], plan: GroupsPlan, groups: Cells[]): void {
  const expected = naive.groups(table, asked, plan);
  const byKey = (list: unknown[][]) =>
    new Map(list.map((group) => [nameOf(group.slice(0, plan.groupBy.length) as Cells), group]));
  deepStrictEqual(groups.length, expected.length);
  const sorted = groups.map((group) => group.map((cell) => (Array.isArray(cell) ? cell.toSorted(compareCells) : cell)));
  deepStrictEqual(byKey(sorted), byKey(expected));
}
