import type { GridError } from '../base/errors.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { checkComplete } from './edits.ts';
import { keyError } from './key-failure.ts';

// A node, a transaction and a procedure each apply writes to rows of their own. These are the rules that they share.

const REFUSALS = {
  exists: ['DUPLICATE_KEY', 'a row with this key exists already'],
  givenTwice: ['DUPLICATE_KEY', 'this key is given twice'],
  absent: ['NOT_FOUND', 'there is no such row'],
  unmet: ['PRECONDITION_FAILED', 'the row does not meet the condition'],
  changed: ['CONFLICT', 'the row has changed since it was read'],
} as const;

export function refusal(cause: keyof typeof REFUSALS, table: TableModel, key: Cells): GridError {
  const [code, text] = REFUSALS[cause];
  return keyError(code, table, key, text);
}

/** The row that a put stores. In the columns `keep`, which its client does not know, it has the `old` row's cells. */
export function putRow(table: TableModel, given: Cells, old: Cells | undefined, keep: readonly number[]): Cells {
  if (keep.length === 0) return given;
  if (old !== undefined) return given.map((cell, at) => (keep.includes(at) ? old[at] : cell));
  checkComplete(table, given, keep);
  return given;
}
