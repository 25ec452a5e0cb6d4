import { GridError } from '../base/errors.ts';
import type { TableModel } from './model.ts';
import { didYouMean } from './suggest.ts';
import { describeValue, isPlainObject, ValueError } from './value-error.ts';

// Reading the parts of an untrusted schema. `place` says where, as in `order.references.customer`.

export const SCHEMA_LIMITS = {
  tables: 1000,
  /** This and the next four are for one table. */
  columns: 1000,
  references: 100,
  indexes: 32,
  unique: 32,
  checks: 200,
  /** These two keep a check well within what a query may be. */
  checkDepth: 10,
  checkTerms: 500,
  /** Columns of one key, reference or index. */
  keyColumns: 32,
  enumValues: 10_000,
  nameLength: 128,
} as const;

export function refuse(place: string, problem: string): never {
  throw new GridError('INVALID_SCHEMA', `${place}: ${problem}`);
}

export function readObject(place: string, input: unknown): Record<string, unknown> {
  return isPlainObject(input) ? input : refuse(place, `expected an object, got ${describeValue(input)}`);
}

export function readOptions(place: string, input: unknown, known: readonly string[]): Record<string, unknown> {
  const options = readObject(place, input);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(place, `unknown option ${mistaken(unknown, known)}`);
  return options;
}

export function readList(place: string, input: unknown, most: number): unknown[] {
  if (!Array.isArray(input)) refuse(place, `expected an array, got ${describeValue(input)}`);
  if (input.length > most) refuse(place, `${input.length} entries are too many; the limit is ${most}`);
  return Array.from(input);
}

export function readFlag(place: string, input: unknown = false): boolean {
  return typeof input === 'boolean' ? input : refuse(place, `expected true or false, got ${describeValue(input)}`);
}

/** Why queries or row objects could not use this name, if they could not. */
export function nameProblem(name: string): string | undefined {
  if (name === '') return 'it is empty';
  if (name.length > SCHEMA_LIMITS.nameLength) return `it is longer than ${SCHEMA_LIMITS.nameLength} characters`;
  if (name === '__proto__') return 'JavaScript objects treat it specially';
  if (name === 'and' || name === 'or' || name === 'not') return 'filters use that word';
  if (name.includes('.')) return 'a dot separates the steps of a path';
  return /[\p{Cc}\p{Cs}]/u.test(name) ? 'it has a control character or a lone surrogate' : undefined;
}

export function readName(place: string, input: unknown): string {
  if (typeof input !== 'string') refuse(place, `expected a name, got ${describeValue(input)}`);
  const problem = nameProblem(input);
  if (problem !== undefined) refuse(place, `${describeValue(input)} cannot be a name, as ${problem}; rename it`);
  return input;
}

export function refuseRepeats(place: string, names: readonly string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) refuse(place, `${describeValue(name)} appears twice`);
    seen.add(name);
  }
}

export function readColumn(place: string, table: Pick<TableModel, 'columnByName'>, input: unknown): number {
  const column = table.columnByName.get(input as string);
  return column?.index ?? refuse(place, `no column ${mistaken(input, table.columnByName.keys())}`);
}

/** The positions of one or more different columns that can be compared. */
export function readColumnList(
  place: string,
  table: Pick<TableModel, 'columns' | 'columnByName'>,
  input: unknown,
): number[] {
  const positions = readList(place, input, SCHEMA_LIMITS.keyColumns).map((name) => readColumn(place, table, name));
  if (positions.length === 0) refuse(place, 'name at least one column');
  refuseRepeats(place, columnNames(table, positions));
  const json = positions.map((position) => table.columns[position]).find(({ type }) => type.kind === 'json');
  if (json) refuse(place, `${json.name} is json, which is not supported here; give the value a column of its own`);
  return positions;
}

export function columnNames(table: Pick<TableModel, 'columns'>, positions: readonly number[]): string[] {
  return positions.map((position) => table.columns[position].name);
}

export function describeColumns(table: Pick<TableModel, 'columns'>, positions: readonly number[]): string {
  return `[${columnNames(table, positions).join(', ')}]`;
}

/** Shows a name that is not known, then the nearest that is, or else the choices. */
export function mistaken(name: unknown, known: Iterable<string>): string {
  const all = [...known];
  if (all.length === 0) return `${describeValue(name)}; there are none`;
  const hint = typeof name === 'string' ? didYouMean(name, all) : '';
  return describeValue(name) + (hint || `; choose from ${all.slice(0, 20).join(', ')}${all.length > 20 ? ', …' : ''}`);
}

export function readValue<T>(place: string, convert: () => T): T {
  try {
    return convert();
  } catch (error) {
    if (error instanceof ValueError) refuse(place, error.message);
    throw error;
  }
}
