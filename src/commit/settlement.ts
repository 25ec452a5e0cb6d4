import { LIMITS } from '../base/limits.ts';
import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import { TICK_MS } from '../cluster/timing.ts';
import type { Held } from '../connected/held.ts';
import type { Home } from '../connected/home.ts';
import type { Leadership } from '../partition/leadership.ts';
import { ABORTED, MARK, type Mark, type Prepared } from '../partition/ledger.ts';
import type { Receipt } from '../partition/messages.ts';
import { type Part, RENEW_MS } from '../wire/transactions.ts';
import { recordLoad, takeUpLoad } from './loads/commit-load.ts';
import { Pacer } from './loads/pacer.ts';
import { record, type Recorder } from './record.ts';
import { resolveReferences } from './references.ts';
import { stagePart } from './stage-part.ts';
import type { Staged } from './staged.ts';
import { TransactionSizes } from './transaction-sizes.ts';

/** How long a part stays locked with no word from its client. */
const SILENCE_TICKS = (4 * RENEW_MS) / TICK_MS;
const OLDEST_TICKS = LIMITS.transactionMs / TICK_MS;
const REPEAT_TICKS = 3;
/** An abort is kept until no commit can still be on its way. */
const ABORT_MEMORY_TICKS = (2 * LIMITS.timeoutMs) / TICK_MS;

/** What these say is in a log that every backup has, so they hold in any term. They are repeated until they take. */
export type SettlementMessage = {
  readonly id: string;
  readonly primary: number;
  readonly other: number;
} & (
  | { readonly type: 'inquire'; readonly isOverdue: boolean }
  | { readonly type: 'learned' }
  | { readonly type: 'decided'; readonly stamp: number }
);

type Pins = (readonly [Held, slot: number])[];

/** Brings each prepared part to its end: spreads a primary's decisions, and asks about parts whose client is silent. */
export class Settlement {
  readonly pacer: Pacer;
  readonly sizes: TransactionSizes = new TransactionSizes();
  private readonly node: Recorder;
  private readonly view: MapView;
  private readonly post: Post<SettlementMessage>;
  /** The tick of each transaction's latest renewal, oldest first. */
  private readonly renewals: Map<string, number> = new Map();
  private readonly pins: Map<Prepared, Pins> = new Map();
  private ticks: number = 0;

  constructor(node: Recorder, view: MapView, post: Post<SettlementMessage>) {
    this.node = node;
    this.pacer = new Pacer(node.work);
    this.view = view;
    this.post = post;
  }

  /** Keeps the copies that the part's facts will refer to, so that this node is still their holder when it commits. */
  prepared(prepared: Prepared, { tables }: Staged): void {
    const copies: Pins = [];
    for (const { table, targets } of tables) {
      if (table.kind === 'dimension') continue;
      targets.forEach((slot, at) => {
        const { to } = table.references[at % table.references.length];
        if (slot !== 0 && to.kind === 'dimension') copies.push([this.node.replication.holder.copies[to.index], slot]);
      });
    }
    for (const [held, slot] of copies) held.pin(slot);
    if (copies.length > 0) this.pins.set(prepared, copies);
    prepared.epoch = this.view.map.epoch;
    this.sizes.add(prepared);
  }

  /** Applies a prepared part of a linked partition, and logs that with a mark that settles it. */
  commit(home: Home, prepared: Prepared, stamp: number, receipt: Receipt | null, mark: Mark): void {
    const { store, replication } = this.node;
    const { partition } = home.leadership;
    const loaded = prepared.part[4] && takeUpLoad(store, replication, prepared.part[4], stamp);
    const staged = stagePart(store, partition, prepared.part[0]);
    resolveReferences(store, replication.holder, partition, staged, undefined);
    this.release(home, prepared);
    if (loaded === undefined) record(this.node, home.leadership, stamp, staged, receipt, mark);
    else recordLoad(this.node, home.leadership, stamp, staged, loaded, receipt, mark);
    this.adjustHolds(home, staged, prepared.part);
  }

  /** Facts refer to a part's rows before their leaders could acquire them, and reads must still be sent there. */
  adjustHolds(home: Home, { tables }: Staged, [, , , referrers]: Part): void {
    const dimensions = tables.filter(({ table }) => table.kind === 'dimension');
    if (dimensions.length === 0) return;
    const hasFacts = tables.some(({ table, targets }) => table.kind === 'fact' && targets.length > 0);
    const partitions = hasFacts ? [...referrers, home.leadership.partition] : referrers;
    const leaders = new Set(partitions.map((partition) => this.view.map.partitions[partition].leader));
    for (const { table, slots, deletes } of dimensions) {
      home.forgetHolds(table.index, deletes);
      for (const leader of leaders)
        if (leader !== null) for (const slot of slots) home.holds.add(leader, table.index, slot);
    }
  }

  abort(home: Home, id: string, mark: Mark = [MARK.settle, id]): void {
    const prepared = home.leadership.replica.ledger.prepared.get(id);
    if (prepared !== undefined) this.release(home, prepared);
    if (prepared !== undefined || mark[0] === MARK.decide) this.log(home.leadership, mark);
  }

  /** Nobody can decide it until its primary has a leader again. */
  isStranded({ primary }: Prepared): boolean {
    return this.view.map.partitions[primary].leader === null;
  }

  renew(id: string): void {
    this.renewals.delete(id);
    this.renewals.set(id, this.ticks);
  }

  spread(leadership: Leadership, id: string, to?: number): void {
    const { stamp, unaware } = leadership.replica.ledger.decisions.get(id)!;
    leadership.afterCommit((committed) => {
      for (const other of to === undefined ? unaware : [to]) {
        if (committed) this.send(other, { type: 'decided', id, primary: leadership.partition, other, stamp });
      }
    });
  }

  handle(message: SettlementMessage, isPaced: boolean = false): void {
    const home = this.node.replication.homes[message.type === 'decided' ? message.other : message.primary];
    if (home?.leadership.isOpen !== true) return;
    const { leadership } = home;
    const { id, other } = message;
    const decision = leadership.replica.ledger.decisions.get(id);
    if (message.type === 'decided' && !isPaced && leadership.replica.ledger.load?.id === id)
      return this.pacer.add(() => this.handle(message, true), leadership.replica.ledger.load.part);
    if (message.type === 'decided') return this.learn(home, message);
    if (message.type === 'learned') return void decision?.unaware.delete(other);
    if (decision === undefined && this.renewals.has(id) && !message.isOverdue) return;
    if (decision === undefined) this.abort(home, id, [MARK.decide, id, ABORTED, []]);
    this.spread(leadership, id, other);
  }

  tick(leaderships: readonly Leadership[]): void {
    this.ticks++;
    for (const [id, tick] of this.renewals) {
      if (this.ticks - tick < SILENCE_TICKS) break;
      this.renewals.delete(id);
    }
    for (const leadership of leaderships) {
      const { prepared, decisions } = leadership.replica.ledger;
      if (prepared.size + decisions.size > 0 && leadership.isOpen) this.followUp(leadership);
    }
  }

  ended(leadership: Leadership): void {
    for (const prepared of leadership.replica.ledger.prepared.values()) {
      this.unpin(prepared);
      prepared.wake();
    }
  }

  private followUp(leadership: Leadership): void {
    const { partition, replica } = leadership;
    for (const prepared of replica.ledger.prepared.values()) {
      const { id, primary } = prepared;
      if (++prepared.ticks >= SILENCE_TICKS && prepared.ticks % REPEAT_TICKS === 0)
        this.send(primary, {
          type: 'inquire',
          id,
          primary,
          other: partition,
          isOverdue: prepared.ticks > OLDEST_TICKS,
        });
    }
    const done: string[] = [];
    for (const [id, decision] of replica.ledger.decisions) {
      decision.ticks++;
      if (decision.unaware.size > 0 && decision.ticks % REPEAT_TICKS === 0) this.spread(leadership, id);
      if (decision.stamp === ABORTED ? decision.ticks > ABORT_MEMORY_TICKS : decision.unaware.size === 0) done.push(id);
    }
    if (done.length > 0 && this.ticks % REPEAT_TICKS === partition % REPEAT_TICKS)
      this.log(leadership, [MARK.forget, done]);
  }

  private learn(home: Home, message: Extract<SettlementMessage, { type: 'decided' }>): void {
    const { id, primary, other, stamp } = message;
    const { leadership } = home;
    const { linker } = this.node.replication;
    if (stamp === ABORTED) return this.abort(home, id);
    const prepared = leadership.replica.ledger.prepared.get(id);
    if (prepared !== undefined) {
      if (!linker.isLinked(other, [])) return linker.hurry(other, () => this.handle(message));
      this.commit(home, prepared, stamp, null, [MARK.settle, id]);
    }
    leadership.afterCommit((committed) => {
      if (committed) this.send(primary, { type: 'learned', id, primary, other });
    });
  }

  /** The acquires that waited for the part are served once its mark is logged, and before any new lock. */
  private release(home: Home, prepared: Prepared): void {
    this.unpin(prepared);
    prepared.afterSettled(() => this.node.work.addUrgent(() => home.serveParked()));
  }

  private unpin(prepared: Prepared): void {
    for (const [held, slot] of this.pins.get(prepared) ?? []) held.unpin(slot);
    this.pins.delete(prepared);
    this.sizes.remove(prepared);
  }

  private log(leadership: Leadership, mark: Mark): void {
    record(this.node, leadership, this.node.stamps.next(), undefined, null, mark);
  }

  private send(partition: number, message: SettlementMessage): void {
    const { leader } = this.view.map.partitions[partition];
    if (leader !== null) this.post.send(leader, message);
  }
}
