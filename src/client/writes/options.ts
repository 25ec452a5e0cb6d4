import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { describeValue, isPlainObject } from '../../schema/value-error.ts';
import type { UpsertOptions } from '../api.ts';
import { keyDigest } from './key-digest.ts';

const COMMON = ['signal', 'timeoutMs', 'idempotencyKey'];

const OPTIONS = {
  insert: COMMON,
  insertMany: COMMON,
  put: COMMON,
  putMany: COMMON,
  upsert: ['update', ...COMMON],
  update: ['if', ...COMMON],
  updateMany: ['where', 'set', ...COMMON],
  delete: ['if', ...COMMON],
  deleteMany: ['where', ...COMMON],
} as const;

export type Method = keyof typeof OPTIONS;

export function invalidCall(table: TableModel, method: Method, cause: string): GridError {
  return invalid(`${table.name}.${method}`, cause);
}

/** Refuses options that the method does not take, and returns the idempotency key. */
export function checkOptions(table: TableModel, method: Method, options: unknown): string | undefined {
  return options === undefined ? undefined : checkCallOptions(`${table.name}.${method}`, OPTIONS[method], options);
}

/** The same for any call that writes. */
export function checkCallOptions(call: string, allowed: readonly string[], options: unknown = {}): string | undefined {
  if (!isPlainObject(options)) throw invalid(call, `expected options, got ${describeValue(options)}`);
  for (const name in options) {
    if (!allowed.includes(name))
      throw invalid(call, `unknown option ${describeValue(name)}; it takes ${allowed.join(', ')}`);
  }
  const key = options.idempotencyKey;
  if (key === undefined) return undefined;
  if (typeof key !== 'string' || key === '' || !key.isWellFormed()) {
    throw invalid(call, `idempotencyKey must be some text, got ${describeValue(key)}`);
  }
  if (key.length <= LIMITS.idempotencyKeyLength) return key;
  const cause = `idempotencyKey may have at most ${LIMITS.idempotencyKeyLength} characters`;
  throw new GridError('LIMIT_EXCEEDED', `${call}: ${cause}`);
}

function invalid(call: string, cause: string): GridError {
  return new GridError('INVALID_QUERY', `${call}: ${cause}`);
}

/** With no `update`, a row that exists takes the columns that are given. Malformed input is left for the write to refuse. */
export function upsertOptions(
  view: TableView,
  row: object,
  options: UpsertOptions<unknown> = {},
): UpsertOptions<unknown> {
  if (!isPlainObject(options) || 'update' in options) return options;
  const given = view.columns
    .filter(({ name }) => !(name in Object.prototype) || Object.hasOwn(Object(row), name))
    .map(({ name }) => [name, Reflect.get(Object(row), name)])
    .filter(([, value]) => value !== undefined);
  return { ...options, update: Object.fromEntries(given) };
}

/**
 * The key that a node remembers. One user's key may serve many methods, tables, rows and steps of a bulk call, and
 * whether those are taken for each other must not depend on their happening to share a partition.
 */
export function scopedKey(
  key: string | undefined,
  table: TableModel,
  method: Method,
  rowKeys: readonly Cells[],
  step: number = 0,
): string | undefined {
  if (key === undefined) return undefined;
  // A time that the client fills in differs on each repeat.
  const steady = table.key.map((position) => table.columns[position].fallback?.kind !== 'now');
  const digest = keyDigest(rowKeys.flatMap((cells) => cells.filter((_, at) => steady[at])));
  return `${method}:${table.index}:${step}:${digest}:${key}`;
}
