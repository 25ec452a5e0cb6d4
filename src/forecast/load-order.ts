import { parentsFirst, runsOf } from '../base/parents-first.ts';
import type { ReferenceModel, SchemaModel, TableModel } from '../schema/model.ts';
import { tableGroups } from '../schema/table-groups.ts';
import { exactRowReader } from '../transfer/store/exact-values.ts';
import { cellsAt, type DataSet, NO_TARGET, type TableData } from './data-set.ts';

export interface TableTurn {
  readonly table: TableModel;
  /** References on a cycle, to tables whose turn comes later. They are nullable ones wherever the cycle has any. */
  readonly deferred: readonly ReferenceModel[];
}

export interface Batch {
  readonly table: TableModel;
  readonly rows: Record<string, unknown>[];
}

/** The tables, parents first. */
export function tableTurns({ tables }: SchemaModel): TableTurn[] {
  const order = tableGroups(tables).flatMap((group) => tableGroups(group, ({ nullable }) => !nullable).flat());
  return order.map((table, turn) => ({
    table,
    deferred: table.references.filter(({ to }) => order.indexOf(to) > turn),
  }));
}

/**
 * Every row as a client takes it. Each list of batches needs only itself and those before it. The batches of one list
 * may refer to each other, so several take one transaction.
 */
export function* loadBatches(dataSet: DataSet, batchRows: number): Generator<Batch[]> {
  for (const group of tableGroups(dataSet.model.tables)) {
    const members = group.map(({ index }) => dataSet.tables[index]);
    // Rows are numbered through the group's tables.
    const starts = [0];
    for (const { size } of members) starts.push(starts.at(-1)! + size);
    const memberOf = (row: number): number => starts.findLastIndex((start) => start <= row);
    const parentsOf = (row: number): number[] => {
      const member = memberOf(row);
      return group[member].references.flatMap(({ to, index }) => {
        const target = members[member].targets[index][row - starts[member]];
        return target === NO_TARGET || !group.includes(to) ? [] : starts[group.indexOf(to)] + target;
      });
    };
    for (const run of runsOf(parentsFirst(starts.at(-1)!, parentsOf), batchRows)) {
      const positions = members.map((): number[] => []);
      for (const row of run) positions[memberOf(row)].push(row - starts[memberOf(row)]);
      yield members.map((data, at) => batchOf(data, positions[at])).filter(({ rows }) => rows.length > 0);
    }
  }
}

function batchOf(data: TableData, positions: readonly number[]): Batch {
  const read = exactRowReader(data.table);
  return { table: data.table, rows: positions.map((position) => read(cellsAt(data, position))) };
}
