import { GridError } from '../base/errors.ts';
import type { Home } from '../connected/home.ts';
import { MARK, type Mark, type Prepared } from '../partition/ledger.ts';
import { clash, LOCK, type Locks, locksOf, rowName } from '../partition/locks.ts';
import type { Verdict } from '../partition/messages.ts';
import type { Store } from '../storage/store.ts';
import type { Failure } from '../wire/requests.ts';
import { type Part, partOf, TRANSACT, NOT_REMEMBERED, type TransactionStep } from '../wire/transactions.ts';
import { refuseOrphans } from './cascade.ts';
import { checkRows } from './check-rows.ts';
import type { WriteContext, WriteRequest } from './context.ts';
import { conflict, keyedFailureOf } from './failures.ts';
import { refuseFollowedPart } from './followed.ts';
import { admitPart } from './loads/admission.ts';
import { resolveReferences } from './references.ts';
import { checkExpected, isUnchanged, stagePart } from './stage-part.ts';
import type { Staged } from './staged.ts';
import { Write } from './write.ts';

/** A wait that gets nowhere for this long may be a deadlock, through copies or turns, which no one node can see. */
const PATIENCE_TICKS = 5;

type Step<Kind> = Extract<TransactionStep, readonly [Kind, ...unknown[]]>;

/** One step of a transaction in one partition. */
export class StepWrite extends Write {
  /** Its transaction may hold locks elsewhere, so it must not wait for ever. */
  readonly mayDeadlock: boolean;
  private readonly step: TransactionStep;
  private readonly part: Part | null;
  private readonly remembers: boolean;
  private locks: Locks | undefined = undefined;
  /** Undefined for a commit whose `unchanged` does not hold. */
  private staged: Staged | undefined = undefined;
  private progress: number = -1;
  private idleTicks: number = 0;

  constructor(context: WriteContext, home: Home, request: WriteRequest, step: TransactionStep) {
    const part = partOf(step);
    super(
      context,
      home,
      request,
      part !== null && (hasDimension(context.store, part[0]) || hasDimension(context.store, part[1])),
    );
    this.step = step;
    this.part = part;
    this.remembers = request.idempotencyKey !== null;
    this.mayDeadlock =
      step[0] === TRANSACT.prepare || (step[0] === TRANSACT.commit && part !== null && step[2].length > 0);
  }

  /** For one that may deadlock. Links, declarations and holders' answers come whatever is locked, so they may take long. */
  tick(): void {
    const { linker } = this.context.replication;
    const isSafe =
      !this.isQueued &&
      this.pending === 0 &&
      (this.claims !== undefined ||
        (this.takesTurn && !this.home.knowsAllHolds) ||
        !linker.isLinked(this.leadership.partition));
    const progress = this.isQueued ? this.context.laneOf(this.home).moves : this.pending;
    const isMoving = progress !== this.progress;
    this.progress = progress;
    this.idleTicks = isSafe || isMoving ? 0 : this.idleTicks + 1;
    if (this.idleTicks < PATIENCE_TICKS) return;
    this.isQueued = false;
    this.resume();
  }

  protected prepare(): boolean {
    const { step } = this;
    if (this.idleTicks >= PATIENCE_TICKS) throw conflict('it waited too long for another transaction');
    if (step[0] === TRANSACT.renew || step[0] === TRANSACT.abort || step[0] === TRANSACT.recall) return true;
    const { ledger } = this.leadership.replica;
    const prepared = ledger.prepared.get(step[1]);
    if (ledger.decisions.has(step[1]) || (this.part === null && prepared === undefined))
      throw conflict('it stayed silent while it held locks, or held them too long, and was aborted');
    if (this.part !== null && prepared !== undefined) throw malformed('has been prepared already');
    if (step[0] === TRANSACT.commit && !this.reaches(step[3])) throw malformed('has a made-up stamp');
    if (this.part !== null) return this.preparePart(step[1], this.part);
    if (step[0] === TRANSACT.commit && step[3] < prepared!.stamp) throw malformed('has too early a stamp');
    return this.isWritable(false, []) && (step[0] === TRANSACT.commit || this.clear(prepared!));
  }

  protected finish(): void {
    const { step, leadership } = this;
    const { stamps, settlement } = this.context;
    switch (step[0]) {
      case TRANSACT.prepare: {
        const stamp = stamps.next();
        this.log(stamp, undefined, stamp, [MARK.prepare, step[1], step[2], stamp, step[3]]);
        return settlement.prepared(leadership.replica.ledger.prepared.get(step[1])!, this.staged!);
      }
      case TRANSACT.clear: {
        const stamp = stamps.next();
        return this.log(stamp, undefined, stamp);
      }
      case TRANSACT.commit:
        return this.commit(step);
      case TRANSACT.abort:
        settlement.abort(this.home, step[1]);
        break;
      case TRANSACT.renew:
        settlement.renew(step[1]);
        break;
      default:
        return this.conclude(NOT_REMEMBERED, false);
    }
    this.conclude(0, false);
  }

  protected override get needsRoom(): boolean {
    return this.part !== null;
  }

  protected override get storesRows(): boolean {
    const { part } = this;
    return part !== null && (part[0].some(([, puts]) => puts.length > 0) || (part[4]?.segments.length ?? 0) > 0);
  }

  protected failureOf(error: GridError): Failure {
    return keyedFailureOf(error);
  }

  protected override isKept(verdict: Verdict): boolean {
    return typeof verdict === 'object' && 'id' in verdict;
  }

  /** Facts may change while it waits, so it starts over each time. Its expected stamps keep the slots that it claimed. */
  private preparePart(id: string, part: Part): boolean {
    const { store, replication } = this.context;
    const { step, leadership } = this;
    const { partition } = leadership;
    const [changes, expected, provided, , load] = part;
    admitPart(store, leadership.replica.ledger, partition, part);
    refuseFollowedPart(store, partition, this.request.client, part);
    if (!this.isWritable(this.takesTurn && hasDimension(store, changes), load ? undefined : [])) return false;
    if (this.claims !== undefined && !this.isCleared()) return false;
    this.context.settlement.sizes.check(id, part);
    checkExpected(store, partition, expected);
    if (this.isLockedOut(id, part)) return false;
    this.staged = undefined;
    if (step[0] === TRANSACT.commit && step[5] !== null && !isUnchanged(store, replication.holder, leadership, step[5]))
      return true;
    const staged = (this.staged = stagePart(store, partition, changes));
    if (load === undefined) checkRows(this.context, staged);
    refuseOrphans(store, partition, staged.tables);
    const names =
      provided.length === 0
        ? undefined
        : new Set(provided.flatMap(([table, keys]) => keys.map((key) => rowName(table, key))));
    if (load === undefined && !resolveReferences(store, replication.holder, partition, staged, this, names))
      return false;
    if (!this.takesTurn || this.claims !== undefined) return true;
    const claims = this.newClaims();
    claims.claimOverwrites(staged);
    if (step[0] === TRANSACT.commit || (step[0] === TRANSACT.prepare && step[5] === true))
      claims.claimDeletes(staged, id, staged);
    // A token's holder may leave out its `clear`, and a copy must not outlive its row even then.
    else if (step[0] === TRANSACT.prepare && step[5] === false) claims.claimCopies(staged);
    return this.isCleared();
  }

  private reaches(stamp: number): boolean {
    this.context.stamps.observeClient(stamp);
    return this.context.stamps.latest >= stamp;
  }

  private clear({ id, part }: Prepared): boolean {
    if (this.claims === undefined) {
      const staged = stagePart(this.context.store, this.leadership.partition, part[0]);
      this.newClaims().claimDeletes(staged, id, undefined);
    }
    return this.isCleared();
  }

  private isCleared(): boolean {
    const { claims } = this;
    if (claims!.isCleared) return true;
    if (claims!.isContested) throw conflict(claims!.obstacle!);
    return false;
  }

  /** Behind a writer its stamps would be out of date, so it waits only for readers; and the younger never wait. */
  private isLockedOut(id: string, [changes, expected]: Part): boolean {
    const { prepared } = this.leadership.replica.ledger;
    const { schema } = this.context.store;
    const lane = this.context.laneOf(this.home);
    const mayOvertake = this.step[0] === TRANSACT.prepare && this.wanted === undefined && lane.blocked.size > 0;
    if (prepared.size === 0 && !mayOvertake) return false;
    const locks = (this.locks ??= locksOf(schema, changes, expected));
    if (mayOvertake && lane.isWantedAhead(locks)) throw conflict('another write is waiting for rows that it uses');
    for (const other of prepared.values()) {
      const modes = clash(locks, other.locks(schema));
      if (modes === 0) continue;
      const mayWait = (modes & (LOCK.write | LOCK.delete)) === 0 && (!this.mayDeadlock || id < other.id);
      if (!mayWait || this.claims !== undefined) throw conflict('another transaction has locked rows that it uses');
      this.awaitLocks(other, locks);
      return true;
    }
    return false;
  }

  private commit([, id, others, least, part, , result]: Step<typeof TRANSACT.commit>): void {
    const { home, leadership } = this;
    const { stamps, settlement } = this.context;
    const stamp = part === null ? least : stamps.next();
    const prepared = leadership.replica.ledger.prepared.get(id);
    const verdict = this.remembers ? { id, result } : stamp;
    const decision: Mark | undefined = others.length > 0 ? [MARK.decide, id, stamp, others] : undefined;
    if (prepared !== undefined) {
      settlement.commit(home, prepared, stamp, this.receiptOf(verdict), decision ?? [MARK.settle, id]);
      this.conclude(verdict, true);
    } else {
      if (this.staged === undefined) return this.log(stamp, undefined, 0);
      this.log(stamp, this.staged, verdict, decision);
      settlement.adjustHolds(home, this.staged, part!);
    }
    if (others.length > 0) settlement.spread(leadership, id);
  }
}

function hasDimension({ tables }: Store, lists: readonly (readonly [table: number, ...unknown[]])[]): boolean {
  return lists.some(([index]) => tables[index].table.kind === 'dimension');
}

function malformed(cause: string): GridError {
  return new GridError('INVALID_QUERY', `the transaction ${cause}`);
}
