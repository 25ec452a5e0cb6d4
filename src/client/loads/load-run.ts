import { GridError } from '../../base/errors.ts';
import { mapParallel } from '../../base/parallel.ts';
import { sum } from '../../base/sum.ts';
import { layoutVersion } from '../../schema/layout.ts';
import {
  LOAD,
  type LoadOrder,
  type LoadStep,
  type Piece,
  PIECE_BYTES,
  PRIMARY,
  type SegmentRef,
  type Staging,
} from '../../wire/loads.ts';
import type { Failure } from '../../wire/requests.ts';
import { TRANSACT, type TransactionStep } from '../../wire/transactions.ts';
import type { CallOptions } from '../cluster-link.ts';
import { type Backoff, backoffMs } from '../link/backoff.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { keepRenewing, NOTICE_TIMEOUT_MS, notify } from '../transactions/notices.ts';

/** Partitions at a time. It bounds this side's memory, and how much waits at a node ahead of other calls. */
const WIDTH = 16;
const ATTEMPTS = 8;
const RETRY: Backoff = { firstMs: 20, longestMs: 1000 };
const ID_BYTES = 12;

export interface LoadPlan<Segment extends SegmentRef> {
  readonly segments: readonly Segment[];
  /** Called only for what a node cannot get itself. `obstacle` says why not, if it tried. */
  read(segment: Segment, obstacle: Failure | null): Promise<Uint8Array>;
  orderFor(partition: number): Omit<LoadOrder, 'segments'>;
  /** Called before each attempt. It throws unless the segments fit the schema in the link's map. */
  checkFit?(): Promise<void>;
  /** Called after a lost race. It throws if another attempt would be pointless. */
  beforeRetry?(): Promise<void>;
}

export interface Loaded {
  /** Stored, replaced or deleted, unique entries included. */
  readonly changedRows: number;
  /** What this client sent, and what nodes took from their own bucket. */
  readonly sentSegments: number;
  readonly sentBytes: number;
  readonly fetchedBytes: number;
}

type Ready = Extract<Staging, { wanted: null }>;

/** Replaces tables in every partition at one stamp, or in none. `timeoutMs` bounds each step. */
export class LoadRun<Segment extends SegmentRef> {
  private readonly link: Link;
  private readonly plan: LoadPlan<Segment>;
  private readonly options: CallOptions;
  private readonly id: string;
  /** Of the schema that the segments were last found to fit. */
  private version: number = 0;
  private readonly partitions: readonly number[];
  private readonly shares: Segment[][];
  private sentSegments: number = 0;
  private sentBytes: number = 0;

  constructor(link: Link, plan: LoadPlan<Segment>, options: CallOptions) {
    this.link = link;
    this.plan = plan;
    this.options = options;
    this.id = Array.from(link.host.random.bytes(ID_BYTES), (byte) => byte.toString(16).padStart(2, '0')).join('');
    this.partitions = [...link.map.partitions.keys()];
    this.shares = this.partitions.map(() => []);
    for (const segment of plan.segments) this.shares[segment.partition].push(segment);
  }

  async run(): Promise<Loaded> {
    for (let attempt = 1; ; attempt++) {
      // Its id sorts before any other transaction's, so it may wait for their locks.
      const transaction = `!${this.id}-${attempt}`;
      try {
        await this.plan.checkFit?.();
        this.version = layoutVersion(this.link.map.schema);
        const stagings = await mapParallel(this.partitions, WIDTH, (partition) => this.stage(partition));
        await this.transact(transaction, stagings);
        await this.tellAll((partition) => this.ask(partition, [LOAD.finish, this.id, transaction]));
        const total = (figure: 'changedRows' | 'fetchedBytes'): number => sum(stagings.map((each) => each[figure]));
        const { sentSegments, sentBytes } = this;
        return { changedRows: total('changedRows'), sentSegments, sentBytes, fetchedBytes: total('fetchedBytes') };
      } catch (error) {
        await this.pauseAfter(error, attempt).catch(async (final: unknown) => {
          const budget = this.link.budget({ timeoutMs: NOTICE_TIMEOUT_MS });
          await this.tellAll((partition) => this.link.load(partition, [LOAD.finish, this.id, null], budget));
          throw final;
        });
      }
    }
  }

  private async pauseAfter(error: unknown, attempt: number): Promise<void> {
    if (!hasCode(error, 'CONFLICT') || attempt === ATTEMPTS) throw error;
    const budget = { deadline: Infinity, signal: this.options.signal };
    await this.link.pause(backoffMs(RETRY, attempt, this.link.host.random), budget, 'nothing was loaded');
    await this.plan.beforeRetry?.();
  }

  /** The leader says what it lacks, so a new one, after a failover or a move, is simply sent everything again. */
  private async stage(partition: number): Promise<Ready> {
    const segments = this.shares[partition];
    const order = { ...this.plan.orderFor(partition), segments, version: this.version };
    const read = new Map<number, Uint8Array>();
    for (let pieces: Piece[] = []; ;) {
      const staging = await this.ask<Staging>(partition, [LOAD.stage, this.id, order, pieces]);
      if (staging.wanted === null) return staging;
      pieces = [];
      let room = PIECE_BYTES;
      for (const [position, offset, obstacle] of staging.wanted) {
        if (room === 0) break;
        if (!read.has(position)) read.set(position, await this.read(segments[position], obstacle));
        const piece = read.get(position)!.subarray(offset, offset + room);
        pieces.push([position, offset, piece]);
        room -= piece.length;
        this.sentBytes += piece.length;
      }
    }
  }

  private async read(segment: Segment, obstacle: Failure | null): Promise<Uint8Array> {
    const bytes = await this.plan.read(segment, obstacle);
    this.sentSegments++;
    if (bytes.length === segment.bytes) return bytes;
    const place = `${segment.table} in partition ${segment.partition}`;
    throw new GridError('DATA_DAMAGED', `the segment of ${place} has not the size that its manifest states`);
  }

  private async transact(id: string, stagings: readonly Ready[]): Promise<void> {
    const others = this.partitions.filter((partition) => partition !== PRIMARY);
    const asked: number[] = [];
    const prepare = (partition: number): Promise<number> => {
      asked.push(partition);
      return this.ask(partition, [LOAD.prepare, this.id, id]);
    };
    const stopRenewing = keepRenewing(this.link, PRIMARY, id);
    let isDeciding = false;
    try {
      // The primary goes first, so that of two loads only one ever holds a lock.
      const stamps = [await prepare(PRIMARY), ...(await mapParallel(others, WIDTH, prepare))];
      const deleting = this.partitions.filter((partition) => stagings[partition].needsClearing);
      const cleared = await mapParallel(deleting, WIDTH, (partition) => this.step(partition, [TRANSACT.clear, id]));
      const stamp = [...stamps, ...cleared].reduce((most, each) => Math.max(most, each));
      isDeciding = true;
      await this.step(PRIMARY, [TRANSACT.commit, id, others, stamp, null, null, null]);
    } catch (error) {
      stopRenewing();
      if (isDeciding && hasCode(error, 'OUTCOME_UNKNOWN')) throw error;
      await Promise.all(asked.map((partition) => notify(this.link, partition, [TRANSACT.abort, id])));
      throw hasCode(error, 'OUTCOME_UNKNOWN')
        ? new GridError('UNAVAILABLE', 'a node did not answer in time', { cause: error })
        : error;
    } finally {
      stopRenewing();
    }
  }

  private async tellAll(tell: (partition: number) => Promise<unknown>): Promise<void> {
    await Promise.allSettled(this.partitions.map(tell));
  }

  private ask<Answer>(partition: number, step: LoadStep): Promise<Answer> {
    return this.link.load(partition, step, this.link.budget(this.options));
  }

  private step(partition: number, step: TransactionStep): Promise<number> {
    return this.link.write<number>(partition, step, this.link.budget(this.options));
  }
}
