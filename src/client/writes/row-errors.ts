import { GridError } from '../../base/errors.ts';
import type { TableModel } from '../../schema/model.ts';
import { didYouMean } from '../../schema/suggest.ts';
import { describeValue, ValueError } from '../../schema/value-error.ts';

/** Names the row and column that a `ValueError` is about. Any other error is returned as it is. */
export function rowError(error: unknown, row: string, column?: string): unknown {
  if (!(error instanceof ValueError)) return error;
  const place = column === undefined ? row : `${row}, column ${column}`;
  return new GridError(error.pastLimit ? 'LIMIT_EXCEEDED' : 'INVALID_ROW', `${place}: ${error.message}`);
}

/** Names a row that could not be converted, by as much of its key as was given. */
export function describeInput({ name, key, columns }: TableModel, row: Record<string, unknown>): string {
  const given = key.map((position) => columns[position].name).filter((column) => row[column] !== undefined);
  if (given.length === 0) return name;
  if (key.length === 1) return `${name} ${describeValue(row[given[0]])}`;
  return `${name} { ${given.map((column) => `${column}: ${describeValue(row[column])}`).join(', ')} }`;
}

export function unknownColumn(name: string, known: Iterable<string>): ValueError {
  return new ValueError(`there is no column ${describeValue(name)}${didYouMean(name, known)}`);
}
