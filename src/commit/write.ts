import { GridError } from '../base/errors.ts';
import type { Waiter } from '../connected/held.ts';
import type { Home } from '../connected/home.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Mark, Prepared } from '../partition/ledger.ts';
import type { Locks } from '../partition/locks.ts';
import type { Receipt, Verdict } from '../partition/messages.ts';
import { SCHEMA_CHANGED } from '../wire/migrations.ts';
import { type Failure, OUTCOME } from '../wire/requests.ts';
import { Claims } from './claims.ts';
import type { WriteContext, WriteRequest } from './context.ts';
import { lostPartitionMessage } from './failures.ts';
import { record } from './record.ts';
import type { Staged } from './staged.ts';

const ABANDONED = 'its client no longer waits for it';

/** One write at its partition's leader, from its arrival to its reply. */
export abstract class Write implements Waiter {
  readonly began: number;
  pending: number = 0;
  lostPartition: number | undefined = undefined;
  readonly home: Home;
  /** It locks dimension rows, which one write at a time may do in a partition. */
  readonly takesTurn: boolean;
  isQueued: boolean = false;
  isOver: boolean = false;
  /** While it waits for a transaction: the locks that no new one may get ahead of it. */
  wanted: Locks | 'all' | undefined = undefined;
  protected readonly context: WriteContext;
  protected readonly leadership: Leadership;
  protected claims: Claims | undefined = undefined;
  protected readonly request: WriteRequest;
  private readonly arrivalStamp: number;
  /** Of the schema that it was checked against. */
  private readonly version: number;

  constructor(context: WriteContext, home: Home, request: WriteRequest, takesTurn: boolean) {
    this.context = context;
    this.home = home;
    this.leadership = home.leadership;
    this.request = request;
    this.takesTurn = takesTurn;
    this.began = context.replication.holder.now();
    this.arrivalStamp = context.stamps.latest;
    this.version = context.store.schema.version;
  }

  /** Goes as far as it can. Whatever it then waits for calls this again. */
  resume(): void {
    if (this.isOver || this.isQueued) return;
    if (!this.leadership.isOpen) return this.refuse('the partition has another leader now, or is about to');
    if (!this.request.responder.awaits(this.request.writeNumber)) return this.refuse(ABANDONED);
    if (this.version !== this.context.store.schema.version) return this.refuse(SCHEMA_CHANGED);
    if (this.repeatsEarlier()) return;

    let isReady = false;
    try {
      isReady = this.hasRoom() && this.prepare();
      if (this.isOver) return;
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      if (error.code === 'CONFLICT' || this.claims !== undefined || !this.awaitsEarlier())
        return this.log(this.context.stamps.next(), undefined, { failure: this.failureOf(error) });
    }
    if (isReady) this.finish();
    else if (this.claims?.obstacle !== undefined) this.refuse(this.claims.obstacle);
    else if (this.lostPartition !== undefined) this.refuse(lostPartitionMessage(this.lostPartition));
  }

  /** False for what only ends a transaction that is prepared already. */
  protected get needsRoom(): boolean {
    return true;
  }

  /** False for what only deletes, which is how memory is freed. */
  protected get storesRows(): boolean {
    return true;
  }

  /** Changes nothing that lasts. Returns false while it waits, and throws a GridError to fail the write. */
  protected abstract prepare(): boolean;

  /** Runs in the task in which `prepare` returned true, and ends the write. */
  protected abstract finish(): void;

  protected abstract failureOf(error: GridError): Failure;

  /** False, having arranged to resume, until the partition can be written to. `reads` is as for `Linker.isLinked`. */
  protected isWritable(changesDimensions: boolean, reads: readonly number[] | undefined): boolean {
    const { linker } = this.context.replication;
    const { partition } = this.leadership;
    if (changesDimensions && !this.home.knowsAllHolds) this.home.afterAllDeclared(() => this.resumeLater());
    else if (!linker.isLinked(partition, reads)) linker.hurry(partition, () => this.resume());
    else return true;
    return false;
  }

  /**
   * A transaction is acknowledged before all its parts are applied. So what a write does not find, or fails on, counts
   * only once those that were prepared before it arrived have been settled.
   */
  protected awaitsEarlier(): boolean {
    for (const prepared of this.leadership.replica.ledger.prepared.values()) {
      if (prepared.stamp > this.arrivalStamp || prepared.part[0].length === 0) continue;
      this.awaitDecision(prepared);
      return true;
    }
    return false;
  }

  protected awaitLocks(holder: Prepared, wanted: Locks | 'all'): void {
    if (this.wanted === undefined) this.context.laneOf(this.home).blocked.add(this);
    this.wanted = wanted;
    this.awaitDecision(holder);
  }

  protected newClaims(): Claims {
    return (this.claims = new Claims(this.home, () => this.resumeLater()));
  }

  protected log(stamp: number, staged: Staged | undefined, verdict: Verdict, mark?: Mark): void {
    record(this.context, this.leadership, stamp, staged, this.receiptOf(verdict), mark);
    this.conclude(verdict, staged !== undefined);
  }

  protected receiptOf(verdict: Verdict): Receipt | null {
    const { client, writeNumber, floor, idempotencyKey } = this.request;
    // A failure is final for this call, but a new call with the same idempotency key may succeed.
    return client === null ? null : [client, writeNumber, floor, verdict, this.isKept(verdict) ? idempotencyKey : null];
  }

  /** Whether a later call with the same idempotency key gets this verdict. */
  protected isKept(verdict: Verdict): boolean {
    return !isFailure(verdict);
  }

  /** Replies once the backups have all that the verdict rests on. */
  protected conclude(verdict: Verdict, wasApplied: boolean): void {
    if (this.leadership.isCommitted) this.reply(verdict, true);
    else this.leadership.afterCommit((committed) => this.reply(verdict, committed));
    this.end(wasApplied);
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

  /**
   * A lack of memory fails the write like any other cause. A full disk cannot log that, so the write is turned away,
   * and a client with another attempt in doubt reports the outcome as unknown.
   */
  private hasRoom(): boolean {
    const { noRoom } = this.leadership;
    if (noRoom !== undefined && this.needsRoom) {
      this.request.responder.reply(this.request.id, OUTCOME.failed, ['UNAVAILABLE', noRoom]);
      this.end(false);
      return false;
    }
    const { fullNodes } = this.context;
    const lack = fullNodes.lackAt(this.leadership);
    if (lack !== undefined && this.storesRows) throw new GridError('OUT_OF_MEMORY', `${lack}; reads and deletes go on`);
    if (this.request.idempotencyKey !== null && fullNodes.lackForKeys !== undefined && this.needsRoom)
      throw new GridError('OUT_OF_MEMORY', fullNodes.lackForKeys);
    return true;
  }

  private awaitDecision(prepared: Prepared): void {
    if (this.context.settlement.isStranded(prepared)) this.lostPartition = prepared.primary;
    else prepared.afterSettled(() => this.resumeLater());
  }

  private resumeLater(): void {
    this.context.work.add(() => this.resume());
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
    if (!this.leadership.ended) this.claims?.release(wasApplied);
    if (this.takesTurn || this.wanted !== undefined) this.context.laneOf(this.home).leave(this);
  }
}

function isFailure(verdict: Verdict): verdict is Extract<Verdict, { failure: unknown }> {
  return typeof verdict === 'object' && 'failure' in verdict;
}
