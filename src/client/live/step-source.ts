import type { Param } from '../../plan/plan.ts';
import type { SemiJoinStep, Step } from '../../plan/step.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cells } from '../../schema/cell.ts';
import type { Item } from '../../wire/live.ts';
import type { Opener } from './result.ts';
import type { Sink, Stream } from './stream.ts';

/** The streams of one step, and those of the semi-joins that give it parameters. */
export class StepSource<Kept> {
  streams: Stream[] = [];
  private readonly opener: Opener;
  private readonly step: Step;
  private readonly bound: Param[];
  private readonly sink: Sink<Kept>;
  private readonly semiJoins: readonly SemiJoinKeys[];

  constructor(opener: Opener, step: Step, bound: Param[], sink: Sink<Kept>) {
    this.opener = opener;
    this.step = step;
    this.bound = bound;
    this.sink = sink;
    this.semiJoins = step.semiJoins.map((join) => new SemiJoinKeys(opener, join, bound));
  }

  get isLoaded(): boolean {
    for (const stream of this.streams) if (!stream.isLoaded) return false;
    return true;
  }

  /** For a step that has one stream. */
  settle(): boolean {
    if (!this.settleParams()) return false;
    if (this.streams.length === 0) this.open();
    return this.isLoaded;
  }

  /**
   * Drops the streams if the semi-joins' keys have changed. Returns false while there is something to wait for; a
   * stream that is loading is left to finish, so that keys which keep changing cost one load at a time.
   */
  settleParams(): boolean {
    if (this.semiJoins.length === 0) return true;
    if (this.semiJoins.map((keys) => keys.source.settle()).includes(false) || !this.isLoaded) return false;
    if (this.semiJoins.map((keys) => keys.bindIfChanged()).includes(true)) this.discard();
    return true;
  }

  /** Opens a further stream, with the parameters as they are bound now. */
  open(): void {
    this.streams.push(this.opener.open(this.step, this.bound, this.sink));
  }

  discard(): void {
    for (const stream of this.streams.splice(0)) this.opener.discard(stream);
  }
}

interface Referred {
  readonly id: unknown;
  readonly key: Cells;
  /** The nodes that have rows which refer to it. */
  count: number;
  isBound: boolean;
}

/** The keys that a semi-join's rows refer to. */
class SemiJoinKeys implements Sink<Referred> {
  readonly source: StepSource<Referred>;
  private readonly slot: number;
  private readonly bound: Param[];
  private readonly referred: Map<unknown, Referred> = new Map();
  private readonly changed: Set<Referred> = new Set();

  constructor(opener: Opener, { slot, step }: SemiJoinStep, bound: Param[]) {
    this.source = new StepSource(opener, step, bound, this);
    this.slot = slot;
    this.bound = bound;
    bound[slot] = [];
  }

  add(item: Item): Referred {
    const key = item.slice(1);
    const id = tupleKey(key, 0, key.length);
    const referred = this.referred.get(id) ?? { id, key, count: 0, isBound: false };
    this.referred.set(id, referred);
    this.changed.add(referred);
    referred.count++;
    return referred;
  }

  remove(referred: Referred): void {
    referred.count--;
    this.changed.add(referred);
  }

  bindIfChanged(): boolean {
    let isChanged = false;
    for (const referred of this.changed) {
      const isWanted = referred.count > 0 && !referred.key.includes(null);
      isChanged ||= referred.isBound !== isWanted;
      referred.isBound = isWanted;
      if (referred.count === 0) this.referred.delete(referred.id);
    }
    this.changed.clear();
    if (isChanged)
      this.bound[this.slot] = [...this.referred.values()].flatMap(({ key, isBound }) => (isBound ? key : []));
    return isChanged;
  }
}
