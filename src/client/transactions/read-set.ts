import { GridError } from '../../base/errors.ts';
import { mapParallel } from '../../base/parallel.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Unchanged } from '../../wire/transactions.ts';
import type { Budget } from '../cluster-link.ts';
import { type Backoff, backoffMs } from '../link/backoff.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { Footprint, Moment } from '../reads/moment.ts';
import { backOff } from '../reads/pins.ts';
import { partitionsOfKeys, rawRows } from '../reads/raw-rows.ts';
import { partitionOfEntry } from '../reads/locating.ts';
import type { Guard } from './guard.ts';
import { type AnsweredQuery, isSameAnswer, type Query } from './queries.ts';
import type { RowCache } from './row-cache.ts';
import { Slot, UNREAD } from './slot.ts';

const QUERIES_AT_ONCE = 64;
const BEHIND_PREPARED: Backoff = { firstMs: 1, longestMs: 32 };

/**
 * All that one attempt reads, kept to one moment. That moment is loose for as long as the answers fit together. When
 * they stop, it pins a later one and goes on there, provided that every earlier answer is still true.
 */
export class ReadSet {
  /** Set once what was read is out of date. The attempt cannot commit, whatever its callback does with the error. */
  conflict: GridError | undefined = undefined;
  /** An answer has not fitted the moment. */
  hasTorn: boolean = false;
  private readonly link: Link;
  private readonly guard: Guard;
  private readonly cache: RowCache;
  private readonly budget: Budget;
  private readonly queries: AnsweredQuery[] = [];
  private footprint: Footprint | undefined = undefined;
  /** Undefined until the first read, if that is to pin one. */
  private moment: Moment | undefined;
  private moving: Promise<void> | undefined = undefined;
  private isReleased: boolean = false;

  constructor(link: Link, guard: Guard, cache: RowCache, budget: Budget, startsPinned: boolean) {
    this.link = link;
    this.guard = guard;
    this.cache = cache;
    this.budget = budget;
    this.moment = startsPinned ? undefined : link.moments.loose();
  }

  /** The partitions that its queries have read. Rows that were read by bare key do not count. */
  get queried(): ReadonlySet<number> | undefined {
    return this.queries.length > 0 ? this.footprint!.partitions : undefined;
  }

  /** What a node can test in place of repeating the queries, if they all stayed in its partition. */
  unchangedIn(partition: number): Unchanged | undefined {
    const { partitions, tables } = this.footprint!;
    if (partitions.size > 1 || !partitions.has(partition) || this.moving !== undefined) return undefined;
    const isFact = (table: number): boolean => this.link.tables[table].kind === 'fact';
    // Only a stored fact makes its node keep a copy, by which a change to a dimension would be noticed.
    const isAnchored = this.queries.every(({ query }) => query.version === 0 && isFact(query.statement.plan.table));
    if (!isAnchored && ![...tables].every(isFact)) return undefined;
    return [[...tables], this.moment!.until, this.moment!.generation];
  }

  /** Gives the cache a slot for each key. Undefined if it has them all. */
  load(table: TableModel, keys: readonly Cells[], budget: Budget): Promise<unknown> | undefined {
    const missing = keys.filter((key) => this.cache.find(table, key) === undefined);
    if (missing.length === 0) return undefined;
    if (table.locator !== undefined) return this.loadLocated(table, table.locator, missing, budget);
    return this.fetch(table, partitionsOfKeys(this.link, table, missing), missing, budget);
  }

  ask<Result>(query: Query<Result>, budget: Budget): Promise<Result> {
    const overlay = this.cache.overlay(query.version, query.partitions);
    const footprint = (this.footprint ??= new Footprint());
    return this.request(
      (moment) => query.ask(moment.seeing({ overlay, footprint }), budget),
      (result) => {
        if (query.partitions?.length === 0) return;
        const bytes = query.bytesOf(result);
        for (const { length } of bytes) this.cache.charge(length);
        this.queries.push({ query, bytes });
      },
    );
  }

  renew(): void {
    this.moment?.renew();
  }

  /** Throws CONFLICT unless all that was read is still true. */
  async confirm(): Promise<void> {
    await (this.moving ??= this.moveOn());
  }

  /**
   * For a transaction that is prepared everywhere: a new stamp at which every query still has its answer. A node will
   * not make it wait for another prepared one, which may be waiting for it; but it may try `tries` times.
   */
  async validate(id: string, tries: number): Promise<number> {
    const { link, budget } = this;
    const moment = await link.moments.pin(budget);
    try {
      for (let tried = 1; ; tried++) {
        try {
          if (await this.queriesHold(moment, id)) return moment.until;
          break;
        } catch (error) {
          if (!hasCode(error, 'CONFLICT') || tried === tries) throw error;
        }
        await link.pause(backoffMs(BEHIND_PREPARED, tried, link.host.random), budget, NOT_APPLIED);
      }
    } finally {
      moment.release();
    }
    throw outOfDate();
  }

  release(): void {
    this.isReleased = true;
    this.moment?.release();
  }

  private async loadLocated(table: TableModel, locator: TableModel, keys: Cells[], budget: Budget): Promise<void> {
    const { cache } = this;
    await this.load(locator, keys, budget);
    const [partitions, present]: [number[], Cells[]] = [[], []];
    for (const key of keys) {
      const { stored, partition } = cache.find(locator, key)!;
      if (stored === undefined) {
        cache.add(new Slot(table, key, partition, undefined, UNREAD));
        continue;
      }
      partitions.push(partitionOfEntry(this.link, locator, stored));
      present.push(key);
    }
    if (present.length > 0) await this.fetch(table, partitions, present, budget);
  }

  private fetch(table: TableModel, partitions: number[], keys: readonly Cells[], budget: Budget): Promise<unknown> {
    return this.request(
      (moment) => rawRows(moment.reads, table, partitions, keys, budget),
      (rows) => {
        rows.forEach((row, at) =>
          this.cache.add(new Slot(table, keys[at], partitions[at], row?.cells, row?.stamp ?? 0)),
        );
      },
    );
  }

  /** `note` runs in the task that accepts the result, so that a move to another moment cannot overlook it. */
  private request<T>(ask: (moment: Moment) => Promise<T>, note: (result: T) => void, tears: number = 0): Promise<T> {
    if (this.conflict !== undefined || this.isReleased) return Promise.reject(this.conflict ?? endedError());
    const { moment } = this;
    if (moment === undefined || this.moving !== undefined)
      return this.confirm().then(() => this.request(ask, note, tears));
    return this.guard.outside(ask, moment).then(
      (result) => {
        if (moment !== this.moment || this.moving !== undefined) return this.request(ask, note, tears);
        note(result);
        return result;
      },
      (error: unknown) => this.mend(moment, error, tears).then(() => this.request(ask, note, tears + 1)),
    );
  }

  private async mend(moment: Moment, error: unknown, earlierTears: number): Promise<void> {
    if (!hasCode(error, 'CONFLICT')) throw error;
    this.hasTorn = true;
    if (earlierTears > 0)
      await this.guard.outside((link) => backOff(link, earlierTears, this.budget, error.message), this.link);
    if (moment === this.moment && !this.isReleased) await this.confirm();
  }

  private moveOn(): Promise<void> {
    return this.guard.outside(() => this.repin(), undefined).finally(() => (this.moving = undefined));
  }

  private async repin(): Promise<void> {
    let moment: Moment | undefined = await this.link.moments.pin(this.budget);
    try {
      const holding = await Promise.all([this.rowsHold(moment), this.queriesHold(moment, undefined)]);
      if (holding.includes(false)) throw outOfDate();
      if (!this.isReleased) [this.moment, moment] = [moment, this.moment];
    } catch (error) {
      if (hasCode(error, 'CONFLICT')) this.conflict = error;
      throw error;
    } finally {
      moment?.release();
    }
  }

  private async rowsHold(moment: Moment): Promise<boolean> {
    const tables = Array.from(this.cache.tables, async ([table, { all }]) => {
      const slots = all.filter(({ stamp }) => stamp !== UNREAD);
      const [partitions, keys] = [slots.map(({ partition }) => partition), slots.map(({ key }) => key)];
      const rows = await rawRows(moment.reads, table, partitions, keys, this.budget);
      return slots.every(({ stamp }, at) => stamp === (rows[at]?.stamp ?? 0));
    });
    return !(await Promise.all(tables)).includes(false);
  }

  private async queriesHold(moment: Moment, validating: string | undefined): Promise<boolean> {
    const earlier = this.moment;
    let holds = true;
    await mapParallel(this.queries.slice(), QUERIES_AT_ONCE, async (answered) => {
      if (!holds) return;
      const { query } = answered;
      const overlay = this.cache.overlay(query.version, query.partitions);
      const again = new Moment(this.link, moment.when);
      moment.renew();
      let result: unknown;
      try {
        result = await query.ask(again.seeing({ overlay, ...(validating && { validating }) }), this.budget);
      } catch (error) {
        // It had an answer, so rows that overflow or divide by zero have come since.
        if (!hasCode(error, 'INVALID_QUERY') && !hasCode(error, 'LIMIT_EXCEEDED')) throw error;
        return void (holds = false);
      }
      // Floats add up differently in another order, so an answer that nothing can have changed is not compared.
      const isUntouched = again.generation === earlier!.generation && again.lastChange <= earlier!.until;
      if (!isUntouched && !isSameAnswer(answered, result)) holds = false;
    });
    return holds;
  }
}

export const NOT_APPLIED = 'the transaction was not applied';

export function outOfDate(): GridError {
  return new GridError('CONFLICT', `${NOT_APPLIED}: what it had read was changed by another write`);
}

export function endedError(): GridError {
  return new GridError(
    'INVALID_QUERY',
    'the transaction has ended; use tx only inside its callback, and await each call',
  );
}
