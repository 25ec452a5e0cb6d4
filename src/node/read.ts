import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { lostPartitionMessage } from '../commit/write.ts';
import { CopyGate } from '../connected/gate.ts';
import type { Waiter } from '../connected/held.ts';
import type { CompiledPlan, Pause } from '../engine/contract.ts';
import { writeArrayHeader, writeByte } from '../engine/values/pack.ts';
import { afterAllCommit, type Leadership } from '../partition/leadership.ts';
import type { Params } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import { NIL } from '../storage/packed-value.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import { OUTCOME } from '../wire/requests.ts';
import { asQueryError } from './plan-cache.ts';
import { NOT_LEADER, type Replies, type Serving } from './serving.ts';

/** One read at a leader: it waits for copies, runs, and holds its answer until the backups have what it saw. */
abstract class Read implements Waiter {
  readonly began: number;
  pending: number = 0;
  lostPartition: number | undefined = undefined;
  protected readonly node: Serving;
  protected readonly plan: CompiledPlan;
  protected readonly params: Params;
  protected readonly gate: CopyGate;
  protected readonly leaderships: readonly Leadership[];
  private readonly replies: Replies;
  private readonly id: number;
  private isOver: boolean = false;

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
    this.params = params;
    this.leaderships = leaderships;
    this.began = node.replication.holder.now();
    this.gate = new CopyGate(node.store, node.replication.holder, plan, this);
  }

  resume(): void {
    if (this.isOver) return;
    const { replies, id, leaderships } = this;
    if (replies.isClosed || !leaderships.every(isOpen)) return this.refuse(NOT_LEADER);
    const { linker } = this.node.replication;
    const unlinked = linker.isAllLinked ? undefined : leaderships.find(({ partition }) => !linker.isLinked(partition));
    if (unlinked !== undefined) return linker.hurry(unlinked.partition, () => this.resume());
    const mark = replies.frame.begin();
    let pause: Pause | undefined;
    try {
      pause = this.step(replies.frame.out);
    } catch (error) {
      const { code, message } = asQueryError(error);
      this.isOver = true;
      replies.frame.abandon(mark);
      return replies.reply(id, OUTCOME.failed, [code, message]);
    }
    if (pause !== undefined) {
      replies.frame.abandon(mark);
      if (this.lostPartition !== undefined) this.refuse(lostPartitionMessage(this.lostPartition));
      else if (this.pending === 0) this.node.work.addAfterIo(() => this.resume());
      return;
    }
    this.isOver = true;
    if (leaderships.every(isCommitted)) return replies.end(mark, id, OUTCOME.ok);
    const payload = replies.frame.withdraw(mark);
    afterAllCommit(leaderships, (committed) => {
      if (committed) replies.replyEncoded(id, OUTCOME.ok, payload);
      else replies.reply(id, OUTCOME.refused, NOT_LEADER);
    });
  }

  /** Writes the whole answer, or says why it cannot yet. */
  protected abstract step(out: ByteWriter): Pause | undefined;

  protected refuse(cause: string): void {
    this.isOver = true;
    this.replies.reply(this.id, OUTCOME.refused, cause);
  }
}

function isOpen(leadership: Leadership): boolean {
  return leadership.isOpen;
}

function isCommitted(leadership: Leadership): boolean {
  return leadership.isCommitted;
}

/** Rows by key. `leaderships` has one entry for each key. */
export class KeyedRead extends Read {
  keys: readonly Cells[] = [];

  protected step(out: ByteWriter): Pause | undefined {
    const { keys, plan, leaderships } = this;
    const { segments } = this.node.store.tables[plan.table.index];
    const start = out.length;
    writeArrayHeader(out, keys.length);
    let pause: Pause | undefined;
    for (let at = 0; at < keys.length; at++) {
      const segment = segments[leaderships[at].partition];
      const slot = segment === undefined ? 0 : segment.find(keys[at], segment.keyPositions);
      if (slot === 0) {
        writeByte(out, NIL);
      } else if (!this.gate.admitsRow(segment!, slot)) {
        pause = 'blocked';
      } else if (pause === undefined) {
        plan.writeRow(segment!, slot, this.params, out);
      }
      if (out.length - start > LIMITS.resultBytes) throw tooLarge(plan);
    }
    return pause;
  }
}

function tooLarge({ table }: CompiledPlan): GridError {
  const cause = `the rows take more than ${LIMITS.resultBytes} bytes; ask for fewer at a time, or use scan`;
  return new GridError('LIMIT_EXCEEDED', `${table.name}: ${cause}`);
}

/** A plan over whole partitions. */
export class PartitionRead extends Read {
  private run: ReturnType<CompiledPlan['run']> | undefined = undefined;

  protected step(out: ByteWriter): Pause | undefined {
    this.run ??= this.plan.run(
      this.leaderships.map(({ partition }) => partition),
      this.params,
      this.gate,
    );
    const next = this.run.next();
    if (next.done !== true) return next.value;
    next.value(out);
    return undefined;
  }

  protected override refuse(cause: string): void {
    // The run has marks on the segments, which it removes as it ends.
    this.run?.return(() => {});
    super.refuse(cause);
  }
}
