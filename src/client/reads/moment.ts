import { GridError } from '../../base/errors.ts';
import type { Cells } from '../../schema/cell.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { Head, type Interval, type When } from '../../wire/moments.ts';
import type { Holders } from '../../wire/requests.ts';
import type { TableChange } from '../../wire/transactions.ts';
import type {
  AnswerReader,
  Budget,
  CallOptions,
  ClusterLink,
  KeysRead,
  PartitionsRead,
  Reads,
  Statement,
} from '../cluster-link.ts';
import { hasCode } from '../link/call-error.ts';
import type { PinShare } from './pins.ts';

/** What some reads have depended on. The tables are known once an answer has come. */
export class Footprint {
  readonly partitions: Set<number> = new Set();
  readonly tables: Set<number> = new Set();
}

export interface Seeing {
  /** Writes to show as if they had been made. It must not change while a read is open. */
  readonly overlay?: readonly TableChange[];
  /** The id of a prepared transaction that is repeating its reads, in a pinned moment. */
  readonly validating?: string;
  readonly footprint?: Footprint;
}

/** Learns the stamp that the latest answer to a client's reads was of. */
export interface Witness {
  lastStamp: number;
}

const LOOSE: When = {};
const PLAINLY: Seeing = {};
const tablesRead = new WeakMap<Statement, readonly number[]>();

/**
 * One state of the cluster, for any number of reads. A loose moment costs nothing, and lasts while some stamp fits all
 * its answers. A pinned one lasts until it is released, a leader changes, or it passes the limits on age and size.
 * A read that does not fit fails with CONFLICT and sets `isBroken`: no caller sees its answer.
 */
export class Moment {
  readonly link: ClusterLink;
  readonly when: When;
  readonly reads: Reads;
  /** Every answer so far is true of each stamp from `since` to `until`. */
  since: number;
  until: number;
  /** 0 until a loose moment has had an answer. */
  generation: number;
  /** The stamp of the latest change that any answer has met. */
  lastChange: number = 0;
  isBroken: boolean = false;
  private pin: PinShare | undefined;
  private readonly witness: Witness | undefined;

  /** Loose, with neither `at` nor `pin`. `Moments` makes the other kinds. */
  constructor(link: ClusterLink, at: When = LOOSE, pin?: PinShare, witness?: Witness) {
    const stamp = at.pinned?.[0] ?? at.asOf;
    this.link = link;
    this.witness = witness;
    this.when = at;
    this.since = stamp ?? 0;
    this.until = stamp ?? Infinity;
    this.generation = at.pinned?.[1] ?? 0;
    this.pin = pin;
    this.reads = new MomentReads(this, PLAINLY);
  }

  get isLoose(): boolean {
    return this.when === LOOSE;
  }

  seeing(options: Seeing): Reads {
    return new MomentReads(this, options);
  }

  /** Keeps a pin from lapsing. Each read does so too, and it seldom sends anything. */
  renew(): void {
    this.pin?.renew();
  }

  release(): void {
    this.pin?.release();
    this.pin = undefined;
  }

  fits({ since, until, generation }: Interval): boolean {
    const isComparable = this.generation === 0 || this.generation === generation;
    return isComparable && Math.max(since, this.since) <= Math.min(until, this.until);
  }

  /** Throws if the answer is of another moment. */
  include(interval: Interval): void {
    this.lastChange = Math.max(this.lastChange, interval.since);
    if (this.isLoose) {
      if (!this.fits(interval)) throw new GridError('CONFLICT', 'rows changed between the parts of a read');
      this.since = Math.max(this.since, interval.since);
      this.until = Math.min(this.until, interval.until);
      this.generation = interval.generation;
    }
    if (this.witness !== undefined) this.witness.lastStamp = this.until;
  }
}

class MomentReads implements Reads {
  private readonly moment: Moment;
  private readonly link: ClusterLink;
  private readonly seeing: Seeing;

  constructor(moment: Moment, seeing: Seeing) {
    this.moment = moment;
    this.link = moment.link;
    this.seeing = seeing;
  }

  get map(): ClusterMap {
    return this.link.map;
  }

  get latestEpoch(): number {
    return this.link.latestEpoch;
  }

  get isHistoric(): boolean {
    return this.moment.when.asOf !== undefined;
  }

  budget(options: CallOptions | undefined): Budget {
    return this.link.budget(options);
  }

  renew(): void {
    this.moment.renew();
  }

  getMany<T>(...[statement, partitions, keys, params, read, budget]: KeysRead<T>): Promise<T[]> {
    const when = this.begin(statement, partitions);
    return this.link
      .getMany(statement, partitions, keys, params, this.checking(statement, read), budget, when)
      .catch(this.failed);
  }

  read<T>(...[statement, partitions, params, read, budget]: PartitionsRead<T>): Promise<T[]> {
    // Nodes judge retention, so one is asked even when the filter can match no row.
    const asked = this.isHistoric && partitions?.length === 0 ? [0] : partitions;
    const when = this.begin(statement, asked);
    return this.link.read(statement, asked, params, this.checking(statement, read), budget, when).catch(this.failed);
  }

  /** Holds tell where stored facts are now, and nothing of the past or of rows that are yet to be written. */
  async holders(table: number, keys: readonly Cells[], budget: Budget): Promise<Holders> {
    const unknown = { epoch: this.map.epoch, nodes: null };
    if (this.isHistoric || this.seeing !== PLAINLY) return unknown;
    const holders = await this.link.holders(table, keys, budget);
    if (holders.nodes === null || !this.moment.fits(holders)) return unknown;
    this.moment.include(holders);
    return holders;
  }

  private begin(statement: Statement, partitions: readonly number[] | null): When {
    const { moment, seeing } = this;
    moment.renew();
    if (seeing === PLAINLY) return moment.when;
    const { overlay = [], validating, footprint } = seeing;
    if (footprint)
      for (const partition of partitions ?? this.map.partitions.keys()) footprint.partitions.add(partition);
    const tables = tablesRead.get(statement);
    const relevant = overlay.filter(([table]) => tables?.includes(table) ?? true);
    return { ...moment.when, ...(relevant.length > 0 && { overlay: relevant }), ...(validating && { validating }) };
  }

  private checking<T>(statement: Statement, read: AnswerReader<T>): AnswerReader<T> {
    return (frame, start, end) => {
      const head = new Head(frame, start);
      this.moment.include(head);
      if (this.seeing !== PLAINLY) {
        tablesRead.set(statement, head.tables);
        for (const table of head.tables) this.seeing.footprint?.tables.add(table);
      }
      return read(frame, head.end, end);
    };
  }

  private readonly failed = (error: unknown): never => {
    if (hasCode(error, 'CONFLICT')) this.moment.isBroken = true;
    throw error;
  };
}
