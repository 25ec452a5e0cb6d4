import type { Clock } from '../base/host.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Leaderships } from '../partition/leaderships.ts';
import { deleteNeedsTransaction } from '../schema/cascades.ts';
import type { NumberColumn } from '../storage/number-column.ts';
import type { Segment } from '../storage/segment.ts';
import { MUTATE, OUTCOME } from '../wire/requests.ts';
import type { Responder } from './context.ts';
import type { InnerClient } from './inner-client.ts';
import type { Writes } from './writes.ts';

/** A large segment is searched less often, which bounds the share of time that expiry takes. */
const ROWS_SEARCHED_PER_TICK = 10_000;
const DELETES_PER_STEP = 500;
/** For a row that something still refers to. */
const RETRY_TICKS = 30;

interface Watch {
  /** `Rows.changes` at the last search, and the earliest expiry then still to come. */
  changes: number;
  nextExpiry: number;
  /** `Rows.moves` at that search. */
  readonly moves: number;
  notBeforeTick: number;
  isDeleting: boolean;
  retryAtTick: number;
}

/** Deletes rows whose `ttl` column has passed, by the leader's wall clock, as a client would delete them. */
export class Expiry {
  private readonly writes: Writes;
  private readonly leaderships: Leaderships;
  private readonly clock: Clock;
  private readonly client: InnerClient;
  private readonly watches: WeakMap<Segment, Watch> = new WeakMap();
  private ticks: number = 0;

  constructor(writes: Writes, leaderships: Leaderships, clock: Clock, client: InnerClient) {
    this.client = client;
    this.writes = writes;
    this.leaderships = leaderships;
    this.clock = clock;
  }

  tick(): void {
    this.ticks++;
    for (const { table, segments } of this.writes.store.tables) {
      if (table.ttlColumn === undefined) continue;
      const now = this.clock.now() * 1000;
      for (const leadership of this.leaderships.all) {
        const segment = segments[leadership.partition];
        if (segment !== undefined && this.isDue(segment, now))
          this.writes.work.add(() => this.search(leadership, segment, now));
      }
    }
  }

  private isDue(segment: Segment, now: number): boolean {
    const watch = this.watches.get(segment);
    if (watch === undefined) return true;
    if (watch.isDeleting || this.ticks < watch.notBeforeTick) return false;
    return watch.changes !== segment.changes || watch.nextExpiry <= now || watch.retryAtTick <= this.ticks;
  }

  private search(leadership: Leadership, segment: Segment, now: number): void {
    const { ttlColumn } = segment.table;
    // A migration may have dropped it since the tick.
    if (ttlColumn === undefined) return;
    const { values, nulls } = segment.columns[ttlColumn] as NumberColumn;
    const live = segment.live.values;
    const expired: number[] = [];
    let nextExpiry = Infinity;
    for (let slot = 1; slot < segment.end; slot++) {
      if (live[slot] === 0 || nulls?.[slot] === 1) continue;
      if (values[slot] <= now) expired.push(slot, segment.stamps.values[slot]);
      else nextExpiry = Math.min(nextExpiry, Number(values[slot]));
    }
    const notBeforeTick = this.ticks + segment.size / ROWS_SEARCHED_PER_TICK;
    const watch: Watch = {
      changes: segment.changes,
      moves: segment.moves,
      nextExpiry,
      notBeforeTick,
      isDeleting: true,
      retryAtTick: Infinity,
    };
    this.watches.set(segment, watch);
    this.deleteSome(leadership, segment, watch, expired);
  }

  /** `expired` holds slots and stamps in turn. The stamp spares a row that has been refreshed meanwhile. */
  private deleteSome(leadership: Leadership, segment: Segment, watch: Watch, expired: number[]): void {
    const { table } = segment;
    const { work } = this.writes;
    // A dimension's deletes take turns with its clients' writes, so only one at a time joins that queue.
    const mayGoOn = leadership.isOpen && watch.moves === segment.moves && table.ttlColumn !== undefined;
    const batch = mayGoOn ? expired.splice(table.kind === 'fact' ? -2 * DELETES_PER_STEP : -2) : [];
    let open = 1;
    const ended = (): void => {
      if (--open > 0) return;
      if (batch.length > 0) return work.addAfterIo(() => this.deleteSome(leadership, segment, watch, expired));
      watch.isDeleting = false;
      if (expired.length > 0) watch.retryAtTick = this.ticks;
    };
    const failed = (): void => {
      watch.retryAtTick = this.ticks + RETRY_TICKS;
      ended();
    };
    const responder: Responder = {
      awaits: () => true,
      reply: (_, outcome) => (outcome === OUTCOME.ok ? ended() : failed()),
    };
    const needsTransaction = batch.length > 0 && deleteNeedsTransaction(table);
    for (let at = 0; at < batch.length; at += 2) {
      const [slot, stamp] = [batch[at], batch[at + 1]];
      if (segment.live.values[slot] === 0 || segment.stamps.values[slot] !== stamp) continue;
      const key = segment.readColumns(slot, table.key);
      open++;
      if (needsTransaction) {
        this.client.deleteUnchanged(table, key, stamp).then(ended, failed);
        continue;
      }
      const mutation = [MUTATE.delete, table.index, { key, stamp }] as const;
      const anonymous = { client: null, writeNumber: 0, floor: 0, idempotencyKey: null };
      this.writes.submit(leadership.partition, { responder, id: 0, table, mutation, filter: undefined, ...anonymous });
    }
    ended();
  }
}
