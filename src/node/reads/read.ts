import { lostPartitionMessage } from '../../commit/failures.ts';
import { partialCopy } from '../../commit/followed.ts';
import { CopyGate } from '../../connected/gate.ts';
import type { Waiter } from '../../connected/held.ts';
import type { CompiledPlan, Pause } from '../../engine/contract.ts';
import { afterAllCommit, type Leadership } from '../../partition/leadership.ts';
import type { Prepared } from '../../partition/ledger.ts';
import type { Params } from '../../plan/plan.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { SCHEMA_CHANGED } from '../../wire/migrations.ts';
import type { When } from '../../wire/moments.ts';
import { OUTCOME } from '../../wire/requests.ts';
import { asQueryError } from '../plan-cache.ts';
import { NOT_LEADER, type Replies, type Serving } from '../serving.ts';
import { afterAllSettled } from './obstacles.ts';

/** One read at a leader: it waits for copies, runs, and holds its answer until the backups have what it saw. */
export abstract class Read implements Waiter {
  began: number;
  pending: number = 0;
  lostPartition: number | undefined = undefined;
  /** Null for a read that the node makes itself. */
  client: string | null = null;
  /** Null for a loose read whose answer needs no interval. */
  when: When | null = null;
  protected readonly node: Serving;
  protected readonly plan: CompiledPlan;
  protected readonly params: Params;
  protected readonly gate: CopyGate;
  protected readonly leaderships: readonly Leadership[];
  protected readonly replies: Replies;
  private readonly id: number;
  private isOver: boolean = false;
  /** Of the schema that its plan was compiled for. */
  private readonly version: number;
  /** On an analytics node, until the read has passed the threshold: the least stamp that it may show. */
  private notBefore: number | undefined;

  constructor(
    node: Serving,
    replies: Replies,
    id: number,
    plan: CompiledPlan,
    params: Params,
    leaderships: readonly Leadership[],
  ) {
    this.node = node;
    this.replies = replies;
    this.id = id;
    this.plan = plan;
    this.version = node.store.schema.version;
    this.params = params;
    this.leaderships = leaderships;
    this.notBefore = node.reading.threshold?.asked;
    this.began = node.replication.holder.now();
    this.gate = new CopyGate(node.store, node.replication.holder, plan, this);
  }

  resume(): void {
    if (this.isOver) return;
    if (this.notBefore !== undefined) return this.passThreshold(this.notBefore);
    const { replies, id, leaderships } = this;
    const cause = this.node.leaderships.unsettledAmong(leaderships).every(isOpen)
      ? replies.causeToStop(id)
      : NOT_LEADER;
    if (cause !== undefined) return this.refuse(cause);
    if (this.version !== this.node.store.schema.version) return this.refuse(SCHEMA_CHANGED);
    const { linker } = this.node.replication;
    const unlinked = linker.isAllLinked
      ? undefined
      : leaderships.find(({ partition }) => !linker.isLinked(partition, this.plan.tables.stored));
    if (unlinked !== undefined) return linker.hurry(unlinked.partition, () => this.resume());
    const mark = replies.frame.begin();
    let pause: Pause | undefined;
    try {
      this.refusePartialCopy();
      pause = this.step(replies.frame.out);
    } catch (error) {
      const { code, message } = asQueryError(error);
      this.end();
      replies.frame.abandon(mark);
      return replies.reply(id, OUTCOME.failed, [code, message]);
    }
    if (pause !== undefined) {
      replies.frame.abandon(mark);
      if (this.lostPartition !== undefined) this.refuse(lostPartitionMessage(this.lostPartition));
      else if (this.pending === 0) replies.turns.proceed(() => this.resume());
      return;
    }
    this.end();
    const unsettled = this.node.leaderships.unsettledAmong(leaderships);
    if (unsettled.every(isCommitted)) return replies.end(mark, id, OUTCOME.ok);
    const payload = replies.frame.withdraw(mark);
    afterAllCommit(unsettled, (committed) => {
      if (committed) replies.replyEncoded(id, OUTCOME.ok, payload);
      else replies.reply(id, OUTCOME.refused, NOT_LEADER);
    });
  }

  /** Writes the whole answer, or says why it cannot yet. */
  protected abstract step(out: ByteWriter): Pause | undefined;

  /** False if there are none. Otherwise the read is resumed once they are all decided, or refused if one cannot be. */
  protected waitsFor(prepared: readonly Prepared[]): boolean {
    if (prepared.length === 0) return false;
    this.lostPartition ??= prepared.find((each) => this.node.writes.settlement.isStranded(each))?.primary;
    if (this.lostPartition !== undefined) return true;
    this.pending++;
    afterAllSettled(prepared, () => --this.pending === 0 && this.node.work.add(() => this.resume()));
    return true;
  }

  protected end(): void {
    this.isOver = true;
  }

  protected refuse(cause: string): void {
    if (this.isOver) return;
    this.end();
    this.replies.reply(this.id, OUTCOME.refused, cause);
  }

  private refusePartialCopy(): void {
    const { node, leaderships, client, plan, when } = this;
    if (leaderships.length === 0) return;
    const stamp = when?.asOf ?? when?.pinned?.[0];
    const ifPast = when?.asOf === undefined ? 'CONFLICT' : 'INVALID_QUERY';
    const error = partialCopy(node.store, leaderships[0].partition, client, plan.tables.all, stamp, ifPast);
    if (error !== undefined) throw error;
  }

  private passThreshold(stamp: number): void {
    this.notBefore = undefined;
    this.node.reading.threshold!.pass(stamp, this.leaderships, (refusal) => {
      this.began = this.node.replication.holder.now();
      if (refusal === undefined) this.resume();
      else this.refuse(refusal);
    });
  }
}

function isOpen(leadership: Leadership): boolean {
  return leadership.isOpen;
}

function isCommitted(leadership: Leadership): boolean {
  return leadership.isCommitted;
}
