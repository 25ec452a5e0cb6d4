import { GridError } from '../base/errors.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import { CopyGate } from '../connected/gate.ts';
import type { Waiter } from '../connected/held.ts';
import type { Claim, Home } from '../connected/home.ts';
import type { Replication } from '../connected/replication.ts';
import type { CompiledPlan, RowChecker } from '../engine/contract.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Receipt, Verdict } from '../partition/messages.ts';
import type { TableChange } from '../wire/transactions.ts';
import type { Params } from '../plan/plan.ts';
import type { TableModel } from '../schema/model.ts';
import type { Store } from '../storage/store.ts';
import { type Mutation, OUTCOME, type Outcome } from '../wire/requests.ts';
import { apply } from './apply.ts';
import { failureOf, keyError, rowError } from './failures.ts';
import { checkRoom } from './room.ts';
import { resolveReferences } from './references.ts';
import { type Condition, stage } from './stage.ts';
import type { Staged } from './staged.ts';

const ABANDONED = 'its client no longer waits for it';

export interface Responder {
  reply(id: number, outcome: Outcome, payload: unknown): void;
  /** False once nobody would hear of this write. Under overload, running such writes would starve the others. */
  awaits(writeNumber: number): boolean;
}

export interface WriteRequest {
  readonly responder: Responder;
  readonly id: number;
  readonly table: TableModel;
  readonly mutation: Mutation;
  readonly filter: readonly [plan: CompiledPlan, params: Params] | undefined;
  /** Null for the node's own writes, which nobody retries. */
  readonly client: string | null;
  readonly writeNumber: number;
  readonly floor: number;
  readonly idempotencyKey: string | null;
}

export interface WriteContext {
  readonly store: Store;
  readonly replication: Replication;
  readonly stamps: Stamps;
  readonly work: WorkQueue;
  readonly checkers: readonly (RowChecker | undefined)[];
  /** A dimension write has ended, so the partition's next may start. */
  turnEnded(home: Home): void;
}

export function lostPartitionMessage(partition: number): string {
  return `it needs partition ${partition}, of which no running node has a copy`;
}

/** One write at its partition's leader, from its arrival to its reply. */
export class Write implements Waiter {
  readonly began: number;
  pending: number = 0;
  lostPartition: number | undefined = undefined;
  private readonly context: WriteContext;
  private readonly home: Home;
  private readonly leadership: Leadership;
  private readonly request: WriteRequest;
  /** A dimension write keeps both from the moment it locks its rows. */
  private claimed: { readonly claim: Claim; readonly staged: Staged } | undefined = undefined;
  private isOver: boolean = false;

  constructor(context: WriteContext, home: Home, request: WriteRequest) {
    this.context = context;
    this.home = home;
    this.leadership = home.leadership;
    this.request = request;
    this.began = context.replication.holder.now();
  }

  /** Goes as far as it can. Whatever it then waits for calls this again. */
  resume(): void {
    if (this.isOver) return;
    if (!this.leadership.isOpen) return this.refuse('the partition has another leader now, or is about to');
    if (!this.request.responder.awaits(this.request.writeNumber)) return this.refuse(ABANDONED);
    if (this.repeatsEarlier()) return;
    let staged: Staged | undefined;
    try {
      staged = this.prepare();
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      return this.log(this.context.stamps.next(), [], { failure: failureOf(error, this.request.mutation) });
    }
    if (staged === undefined) {
      if (this.lostPartition !== undefined) this.refuse(lostPartitionMessage(this.lostPartition));
      return;
    }
    const stamp = this.context.stamps.next();
    const changes = apply(this.context.replication.linker, this.leadership.partition, staged, stamp);
    this.log(stamp, changes, staged.returned === undefined ? staged.count : [staged.count, staged.returned]);
  }

  /** Checked on each resumption, since another attempt at the same write may have overtaken this one. */
  private repeatsEarlier(): boolean {
    const { client, writeNumber, idempotencyKey } = this.request;
    const earlier =
      client === null ? undefined : this.leadership.replica.receipts.lookUp(client, writeNumber, idempotencyKey);
    if (earlier === undefined) return false;
    if (earlier === 'abandoned') this.refuse(ABANDONED);
    else this.conclude(earlier, false);
    return true;
  }

  /** Returns what to apply, or undefined while it waits. */
  private prepare(): Staged | undefined {
    const { store, replication } = this.context;
    const { partition } = this.leadership;
    const isDimension = this.request.table.kind === 'dimension';
    if (isDimension && !this.home.knowsAllHolds) {
      this.home.afterAllDeclared(() => this.resumeLater());
      return undefined;
    }
    if (this.claimed !== undefined && !this.isCleared(this.claimed.claim)) return undefined;
    if (!replication.linker.isLinked(partition)) {
      replication.linker.hurry(partition, () => this.resume());
      return undefined;
    }
    const staged = this.claimed?.staged ?? this.stageAndCheck();
    if (staged === undefined || !resolveReferences(store, replication.holder, partition, staged, this))
      return undefined;
    return !isDimension || this.claimed !== undefined || this.claim(staged) ? staged : undefined;
  }

  private stageAndCheck(): Staged | undefined {
    const { store, replication, checkers } = this.context;
    const { mutation, filter } = this.request;
    const condition: Condition | undefined = filter && {
      plan: filter[0],
      params: filter[1],
      gate: new CopyGate(store, replication.holder, filter[0], this),
    };
    const staged = stage(store, this.leadership.partition, mutation, condition);
    if (staged === undefined) return undefined;
    checkRoom(staged);
    for (const { table, rows } of staged.tables) {
      const checker = checkers[table.index];
      if (checker === undefined) continue;
      for (const row of rows) {
        const broken = checker(row);
        if (broken !== undefined) throw rowError('CHECK_FAILED', table, row, `the row breaks the check ${broken}`);
      }
    }
    return staged;
  }

  /** Returns whether the write may apply at once. */
  private claim(staged: Staged): boolean {
    const [{ segment, deletes, slots: overwritten }] = staged.tables;
    const isDelete = deletes.length > 0;
    const slots = isDelete ? deletes : overwritten.filter((slot) => slot !== 0);
    if (slots.length === 0) return true;
    const claim: Claim = { segment: segment!, slots, isDelete, state: 'asking', settled: () => this.resumeLater() };
    this.claimed = { claim, staged };
    this.home.claim(claim);
    return this.isCleared(claim);
  }

  private isCleared({ state, segment }: Claim): boolean {
    if (typeof state === 'string') return state === 'cleared';
    if ('lostPartition' in state) {
      this.lostPartition = state.lostPartition;
      return false;
    }
    const { table } = segment;
    const referrers = [...new Set(table.referrers.map(({ from }) => from.name))].join(' or ');
    const key = segment.readColumns(state.referencedSlot, table.key);
    throw keyError('STILL_REFERENCED', table, key, `a row of ${referrers} still refers to it`);
  }

  private resumeLater(): void {
    this.context.work.add(() => this.resume());
  }

  private log(stamp: number, changes: readonly TableChange[], verdict: Verdict): void {
    const { client, writeNumber, floor, idempotencyKey } = this.request;
    // A failure is final for this call, but a new call with the same idempotency key may succeed.
    const receipt: Receipt | null =
      client === null ? null : [client, writeNumber, floor, verdict, isFailure(verdict) ? null : idempotencyKey];
    const { partition, term } = this.leadership;
    if (receipt !== null || changes.length > 0) this.leadership.append([partition, term, stamp, changes, receipt]);
    this.conclude(verdict, changes.length > 0);
  }

  private conclude(verdict: Verdict, wasApplied: boolean): void {
    if (this.leadership.isCommitted) this.reply(verdict, true);
    else this.leadership.afterCommit((committed) => this.reply(verdict, committed));
    this.end(wasApplied);
  }

  private reply(verdict: Verdict, committed: boolean): void {
    const { responder, id } = this.request;
    if (!committed) responder.reply(id, OUTCOME.interrupted, null);
    else if (isFailure(verdict)) responder.reply(id, OUTCOME.failed, verdict.failure);
    else responder.reply(id, OUTCOME.ok, verdict);
  }

  private refuse(cause: string): void {
    this.request.responder.reply(this.request.id, OUTCOME.refused, cause);
    this.end(false);
  }

  private end(wasApplied: boolean): void {
    this.isOver = true;
    if (this.request.table.kind !== 'dimension') return;
    if (this.claimed !== undefined && !this.leadership.ended) this.home.unlock(wasApplied);
    this.context.turnEnded(this.home);
  }
}

function isFailure(verdict: Verdict): verdict is Extract<Verdict, { failure: unknown }> {
  return typeof verdict === 'object' && 'failure' in verdict;
}
