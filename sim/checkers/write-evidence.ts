import type { ErrorCode } from '../../src/base/errors.ts';
import { type Call, isBulk, isUnanswered, type Patch, type Write } from '../workload/calls.ts';
import { matches, pointingAt, rowName, targetOf } from '../workload/rows.ts';
import type { Row, Table } from '../workload/tables.ts';
import { WALL_START } from '../world/process.ts';
import { type Evidence, isAbsent, isPresent, violationIn, type Witness } from './evidence.ts';
import { IMPOSSIBLE, type Operation, type State } from './linearize.ts';

/** What a write does to one row: its next state, or the error that the call then fails with. */
export interface Change {
  readonly table: Table;
  readonly key: Row;
  readonly apply: (state: State) => State | ErrorCode;
}

export function changesOf(write: Write): Change[] {
  const { table } = write;
  const insert = (into: Table, row: Row): Change => ({
    table: into,
    key: row,
    apply: (state) => (state === undefined ? row : 'DUPLICATE_KEY'),
  });
  const put = (row: Row): Change => ({ table, key: row, apply: () => row });
  const keyed = (key: Row, apply: Change['apply']): Change[] => [{ table, key, apply }];
  switch (write.kind) {
    case 'insert':
      return [insert(table, write.row), ...write.children.map(({ reference, row }) => insert(reference.from, row))];
    case 'insertMany':
      return write.rows.map((row) => insert(table, row));
    case 'put':
      return [put(write.row)];
    case 'putMany':
      return write.rows.map(put);
    case 'upsert':
      return keyed(write.row, (state) => (state === undefined ? write.row : patched(state, write.patch)));
    case 'update':
    case 'recipe':
      return keyed(write.row, (state) => {
        if (state === undefined) return 'NOT_FOUND';
        return matches(state, write.when ?? {}) ? patched(state, write.patch) : 'PRECONDITION_FAILED';
      });
    case 'updateMany':
      return table.keys.flatMap((key) =>
        keyed(key, (state) => (matches(state, write.where) ? patched(state!, write.patch) : state)),
      );
    case 'delete':
      return [
        ...keyed(write.row, (state) =>
          !state || matches(state, write.when ?? {}) ? undefined : 'PRECONDITION_FAILED',
        ),
        ...cascadesFrom(table, write.row),
      ];
    case 'deleteMany':
      return write.rows.flatMap((key) => [...keyed(key, () => undefined), ...cascadesFrom(table, key)]);
  }
}

/** `clockLeadMs` is the furthest that any clock was ahead of true time, and so how early a row may expire. */
export function noteWrite(evidence: Evidence, call: Call, write: Write, clockLeadMs: number): void {
  const { outcome } = call;
  const changes = changesOf(write);
  noteExpiries(evidence, call, write, changes, clockLeadMs);
  if (outcome.code === 'OK') return noteSuccess(evidence, call, write, changes, outcome.value);
  if (mayHaveApplied(call)) {
    const end = outcome.code === 'OUTCOME_UNKNOWN' || outcome.message.includes('and perhaps') ? Infinity : call.end;
    for (const change of changes) evidence.add(change.table, change.key, operation(call, change, 'maybe', end));
  }
  noteRefusal(evidence, call, write, changes, outcome.code);
}

/** A bulk write that fails may have changed some partitions, unless it says otherwise. */
export function mayHaveApplied({ action, outcome }: Call): boolean {
  if (outcome.code === 'OK' || outcome.code === 'OUTCOME_UNKNOWN') return true;
  return isBulk(action) && outcome.code !== 'UNAVAILABLE' && !outcome.message.includes('Nothing was');
}

function noteSuccess(evidence: Evidence, call: Call, write: Write, changes: readonly Change[], result: unknown): void {
  const { table } = write;
  const claim = (says: string, witness: Witness): void =>
    void evidence.claims.push({ checker: 'foreign-keys', call, says, anyOf: [witness] });
  if (write.kind === 'delete' && result === false) return evidence.saw(call, table, write.row, isAbsent);

  for (const change of changes) {
    const applied = operation(call, change, 'write', call.end);
    const isCalledRow = 'row' in write && change === changes[0];
    const step: Operation['step'] = (state) => {
      const after = applied.step(state);
      if (after === IMPOSSIBLE) return after;
      return (after === undefined ? state !== undefined : matches(result as Row, after)) ? after : IMPOSSIBLE;
    };
    evidence.add(change.table, change.key, isCalledRow ? { ...applied, step } : applied);
  }

  const stored =
    write.kind === 'upsert' ? [[table, result as Row] as const] : result === 0 ? [] : columnsWritten(write);
  for (const target of targetsOf(stored)) {
    claim(`it refers to ${rowName(target.table, target.key)}`, { ...target, holds: isPresent });
  }
  for (const referrer of possibleReferrers(write)) {
    const says = `${rowName(referrer.table, referrer.key)} no longer refers to what it deleted`;
    claim(says, { ...referrer, holds: (state) => !referrer.holds(state) });
  }
}

function noteRefusal(evidence: Evidence, call: Call, write: Write, changes: readonly Change[], code: ErrorCode): void {
  const says = `it failed with ${code}`;
  switch (code) {
    case 'UNAVAILABLE':
    case 'OUTCOME_UNKNOWN':
      return;
    case 'DUPLICATE_KEY':
    case 'NOT_FOUND':
    case 'PRECONDITION_FAILED': {
      const anyOf = changes.map((change) => ({ ...change, holds: (state: State) => change.apply(state) === code }));
      return void evidence.claims.push({ checker: 'linearizable', call, says, anyOf });
    }
    case 'MISSING_REFERENCE': {
      const anyOf = targetsOf(columnsWritten(write)).map((target) => ({ ...target, holds: isAbsent }));
      return void evidence.claims.push({ checker: 'foreign-keys', call, says, anyOf });
    }
    case 'STILL_REFERENCED':
      return void evidence.claims.push({ checker: 'foreign-keys', call, says, anyOf: possibleReferrers(write) });
    default:
      if (code === 'CONFLICT' && (write.kind === 'recipe' || isUnanswered(call))) return;
      throw violationIn(call, 'exception', 'a valid write failed with an error that it cannot have earned');
  }
}

function noteExpiries(evidence: Evidence, call: Call, write: Write, changes: readonly Change[], leadMs: number): void {
  if (write.table.role !== 'expiring') return;
  for (const [, { expiresAt }] of columnsWritten(write)) {
    if (!(expiresAt instanceof Date)) continue;
    const start = Math.max(call.start, expiresAt.getTime() - WALL_START - leadMs);
    const step: Operation['step'] = (state) => (matches(state, { expiresAt }) ? undefined : IMPOSSIBLE);
    for (const { table, key } of changes) evidence.add(table, key, { start, end: Infinity, kind: 'maybe', step, call });
  }
}

function operation(call: Call, { apply }: Change, kind: Operation['kind'], end: number): Operation {
  const step: Operation['step'] = (state) => {
    const after = apply(state);
    return typeof after === 'string' ? IMPOSSIBLE : after;
  };
  return { start: call.start, end, kind, step, call };
}

function patched(row: Row, { set, add }: Patch): Row {
  return { ...row, ...set, n: (row.n as number) + add };
}

function cascadesFrom(table: Table, parent: Row): Change[] {
  return table.referrers.flatMap(({ from, cascades }) =>
    from.keys
      .filter((key) => cascades && matches(key, parent))
      .map((key) => ({ table: from, key, apply: () => undefined })),
  );
}

/** The rows and parts of rows that a write carries. */
function columnsWritten(write: Write): (readonly [Table, Row])[] {
  const own = [...('row' in write ? [write.row] : []), ...('rows' in write ? write.rows : [])];
  const rows = write.kind.startsWith('delete') ? [] : [...own, ...('patch' in write ? [write.patch.set] : [])];
  const children = write.kind === 'insert' ? write.children : [];
  return [
    ...rows.map((row) => [write.table, row] as const),
    ...children.map(({ reference, row }) => [reference.from, row] as const),
  ];
}

function targetsOf(rows: readonly (readonly [Table, Row])[]): { table: Table; key: Row }[] {
  return rows.flatMap(([table, row]) =>
    table.references.flatMap((reference) => {
      const key = targetOf(reference, row);
      return key === undefined ? [] : [{ table: reference.to, key }];
    }),
  );
}

/** For each row that could stand in the way of a delete, that it does. */
function possibleReferrers(write: Write): Witness[] {
  const deleted = write.kind === 'delete' ? [write.row] : write.kind === 'deleteMany' ? write.rows : [];
  return deleted.flatMap((target) =>
    write.table.referrers.flatMap((reference) => {
      const pointing = pointingAt(reference, target);
      const holds = (state: State): boolean => matches(state, pointing);
      return reference.cascades ? [] : reference.from.keys.map((key) => ({ table: reference.from, key, holds }));
    }),
  );
}
