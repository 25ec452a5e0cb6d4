import type { Generated } from '../../client/writes/generated.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cell, Cells, IntegerCell } from '../../schema/cell.ts';
import type { ColumnModel } from '../../schema/model.ts';
import { formatTimestamp } from '../../schema/time.ts';
import { cellValidator, cellWriter, ValueError } from '../../schema/values.ts';
import { fail, quoted } from '../errors.ts';
import { cellOf, cellReader } from '../values/cells.ts';
import { canonicalJson } from '../values/json.ts';
import type { Row, Value } from '../values/value.ts';
import type { Insert } from './write.ts';

/** Turns a table's rows into SQL's values and back. */
export class TableRows {
  readonly view: TableView;
  private readonly generated: Generated;
  private readonly readers: readonly ((cell: Cell) => Value)[];
  private readonly writers: readonly ((value: Value) => Cell)[];

  constructor(view: TableView, generated: Generated) {
    this.view = view;
    this.generated = generated;
    this.readers = view.columns.map(({ type }) => cellReader(type) ?? ((cell) => cell));
    this.writers = view.columns.map((column) => this.writerFor(column));
  }

  valuesOf(cells: Cells): Row {
    return this.view.columns.map(({ index }, at) => this.readers[at](cells[index]));
  }

  /** `position` is among the view's columns, and undefined stands for DEFAULT. */
  cellOf(position: number, value: Value | undefined): Cell {
    return value === undefined ? this.defaultOf(this.view.columns[position]) : this.writers[position](value);
  }

  /** The row that an INSERT makes of its source's row with this `number`. */
  proposed({ columns, defaults }: Insert, values: Row, number: number): Cells {
    const { view } = this;
    const given: Cell[] = [];
    columns.forEach((position, at) => {
      given[view.columns[position].index] = this.cellOf(position, defaults[number]?.[at] ? undefined : values[at]);
    });
    return view.table.columns.map((column, at) => (given[at] === undefined ? this.defaultOf(column) : given[at]));
  }

  private defaultOf(column: ColumnModel): Cell {
    const { fallback } = column;
    if (fallback === undefined) return this.nullIn(column);
    return fallback.kind === 'cell' ? fallback.cell : this.generated[fallback.kind](column);
  }

  private nullIn({ name, nullable }: ColumnModel): null {
    if (nullable) return null;
    return fail(
      'notNullViolation',
      `null value in column ${quoted(name)} of relation ${quoted(this.view.table.name)} violates not-null constraint`,
    );
  }

  /** A value of the column's SQL type may still be one that the grid does not store, so the typed API's rules judge it. */
  private writerFor(column: ColumnModel): (value: Value) => Cell {
    const { type, name } = column;
    const write = cellWriter({ ...column, nullable: false });
    const accepts = cellValidator(column);
    const isPlain = ['int', 'float', 'text', 'id', 'bytes'].includes(type.kind);
    const convert = (value: Value): Cell => {
      if (type.kind === 'json') return write(storableJson(value as string));
      if (type.kind === 'timestamp')
        return accepts(value) ? (value as Cell) : write(formatTimestamp(value as IntegerCell));
      return isPlain ? write(value) : cellOf(value, type)!;
    };
    return (value) => {
      try {
        return value === null ? this.nullIn(column) : convert(value);
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        return fail(
          type.kind === 'int' ? 'numericValueOutOfRange' : 'invalidParameterValue',
          `${this.view.table.name}.${name}: ${error.message}`,
        );
      }
    };
  }
}

/** The grid keeps JSON as JavaScript reads it, which must lose nothing. */
function storableJson(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (canonicalJson(JSON.stringify(value), true) === canonicalJson(json, true)) return value;
  throw new ValueError('the JSON has a number that a 64-bit float cannot hold; write it as a string');
}
