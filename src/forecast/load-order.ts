import { GridError } from '../base/errors.ts';
import { microsPastMillis, formatTimestamp } from '../schema/time.ts';
import type { Cell, IntegerCell } from '../schema/cell.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from '../schema/model.ts';
import { valueReader } from '../schema/values.ts';
import { type Dependency, parentsFirst } from '../transfer/parents-first.ts';
import { cellsAt, type DataSet, NO_TARGET, type TableData } from './data-set.ts';

export interface TableTurn {
  readonly table: TableModel;
  /** Nullable references on a cycle, to tables whose turn comes later. */
  readonly deferred: readonly ReferenceModel[];
}

export interface Batch {
  readonly table: TableModel;
  /** `put` replaces rows that were inserted with a null in place of a reference on a cycle. */
  readonly write: 'insert' | 'put';
  readonly rows: Record<string, unknown>[];
}

/** The tables, parents first. */
export function tableTurns({ tables }: SchemaModel): TableTurn[] {
  const dependencies = tables
    .flatMap(({ references }) => references)
    .filter(({ from, to }) => from !== to)
    .map((link) => ({ child: link.from.index, parent: link.to.index, nullable: link.nullable, link }));
  const { order, cycle } = parentsFirst(tables.length, dependencies);
  if (cycle.length > 0) {
    const names = cycle.map(({ link }) => `${link.from.name}.${link.name}`).join(' and ');
    throw new GridError('MISSING_REFERENCE', `${names} form a cycle, so no table can come first; make one nullable`);
  }
  return order.map((index, turn) => ({
    table: tables[index],
    deferred: tables[index].references.filter(({ to }) => order.indexOf(to.index) > turn),
  }));
}

/** Every row as a client takes it. Each batch needs only itself and those before it. */
export function* loadBatches(dataSet: DataSet, batchRows: number): Generator<Batch> {
  const unfinished: [TableData, number[]][] = [];
  for (const { table, deferred } of tableTurns(dataSet.model)) {
    const data = dataSet.tables[table.index];
    const { order, looped } = orderWithin(data);
    const heldBack = (position: number): ReferenceModel[] => [
      ...deferred.filter(({ index }) => data.targets[index][position] !== NO_TARGET),
      ...(looped.get(position) ?? []),
    ];
    const hasCycles = deferred.length > 0 || looped.size > 0;
    yield* batchesOf(data, 'insert', order, batchRows, hasCycles ? heldBack : undefined);
    if (hasCycles) unfinished.push([data, order.filter((position) => heldBack(position).length > 0)]);
  }
  for (const [data, positions] of unfinished) yield* batchesOf(data, 'put', positions, batchRows, undefined);
}

function orderWithin({ table, size, targets }: TableData): {
  order: readonly number[];
  looped: Map<number, ReferenceModel[]>;
} {
  const looped = new Map<number, ReferenceModel[]>();
  const dependencies: (Dependency & { link: ReferenceModel })[] = [];
  for (const link of table.references.filter(({ to }) => to === table)) {
    targets[link.index].forEach((parent, child) => {
      if (parent !== NO_TARGET && parent !== child) dependencies.push({ child, parent, nullable: link.nullable, link });
    });
  }
  if (dependencies.length === 0) return { order: Array.from({ length: size }, (_, position) => position), looped };
  const { order, deferred, cycle } = parentsFirst(size, dependencies);
  if (cycle.length > 0) {
    const name = `${table.name}.${cycle[0].link.name}`;
    throw new GridError('MISSING_REFERENCE', `rows form a cycle by ${name}, so none can come first; make it nullable`);
  }
  for (const { child, link } of deferred) looped.set(child, [...(looped.get(child) ?? []), link]);
  return { order, looped };
}

function* batchesOf(
  data: TableData,
  write: Batch['write'],
  positions: readonly number[],
  batchRows: number,
  heldBack: ((position: number) => ReferenceModel[]) | undefined,
): Generator<Batch> {
  const { table } = data;
  const readers = table.columns.map(exactReader);
  const valuesAt = (position: number): Record<string, unknown> => {
    const cells = cellsAt(data, position);
    for (const { columns } of heldBack?.(position) ?? []) {
      for (const column of columns) if (table.columns[column].nullable) cells[column] = null;
    }
    const values: Record<string, unknown> = {};
    for (const { name, index } of table.columns) values[name] = readers[index](cells[index]);
    return values;
  };
  for (let start = 0; start < positions.length; start += batchRows) {
    yield { table, write, rows: positions.slice(start, start + batchRows).map(valuesAt) };
  }
}

/** A Date would lose microseconds. */
export function exactReader({ type }: ColumnModel): (cell: Cell) => unknown {
  const read = valueReader(type);
  if (type.kind !== 'timestamp') return read;
  return (cell) =>
    cell !== null && microsPastMillis(cell as IntegerCell) !== 0 ? formatTimestamp(cell as IntegerCell) : read(cell);
}
