import type { GridError } from '../../base/errors.ts';
import type { Params, Plan } from '../../plan/plan.ts';
import { paramsOf, type Step } from '../../plan/step.ts';
import type { Cells } from '../../schema/cell.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { Batch, Item } from '../../wire/live.ts';
import { pinnedPartitions } from '../reads/routing.ts';

/** Keeps what it makes of a stream's items. */
export interface Sink<Kept = unknown> {
  add(item: Item): Kept;
  remove(kept: Kept): void;
}

/** The result that a stream feeds. */
export interface Fed {
  /** `isBreak` if the stream has lost a node's part, and not merely changed. */
  stirred(isBreak: boolean): void;
  fail(error: GridError): void;
}

/** What to open a stream for. */
export interface Wanted<Kept = unknown> {
  readonly step: Step;
  readonly bound: Params;
  /** By parameter, what gives the present keys of each of the step's semi-joins. Their slots in `bound` are null. */
  readonly keyLists: ReadonlyMap<number, () => Cells>;
  readonly sink: Sink<Kept>;
}

/** One step of a query with one set of parameters, as the nodes that can have rows for it have told it so far. */
export class Stream {
  readonly id: number;
  readonly plan: Plan;
  readonly keyLists: Wanted['keyLists'];
  readonly fed: Fed;
  /** Null stands for a partition with no leader, whose part never comes. */
  nodes: readonly (string | null)[] = [];
  /** The nodes whose parts do not show the latest amendment yet. */
  readonly unamended: Set<string> = new Set();
  private readonly given: Params;
  private readonly partitions: readonly number[] | null;
  private readonly sink: Sink;
  private readonly parts: Map<string, Map<number, unknown>> = new Map();

  constructor(id: number, { step, bound, keyLists, sink }: Wanted, map: ClusterMap, fed: Fed) {
    this.id = id;
    this.plan = step.plan;
    this.keyLists = keyLists;
    this.given = paramsOf(step, bound);
    this.partitions = pinnedPartitions(step, bound, map);
    this.sink = sink;
    this.fed = fed;
  }

  get params(): Params {
    return this.given.map((param, at) => this.keyLists.get(at)?.() ?? param);
  }

  get isLoaded(): boolean {
    return this.parts.size === this.nodes.length && this.unamended.size === 0;
  }

  /** `leaders` are those of all the partitions. */
  place({ partitions }: ClusterMap, leaders: readonly (string | null)[]): void {
    this.nodes = this.partitions === null ? leaders : [...new Set(this.partitions.map((at) => partitions[at].leader))];
  }

  /** Returns whether that was the node's first batch. */
  apply(node: string, [, , ids, items]: Batch): boolean {
    const { sink } = this;
    let part = this.parts.get(node);
    const isFirst = part === undefined;
    if (part === undefined) this.parts.set(node, (part = new Map()));
    if (ids.length === 0) this.unamended.delete(node);
    for (let at = 0; at < ids.length; at++) {
      const [before, item] = [part.get(ids[at]), items[at]];
      if (before !== undefined) sink.remove(before);
      if (item === null) part.delete(ids[at]);
      else part.set(ids[at], sink.add(item));
    }
    this.fed.stirred(false);
    return isFirst;
  }

  forget(node: string): void {
    this.drop(node);
    this.fed.stirred(true);
  }

  /** Takes all its items out of the sink. */
  empty(): void {
    for (const node of this.parts.keys()) this.drop(node);
  }

  private drop(node: string): void {
    for (const kept of this.parts.get(node)?.values() ?? []) this.sink.remove(kept);
    this.parts.delete(node);
    this.unamended.delete(node);
  }
}
