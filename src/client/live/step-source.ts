import type { Params } from '../../plan/plan.ts';
import type { Step } from '../../plan/step.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { Amendment, Item } from '../../wire/live.ts';
import type { Opener } from './result.ts';
import type { Sink, Stream } from './stream.ts';

/** The streams of one step, and those of the semi-joins that give it lists of keys. */
export class StepSource<Kept> {
  private readonly opener: Opener;
  private readonly step: Step;
  private readonly bound: Params;
  private readonly sink: Sink<Kept>;
  private readonly semiJoins: readonly SemiJoinKeys[];
  private readonly streams: Set<Stream> = new Set();

  constructor(opener: Opener, step: Step, bound: Params, sink: Sink<Kept>) {
    this.opener = opener;
    this.step = step;
    this.bound = bound;
    this.sink = sink;
    this.semiJoins = step.semiJoins.map(
      (join) => new SemiJoinKeys(opener, join.step, bound, step.slots.indexOf(join.slot)),
    );
  }

  get isLoaded(): boolean {
    for (const stream of this.streams) if (!stream.isLoaded) return false;
    return true;
  }

  /** For a step that has one stream. */
  settle(): boolean {
    if (!this.settleKeys()) return false;
    if (this.streams.size === 0) this.open(this.bound);
    return this.isLoaded;
  }

  /** Amends the streams if the semi-joins' keys have changed. Returns false while it is too soon to tell. */
  settleKeys(): boolean {
    if (this.semiJoins.length === 0) return true;
    if (this.semiJoins.map(({ source }) => source.settle()).includes(false) || !this.isLoaded) return false;
    const amendments = this.semiJoins
      .map((keys) => keys.take())
      .filter(([, added, removed]) => added.length + removed.length > 0);
    if (amendments.length > 0) for (const stream of this.streams) this.opener.amend(stream, amendments);
    return true;
  }

  open(bound: Params): Stream {
    const keyLists = new Map(this.semiJoins.map((keys) => [keys.param, () => keys.listed()]));
    const stream = this.opener.open({ step: this.step, bound, keyLists, sink: this.sink });
    this.streams.add(stream);
    return stream;
  }

  discard(stream: Stream): void {
    this.streams.delete(stream);
    this.opener.discard(stream);
  }
}

interface Referred {
  readonly id: unknown;
  readonly key: Cells;
  /** The nodes that have rows which refer to it. */
  count: number;
  isListed: boolean;
}

/** The keys that a semi-join's rows refer to. */
class SemiJoinKeys implements Sink<Referred> {
  readonly source: StepSource<Referred>;
  /** Of the step that takes the keys. */
  readonly param: number;
  private readonly referred: Map<unknown, Referred> = new Map();
  private readonly changed: Set<Referred> = new Set();

  constructor(opener: Opener, step: Step, bound: Params, param: number) {
    this.source = new StepSource(opener, step, bound, this);
    this.param = param;
  }

  add(item: Item): Referred {
    const key = item.slice(1);
    const id = tupleKey(key, 0, key.length);
    const referred = this.referred.get(id) ?? { id, key, count: 0, isListed: false };
    this.referred.set(id, referred);
    this.changed.add(referred);
    referred.count++;
    return referred;
  }

  remove(referred: Referred): void {
    referred.count--;
    this.changed.add(referred);
  }

  /** As of the last `take`. */
  listed(): Cells {
    return [...this.referred.values()].flatMap(({ key, isListed }) => (isListed ? key : []));
  }

  take(): Amendment {
    const [added, removed]: Cell[][] = [[], []];
    for (const referred of this.changed) {
      const isWanted = referred.count > 0 && !referred.key.includes(null);
      if (isWanted !== referred.isListed) (isWanted ? added : removed).push(...referred.key);
      referred.isListed = isWanted;
      if (referred.count === 0) this.referred.delete(referred.id);
    }
    this.changed.clear();
    return [this.param, added, removed];
  }
}
