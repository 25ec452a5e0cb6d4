import { GridError, messageOf } from '../../base/errors.ts';
import type { Amendment } from '../../wire/live.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { type Candidates, type Change, Listing, type ListOrder } from './listing.ts';
import type { Fed, Stream, Wanted } from './stream.ts';
import type { Streams } from './streams.ts';
import type { Subscription } from './subscription.ts';

/** Works out one query's rows from the streams of its steps. */
export interface Keeper {
  readonly order: ListOrder;
  /** Opens the streams that the others' contents call for. Returns whether all that it needs are loaded. */
  settle(): boolean;
  /** The rows that may have changed since it was last asked; with `all`, every row. */
  take(all: boolean): Candidates;
  /** Every row, from an ordinary read. */
  read(reads: Reads, budget: Budget): Promise<Candidates>;
}

export interface Opener {
  open(wanted: Wanted): Stream;
  amend(stream: Stream, amendments: readonly Amendment[]): void;
  /** Takes the stream's items out of its sink. */
  discard(stream: Stream): void;
}

export type KeeperMaker = (opener: Opener) => Keeper;

/** What a result needs of its hub. */
export interface Results {
  readonly link: Link;
  readonly streams: Streams;
  stir(result: Result): void;
  forget(result: Result): void;
}

/** One query with one set of values, and all the subscriptions to it. */
export class Result implements Fed, Opener {
  readonly shape: object;
  readonly name: string;
  /** It may not be shown at a lower stamp, at which it would lack something that the client has seen. */
  floor: number = 0;
  isShown: boolean = false;
  isRereading: boolean = false;
  /** Since it was last shown or reread. */
  behindTicks: number = 0;
  private readonly hub: Results;
  private readonly keeper: Keeper;
  private readonly listing: Listing;
  private readonly streams: Set<Stream> = new Set();
  private readonly subscriptions: Set<Subscription> = new Set();
  /** What is shown came from the streams, and none has broken off since. */
  private isStreaming: boolean = false;
  /** The listing was not last filled from the keeper. */
  private isApart: boolean = true;
  private showings: number = 0;
  private isClosed: boolean = false;

  constructor(hub: Results, shape: object, name: string, makeKeeper: KeeperMaker) {
    this.hub = hub;
    this.shape = shape;
    this.name = name;
    this.keeper = makeKeeper(this);
    this.listing = new Listing(this.keeper.order);
  }

  add(subscription: Subscription): void {
    this.subscriptions.add(subscription);
    this.floor = this.hub.link.stamp;
  }

  remove(subscription: Subscription): void {
    if (!this.subscriptions.delete(subscription) || this.subscriptions.size > 0) return;
    this.isClosed = true;
    for (const stream of this.streams) this.hub.streams.close(stream);
    this.hub.forget(this);
  }

  open(wanted: Wanted): Stream {
    const stream = this.hub.streams.open(wanted, this);
    this.streams.add(stream);
    return stream;
  }

  amend(stream: Stream, amendments: readonly Amendment[]): void {
    this.hub.streams.amend(stream, amendments);
  }

  discard(stream: Stream): void {
    this.streams.delete(stream);
    this.hub.streams.close(stream);
    stream.empty();
  }

  stirred(isBreak: boolean): void {
    if (isBreak) this.isStreaming = false;
    this.hub.stir(this);
  }

  fail(error: unknown): void {
    const failure = error instanceof GridError ? error : new GridError('INVALID_QUERY', messageOf(error));
    for (const subscription of this.subscriptions) subscription.fail(failure);
  }

  close(): void {
    for (const subscription of this.subscriptions) void subscription.close();
  }

  /** Takes the rows at the cut, if the streams are ready. Returns what then tells the listeners. */
  show(): (() => void) | undefined {
    try {
      if (!this.keeper.settle()) return undefined;
      const changes = this.listing.update(this.keeper.take(this.isApart), this.isApart);
      this.isApart = false;
      this.isStreaming = true;
      return this.handOut(changes, [...this.subscriptions]);
    } catch (error) {
      return () => this.fail(error);
    }
  }

  /** For a result that is behind. */
  tick(): void {
    const { link, streams } = this.hub;
    if (++this.behindTicks > 1) this.isStreaming = false;
    for (const subscription of this.subscriptions) {
      if (!this.isStreaming) subscription.fellBehind();
      subscription.checkDeadline(link.host.clock.monotonic(), streams.setback);
    }
  }

  /** Shows a snapshot, unless the streams get there first. It never rejects: the streams report what is wrong. */
  async reread(): Promise<void> {
    const { link } = this.hub;
    const [showings, subscriptions, budget] = [this.showings, [...this.subscriptions], link.budget(undefined)];
    this.isRereading = true;
    const rows = await link.moments
      .run(this.shape, budget, (reads) => this.keeper.read(reads, budget))
      .catch(() => undefined);
    this.isRereading = false;
    this.behindTicks = 0;
    if (rows === undefined || this.isClosed || this.showings !== showings) return;
    this.isApart = true;
    this.isStreaming = false;
    this.floor = link.stamp;
    this.hub.stir(this);
    this.handOut(this.listing.update(rows, true), subscriptions)();
  }

  /** Of the subscriptions that have had no rows yet, only those among `startable` get these. */
  private handOut(changes: readonly Change[] | undefined, startable: readonly Subscription[]): () => void {
    const { listing, isStreaming } = this;
    this.isShown = true;
    this.showings++;
    this.behindTicks = 0;
    const tellings: (() => void)[] = [];
    for (const subscription of this.subscriptions) {
      if (subscription.hasRows) tellings.push(subscription.take(listing.rows, changes, isStreaming));
    }
    for (const subscription of startable) {
      if (!subscription.hasRows) tellings.push(subscription.take(listing.rows, listing.additions(), isStreaming));
    }
    return () => {
      for (const tell of tellings) tell();
    };
  }
}
