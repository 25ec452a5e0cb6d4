import { GridError } from '../base/errors.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { mistaken } from '../schema/reading.ts';
import { describeValue } from '../schema/values.ts';
import { tableTurns } from './load-order.ts';

export interface GenerateOptions {
  readonly seed: number;
  /** Rows of all the fact tables that `tables` gives no size. A child gets twice its parent's. Default 100,000. */
  readonly facts?: number;
  readonly tables?: Readonly<Record<string, TableOptions>>;
}

export interface TableOptions {
  /** For a dimension, the default is a twentieth of the largest table that refers to it, and at least 10. */
  readonly rows?: number;
  /** The Zipf exponent of references to this table: 0 is even, 1 is steep. Default 0.5, or 0 for a fact. */
  readonly skew?: number;
  /** The share of a dimension's rows that no fact reaches. Default 0. */
  readonly unused?: number;
}

export interface TableShape extends Required<TableOptions> {
  /** Whether the user named the size, so that falling short of it is an error. */
  readonly exact: boolean;
}

const MOST_ROWS = 20_000_000;
const MOST: Readonly<Record<string, number>> = { rows: MOST_ROWS, skew: 4, unused: 1 };

/** Checks the options and fills in their defaults, in schema order. */
export function tableShapes(model: SchemaModel, { facts = 100_000, tables = {} }: GenerateOptions): TableShape[] {
  checkNumber('facts', facts, MOST_ROWS, true);
  const given = new Map(Object.entries(tables));
  for (const [name, options] of given) checkTable(model, name, options);
  const order = tableTurns(model).map(({ table }) => table);
  const sizes = model.tables.map(({ name }) => given.get(name)?.rows);

  const weights = new Map<TableModel, number>();
  for (const table of order.filter(({ kind }) => kind === 'fact')) {
    weights.set(table, Math.max(1, ...table.references.map(({ to }) => 2 * (weights.get(to) ?? 0))));
  }
  const unsized = [...weights].filter(([{ index }]) => sizes[index] === undefined);
  const totalWeight = unsized.reduce((total, [, weight]) => total + weight, 0);
  for (const [{ index }, weight] of unsized) sizes[index] = Math.ceil((facts * weight) / totalWeight);
  for (const { index, referrers } of order.toReversed()) {
    sizes[index] ??= Math.max(10, ...referrers.map(({ from }) => Math.round((sizes[from.index] ?? 0) / 20)));
  }
  return model.tables.map(({ name, index, kind }) => {
    const { rows, skew = kind === 'fact' ? 0 : 0.5, unused = 0 } = given.get(name) ?? {};
    return { rows: sizes[index]!, skew, unused, exact: rows !== undefined };
  });
}

function checkTable({ tableByName }: SchemaModel, name: string, options: TableOptions): void {
  const table = tableByName.get(name) ?? refuse(`the schema has no table ${mistaken(name, tableByName.keys())}`);
  for (const [option, value] of Object.entries(options)) {
    if (!Object.hasOwn(MOST, option)) refuse(`${name} has no option ${mistaken(option, Object.keys(MOST))}`);
    if (value !== undefined) checkNumber(`${name}'s ${option}`, value, MOST[option], option === 'rows');
  }
  if (table.kind === 'fact' && options.unused) refuse(`${name} is a fact; only a dimension has unused rows`);
}

function checkNumber(what: string, value: unknown, most: number, whole: boolean): void {
  if (typeof value === 'number' && value >= 0 && value <= most && (!whole || Number.isInteger(value))) return;
  refuse(`${what} must be a ${whole ? 'whole ' : ''}number from 0 to ${most}, not ${describeValue(value)}`);
}

export function refuse(cause: string): never {
  throw new GridError('INVALID_SCHEMA', `cannot generate rows: ${cause}`);
}
