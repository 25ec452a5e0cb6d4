import type { ErrorCode } from '../../src/base/errors.ts';
import { oneLine } from '../world/describe-frame.ts';
import type { Reference, Row, Table } from './tables.ts';

/** Sets these columns, and adds `add` to the row's counter. */
export interface Patch {
  readonly set: Row;
  readonly add: number;
}

/** Follows a reference, or with `back` lists the rows that refer by it. */
export interface Join {
  readonly reference: Reference;
  readonly back: boolean;
  readonly joins: readonly Join[];
}

export interface Child {
  readonly reference: Reference;
  readonly row: Row;
}

/** `when` and `where` ask for equal values. */
export type Write = { readonly table: Table } & (
  | { readonly kind: 'insert'; readonly row: Row; readonly children: readonly Child[] }
  | { readonly kind: 'put'; readonly row: Row }
  | { readonly kind: 'upsert'; readonly row: Row; readonly patch: Patch }
  | { readonly kind: 'update' | 'recipe'; readonly row: Row; readonly patch: Patch; readonly when?: Row }
  | { readonly kind: 'delete'; readonly row: Row; readonly when?: Row }
  | { readonly kind: 'insertMany' | 'putMany' | 'deleteMany'; readonly rows: readonly Row[] }
  | { readonly kind: 'updateMany'; readonly where: Row; readonly patch: Patch }
);

export type Read = { readonly table: Table } & (
  | { readonly kind: 'get' | 'getMany'; readonly keys: readonly Row[]; readonly joins: readonly Join[] }
  | { readonly kind: 'find' | 'scan'; readonly where: Row; readonly joins: readonly Join[] }
  /** With `through`, only the rows whose reference leads to a row. */
  | { readonly kind: 'count'; readonly through?: Reference }
  /** An aggregate that gives, for each key, the number of its rows and their highest tag. */
  | { readonly kind: 'census' }
);

export type Action = Write | Read;

export type Outcome =
  { readonly code: 'OK'; readonly value: unknown } | { readonly code: ErrorCode; readonly message: string };

/** One call of the history, in true time. Attempts under one idempotency key are one call. */
export interface Call {
  readonly client: string;
  readonly action: Action;
  readonly start: number;
  readonly end: number;
  readonly outcome: Outcome;
}

/** A call that a text describes. */
export interface Deed extends Omit<Call, 'action'> {
  readonly text: string;
}

const READS: ReadonlySet<Action['kind']> = new Set(['get', 'getMany', 'find', 'scan', 'count', 'census']);

export function isRead(action: Action): action is Read {
  return READS.has(action.kind);
}

export function isBulk(action: Action): boolean {
  return !isRead(action) && action.kind.endsWith('Many');
}

/** It failed as a call may only under faults. A scan may lose its snapshot, and a bulk write may be a transaction. */
export function isUnanswered({ action, outcome: { code } }: Call): boolean {
  if (code === 'CONFLICT') return action.kind === 'scan' || (isBulk(action) && action.table.kind === 'dimension');
  return code === 'UNAVAILABLE' || (code === 'OUTCOME_UNKNOWN' && !isRead(action));
}

export function joinName({ reference, back }: Join): string {
  return back ? reference.inverse : reference.name;
}

export function describeAction(action: Action): string {
  const { table, kind, ...details } = action;
  const text = JSON.stringify(details, (name, value: unknown) =>
    name === 'reference' || name === 'through' ? (value as Reference | undefined)?.inverse : value,
  );
  return `${table.name}.${kind} ${text.replaceAll('"', '')}`;
}

export function describeCall(call: Call): string {
  return describeDeed({ ...call, text: describeAction(call.action) });
}

export function describeDeed({ client, text, start, end, outcome }: Deed): string {
  const result = outcome.code === 'OK' ? oneLine(outcome.value) : `${outcome.code} (${outcome.message})`;
  return `${start.toFixed(2)}–${end.toFixed(2)} ${client} ${text} → ${result}`;
}
