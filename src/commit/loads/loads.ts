import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { TICK_MS } from '../../cluster/timing.ts';
import type { Leadership } from '../../partition/leadership.ts';
import { LOAD, type LoadOrder, type LoadStep, type Piece, PRIMARY } from '../../wire/loads.ts';
import { OUTCOME, type Outcome } from '../../wire/requests.ts';
import { TRANSACT } from '../../wire/transactions.ts';
import type { Responder } from '../context.ts';
import type { Writes } from '../writes.ts';
import { checkVersion } from './order-check.ts';
import type { Pacer } from './pacer.ts';
import { recordsIn } from './published.ts';
import { type SegmentSource, StagedLoad } from './staged-load.ts';

const MOVED = 'the partition has another leader now, or is about to';
const MOST_LOADS = 8;
/** Work that takes longer is reported as going on, so that it does not count against the step's timeout. */
const REPORT_TICKS = 5;
const SILENCE_TICKS = (2 * LIMITS.timeoutMs) / TICK_MS;

/** What one load has staged at this node. It goes with its client's socket, or after a long silence. */
interface Visit {
  readonly responder: Responder;
  silentTicks: number;
  readonly staged: Map<Leadership, StagedLoad>;
}

/** One step, and where its answer goes. */
interface Asked {
  readonly leadership: Leadership;
  readonly responder: Responder;
  readonly id: number;
  isAnswered: boolean;
}

/** The leader's side of loading whole tables. */
export class Loads {
  private readonly writes: Writes;
  private readonly pacer: Pacer;
  private readonly source: SegmentSource | undefined;
  /** The one heard from last comes last. */
  private readonly visits: Map<string, Visit> = new Map();
  /** Those that are fetching or being worked out, with the step that waits for them. */
  private readonly busy: Map<StagedLoad, Asked> = new Map();
  private ticks: number = 0;

  constructor(writes: Writes, source: SegmentSource | undefined) {
    this.writes = writes;
    this.pacer = writes.settlement.pacer;
    this.source = source;
  }

  /** For a step that has passed `checkLoadStep`. */
  handle(leadership: Leadership, responder: Responder, id: number, step: LoadStep): void {
    const asked = { leadership, responder, id, isAnswered: false };
    switch (step[0]) {
      case LOAD.records:
        return this.afterLoads(asked, () => {
          this.answerCommitted(asked, [...recordsIn(this.writes.store, leadership.partition).values()]);
        });
      case LOAD.stage:
        return this.afterLoads(asked, () => this.stage(asked, step[1], step[2], step[3]));
      case LOAD.prepare:
        return this.pacer.add(() => this.attempt(asked, () => this.prepare(asked, step[1], step[2])));
      case LOAD.finish:
        return this.finish(asked, step[1], step[2]);
    }
  }

  tick(): void {
    if (++this.ticks % REPORT_TICKS === 0)
      for (const asked of this.busy.values()) reply(asked, OUTCOME.ok, { wanted: [] });
    for (const [id, visit] of this.visits) {
      for (const leadership of visit.staged.keys()) if (leadership.ended) visit.staged.delete(leadership);
      if (visit.staged.size === 0 || !isHeard(visit) || ++visit.silentTicks > SILENCE_TICKS) this.visits.delete(id);
    }
  }

  /** What is published is certain only while no load is prepared. */
  private afterLoads(asked: Asked, task: () => void): void {
    this.attempt(asked, () => {
      const open = asked.leadership.replica.ledger.load;
      if (open === undefined) task();
      else open.afterSettled(() => this.writes.work.add(() => this.afterLoads(asked, task)));
    });
  }

  private stage(asked: Asked, id: string, order: LoadOrder, pieces: readonly Piece[]): void {
    const { leadership } = asked;
    const lack = this.writes.fullNodes.lackAt(leadership);
    // Unpublishing brings no rows, and is the only way to make a dataset's rows deletable.
    if (lack !== undefined && order.segments.length > 0) throw new GridError('OUT_OF_MEMORY', lack);
    const visit = this.visit(id, asked.responder);
    let load = visit.staged.get(leadership);
    const isNew = load?.isCurrent !== true;
    if (load === undefined || isNew) load = new StagedLoad(id, order, this.writes.store, leadership.partition);
    visit.staged.set(leadership, load);
    if (this.busy.has(load)) return void this.busy.set(load, asked);
    for (const piece of pieces) load.take(piece);
    this.busy.set(load, asked);
    if (isNew) void load.fetch(this.source).then(() => this.writes.work.add(() => this.advance(load)));
    else this.advance(load);
  }

  /** Past the limit, the load that has been silent longest loses what it staged. If it lives, it sends that again. */
  private visit(id: string, responder: Responder): Visit {
    const visit = { responder, silentTicks: 0, staged: this.visits.get(id)?.staged ?? new Map() };
    this.visits.delete(id);
    if (this.visits.size >= MOST_LOADS) this.visits.delete(this.visits.keys().next().value!);
    this.visits.set(id, visit);
    return visit;
  }

  private advance(load: StagedLoad, steps?: Generator<void, void>): void {
    const asked = this.busy.get(load)!;
    this.busy.delete(load);
    this.attempt(asked, () => {
      checkVersion(this.writes.store, load.order);
      const { wanted } = load;
      if (wanted.length > 0) return reply(asked, OUTCOME.ok, { wanted });
      steps?.next();
      if (load.part !== undefined) return reply(asked, OUTCOME.ok, load.report);
      this.busy.set(load, asked);
      this.pacer.add(() => this.advance(load, steps ?? load.work(this.writes.stamps)));
    });
  }

  private prepare(asked: Asked, id: string, transaction: string): void {
    const { leadership } = asked;
    const { prepared } = leadership.replica.ledger;
    if (prepared.has(transaction)) return this.answerCommitted(asked, prepared.get(transaction)!.stamp);
    const load = this.visits.get(id)?.staged.get(leadership);
    if (load !== undefined) checkVersion(this.writes.store, load.order);
    const part = load?.part;
    if (part === undefined) throw new GridError('CONFLICT', 'a partition has lost the rows that it was sent');
    const responder: Responder = {
      awaits: () => isHeard(asked),
      reply: (_, outcome, payload) => {
        // An earlier attempt at this very step may have won.
        if (outcome === OUTCOME.failed && prepared.has(transaction)) reply(asked, OUTCOME.refused, 'it was repeated');
        else reply(asked, outcome, payload);
      },
    };
    const request = { responder, id: asked.id, client: null, writeNumber: 0, floor: 0, idempotencyKey: null };
    this.writes.submitStep(leadership.partition, request, [TRANSACT.prepare, transaction, PRIMARY, part]);
  }

  private finish(asked: Asked, id: string, committed: string | null): void {
    this.visits.get(id)?.staged.delete(asked.leadership);
    const prepared = asked.leadership.replica.ledger.prepared.get(committed!);
    if (prepared === undefined) this.answerCommitted(asked, null);
    else prepared.afterSettled(() => this.writes.work.add(() => this.answerCommitted(asked, null)));
  }

  private attempt(asked: Asked, task: () => void): void {
    if (!asked.leadership.isOpen || !isHeard(asked)) return reply(asked, OUTCOME.refused, MOVED);
    try {
      task();
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      reply(asked, OUTCOME.failed, [error.code, error.message]);
    }
  }

  private answerCommitted(asked: Asked, answer: unknown): void {
    asked.leadership.afterCommit((committed) =>
      committed ? reply(asked, OUTCOME.ok, answer) : reply(asked, OUTCOME.refused, MOVED),
    );
  }
}

function isHeard({ responder }: Asked | Visit): boolean {
  return responder.awaits(Infinity);
}

function reply(asked: Asked, outcome: Outcome, payload: unknown): void {
  if (!asked.isAnswered) asked.responder.reply(asked.id, outcome, payload);
  asked.isAnswered = true;
}
