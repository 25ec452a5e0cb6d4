import type { Cells } from '../schema/cell.ts';
import { fitChanges } from '../schema/fit.ts';
import type { SchemaModel } from '../schema/model.ts';
import type { Part } from '../wire/transactions.ts';
import { LOCK, type Locks, locksOf, rowName } from './locks.ts';

export const MARK = { prepare: 0, settle: 1, decide: 2, forget: 3, keepChanges: 4 } as const;

/** Stands for the stamp of a transaction that did not commit. */
export const ABORTED = 0;

/** What a log entry does to the ledger. */
export type Mark =
  | readonly [kind: typeof MARK.prepare, id: string, primary: number, stamp: number, part: Part]
  /** The part is unlocked. If it committed, the entry has its changes. */
  | readonly [kind: typeof MARK.settle, id: string]
  /** At the primary. It settles the primary's own part, and is kept for the `others` to learn. */
  | readonly [kind: typeof MARK.decide, id: string, stamp: number, others: readonly number[]]
  | readonly [kind: typeof MARK.forget, ids: readonly string[]]
  /** A change feed wants the partition to keep its changes, but for these tables'. The ledger has no part in that. */
  | readonly [kind: typeof MARK.keepChanges, hidden: readonly number[]];

/** A transaction's part that is checked and locked, but not applied. It commits at `stamp` or later, if at all. */
export class Prepared {
  readonly id: string;
  readonly primary: number;
  readonly stamp: number;
  part: Part;
  /** The epoch at which this node prepared it; 0 if it came from another. */
  epoch: number = 0;
  /** For which this node has led it. */
  ticks: number = 0;
  private knownLocks: Locks | undefined = undefined;
  private waiters: (() => void)[] = [];

  constructor(id: string, primary: number, stamp: number, part: Part) {
    this.id = id;
    this.primary = primary;
    this.stamp = stamp;
    this.part = part;
  }

  /** Brings its rows to the present version of the schema. */
  conform(schema: SchemaModel): void {
    if (schema.version === 0) return;
    const [changes, ...rest] = this.part;
    this.part = [fitChanges(schema, changes), ...rest];
    this.knownLocks = undefined;
  }

  locks(schema: SchemaModel): Locks {
    return (this.knownLocks ??= locksOf(schema, this.part[0], this.part[1]));
  }

  writesTable(table: number): boolean {
    return this.part[0].some(([changed]) => changed === table);
  }

  writesRow(schema: SchemaModel, table: number, key: Cells): boolean {
    return this.writesTable(table) && (this.modesOn(schema, table, rowName(table, key)) & LOCK.write) !== 0;
  }

  modesOn(schema: SchemaModel, table: number, name: string): number {
    if (this.part[4]?.segments.some(([loaded]) => loaded === table)) return LOCK.write;
    return this.locks(schema).get(name) ?? 0;
  }

  /**
   * Calls `waiter` once the part is applied or aborted, or the leadership has ended. That is in the middle of other
   * work, so it should only queue a task.
   */
  afterSettled(waiter: () => void): void {
    this.waiters.push(waiter);
  }

  wake(): void {
    for (const waiter of this.waiters.splice(0)) waiter();
  }
}

export interface Decision {
  readonly stamp: number;
  /** The partitions that may not have learned of it yet. */
  readonly unaware: Set<number>;
  /** For which this node has led it. */
  ticks: number;
}

/** A partition's unfinished transactions. Like its rows, they travel with its log and its snapshots. */
export class Ledger {
  readonly prepared: Map<string, Prepared> = new Map();
  readonly decisions: Map<string, Decision> = new Map();

  /** The prepared part that replaces whole tables. There is one at most. */
  get load(): Prepared | undefined {
    for (const prepared of this.prepared.values()) if (prepared.part[4] !== undefined) return prepared;
    return undefined;
  }

  record(mark: Mark): void {
    if (mark[0] === MARK.keepChanges) return;
    if (mark[0] === MARK.prepare)
      return void this.prepared.set(mark[1], new Prepared(mark[1], mark[2], mark[3], mark[4]));
    if (mark[0] === MARK.forget) return mark[1].forEach((id) => this.decisions.delete(id));
    if (mark[0] === MARK.decide) this.decisions.set(mark[1], { stamp: mark[2], unaware: new Set(mark[3]), ticks: 0 });
    const settled = this.prepared.get(mark[1]);
    this.prepared.delete(mark[1]);
    settled?.wake();
  }

  conform(schema: SchemaModel): void {
    for (const prepared of this.prepared.values()) prepared.conform(schema);
  }

  /** Recording these gives an equal ledger. */
  all(): Mark[] {
    return [
      ...Array.from(this.decisions, ([id, { stamp, unaware }]): Mark => [MARK.decide, id, stamp, [...unaware]]),
      ...Array.from(this.prepared.values(), ({ id, primary, stamp, part }): Mark => [
        MARK.prepare,
        id,
        primary,
        stamp,
        part,
      ]),
    ];
  }

  /** The modes in which prepared parts lock a row. */
  modesOn(schema: SchemaModel, table: number, key: Cells): number {
    if (this.prepared.size === 0) return 0;
    const name = rowName(table, key);
    let modes = 0;
    for (const prepared of this.prepared.values()) modes |= prepared.modesOn(schema, table, name);
    return modes;
  }
}
