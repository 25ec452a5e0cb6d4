import { type Cell, pickCells } from '../schema/cell.ts';
import type { ReferenceModel, SchemaModel, TableModel } from '../schema/model.ts';
import { describeKey } from '../schema/values.ts';
import type { Rows } from '../storage/rows.ts';

/** The target of a null reference. */
export const NO_TARGET = -1;

/** Valid rows for a schema. A row is known by its position in its table, from 0. */
export interface DataSet {
  readonly model: SchemaModel;
  /** In schema order. */
  readonly tables: readonly TableData[];
}

export interface TableData {
  readonly table: TableModel;
  readonly size: number;
  /** A row's slot is its position plus one. */
  readonly rows: Rows;
  /** For each of the table's references, the position of each row's target. */
  readonly targets: readonly Int32Array[];
}

export function cellsAt({ rows }: TableData, position: number): Cell[] {
  return rows.read(position + 1);
}

/** The key as a user would write it. */
export function keyAt(data: TableData, position: number): string {
  return describeKey(data.table, pickCells(cellsAt(data, position), data.table.key));
}

/** At most `most` positions, evenly spread and rising. */
export function samplePositions(size: number, most: number): number[] {
  const count = Math.min(size, most);
  return Array.from({ length: count }, (_, at) => Math.floor((at * size) / count));
}

/** Finds every reference's target among the tables' rows, which are in schema order. */
export function linkRows(
  model: SchemaModel,
  tables: readonly Rows[],
  missing: (reference: ReferenceModel, position: number, key: string) => Error,
): DataSet {
  const targetsOf = (reference: ReferenceModel): Int32Array => {
    const [from, to] = [tables[reference.from.index], tables[reference.to.index]];
    const targets = new Int32Array(from.size);
    for (let position = 0; position < from.size; position++) {
      const key = from.readColumns(position + 1, reference.columns);
      const isNull = key.includes(null);
      targets[position] = isNull ? NO_TARGET : to.find(key, to.keyPositions) - 1;
      if (!isNull && targets[position] === NO_TARGET) throw missing(reference, position, describeKey(to.table, key));
    }
    return targets;
  };
  return {
    model,
    tables: tables.map((rows) => ({
      table: rows.table,
      size: rows.size,
      rows,
      targets: rows.table.references.map(targetsOf),
    })),
  };
}
