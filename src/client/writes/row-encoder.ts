import type { TableView } from '../../plan/view.ts';
import { sameCell, type Cell, type Cells } from '../../schema/cell.ts';
import { fitRow } from '../../schema/fit.ts';
import type { ColumnModel, ReferenceModel } from '../../schema/model.ts';
import { matchedColumns } from '../../schema/partitioning.ts';
import { describeValue, unexpected, ValueError } from '../../schema/value-error.ts';
import { cellWriter, valueReader } from '../../schema/values.ts';
import type { Generated } from './generated.ts';
import { listOf } from './list-of.ts';
import { describeInput, rowError, unknownColumn } from './row-errors.ts';

export type UserRow = Record<string, unknown>;

/** Gives a whole row in the cluster's column order. `parent` is the row that a nested child takes its reference from. */
export type RowEncoder = (row: unknown, generated: Generated, parent?: Cells) => Cell[];
export type RowDecoder = (cells: Cells) => UserRow;

export interface EncoderOptions {
  /** Properties that are not columns, and that the caller deals with. */
  readonly nested?: readonly string[];
  /** The reference from these rows to the one that they are nested in. */
  readonly via?: ReferenceModel;
  /** A stored row will keep the columns that this client does not know, so none of those is required. */
  readonly keepsUnknown?: boolean;
}

type Absent = (generated: Generated) => Cell;

/** Compiles the conversion, so that each property is read, and each converter called, from a place of its own. */
export function rowEncoder(view: TableView, { nested = [], via, keepsUnknown = false }: EncoderOptions): RowEncoder {
  const { table } = view;
  const names = [...view.columnByName.keys(), ...nested];
  const known = new Set(names);
  const scope = {
    write: table.columns.map(cellWriter),
    absent: table.columns.map((column) => absentCell(view, column, keepsUnknown)),
    inherit,
    listOf,
    admit(row: unknown): void {
      if (typeof row !== 'object' || row === null || Array.isArray(row)) {
        throw rowError(unexpected('a row as an object', row), table.name);
      }
      let at = 0;
      for (const name in row) {
        if (name === names[at++] || known.has(name)) continue;
        throw rowError(strayProperty(view, name), describeInput(table, row as UserRow));
      }
    },
    blame: (error: unknown, row: UserRow, at: number) =>
      rowError(error, describeInput(table, row), table.columns[at].name),
  };
  const fromParent = new Map(via && matchedColumns(via));
  const steps = table.columns.map(({ name, index }) => {
    const value = view.columnByName.has(name) ? propertySource(name) : 'undefined';
    const inherited = fromParent.get(index);
    const cell =
      inherited === undefined
        ? `value === undefined ? absent${index}(generated) : write${index}(value)`
        : `value === undefined ? parent[${inherited}] : inherit(write${index}(value), parent[${inherited}], value)`;
    return `at = ${index}; value = ${value}; const cell${index} = ${cell};`;
  });
  const source = `
    const { write, absent, listOf, inherit, admit, blame } = scope;
    ${table.columns.map(({ index }) => `const write${index} = write[${index}], absent${index} = absent[${index}];`).join('\n')}
    return function encodeRow(row, generated, parent) {
      admit(row);
      let at, value;
      try {
        ${steps.join('\n')}
        return listOf(${table.columns.map(({ index }) => `cell${index}`).join(', ')});
      } catch (error) {
        throw blame(error, row, at);
      }
    };`;
  return compile(source, scope);
}

/** Gives the columns that the client knows, as a new object. */
export function rowDecoder({ table, columns }: TableView): RowDecoder {
  const fields = columns.map(({ name, index }, at) => `this[${JSON.stringify(name)}] = read${at}(cells[${index}]);`);
  // A constructor in place of an object literal, for the reason given at `listOf`. Its prototype makes the rows plain.
  const source = `
    const [fit, ${columns.map((_, at) => `read${at}`).join(', ')}] = scope;
    function Row(cells) { ${fields.join(' ')} }
    Row.prototype = Object.prototype;
    return (cells) => new Row(cells.length < ${table.columns.length} ? fit(cells) : cells);`;
  // A receipt may hold a row from before a column was added.
  return compile(source, [(cells: Cells) => fitRow(table, cells), ...columns.map(({ type }) => valueReader(type))]);
}

/** Column names enter `source` only as string literals. */
function compile<T>(source: string, scope: unknown): T {
  // oxlint-disable-next-line typescript/no-implied-eval
  return new Function('scope', source)(scope) as T;
}

function propertySource(name: string): string {
  const literal = JSON.stringify(name);
  return name in Object.prototype ? `Object.hasOwn(row, ${literal}) ? row[${literal}] : undefined` : `row[${literal}]`;
}

function absentCell(view: TableView, column: ColumnModel, keepsUnknown: boolean): Absent {
  const { fallback, name } = column;
  if (fallback?.kind === 'cell') return () => fallback.cell;
  if (fallback?.kind === 'id') return (generated) => generated.id(column);
  if (fallback?.kind === 'now') return (generated) => generated.now(column);
  const known = view.columnByName.has(name);
  if (keepsUnknown && !known) return () => null;
  return () => {
    throw new ValueError(known ? 'a value is required' : "the cluster requires it, and this client's schema lacks it");
  };
}

function inherit(given: Cell, parent: Cell, value: unknown): Cell {
  if (sameCell(given, parent)) return parent;
  throw new ValueError(`${describeValue(value)} conflicts with the row that it is nested in`);
}

function strayProperty({ relations, columnByName }: TableView, name: string): ValueError {
  if (!relations.has(name)) return unknownColumn(name, columnByName.keys());
  return new ValueError(`${describeValue(name)} is not a column; only insert takes nested rows, and only child facts`);
}
