import type { GridError } from '../../base/errors.ts';
import type { Params, Plan } from '../../plan/plan.ts';
import { paramsOf, type Step } from '../../plan/step.ts';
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

/** One step of a query with one set of parameters, as the nodes that can have rows for it have told it so far. */
export class Stream {
  readonly id: number;
  readonly plan: Plan;
  readonly params: Params;
  readonly fed: Fed;
  /** Null stands for a partition with no leader, whose part never comes. */
  nodes: readonly (string | null)[] = [];
  private readonly partitions: readonly number[] | null;
  private readonly sink: Sink;
  private readonly parts: Map<string, Map<number, unknown>> = new Map();

  constructor(id: number, step: Step, bound: Params, map: ClusterMap, sink: Sink, fed: Fed) {
    this.id = id;
    this.plan = step.plan;
    this.params = paramsOf(step, bound);
    this.partitions = pinnedPartitions(step, bound, map);
    this.sink = sink;
    this.fed = fed;
  }

  get isLoaded(): boolean {
    return this.parts.size === this.nodes.length;
  }

  /** `leaders` are those of all the partitions. */
  place({ partitions }: ClusterMap, leaders: readonly (string | null)[]): void {
    this.nodes = this.partitions === null ? leaders : [...new Set(this.partitions.map((at) => partitions[at].leader))];
  }

  apply(node: string, [, , ids, items]: Batch): void {
    const { sink } = this;
    let part = this.parts.get(node);
    if (part === undefined) this.parts.set(node, (part = new Map()));
    for (let at = 0; at < ids.length; at++) {
      const [before, item] = [part.get(ids[at]), items[at]];
      if (before !== undefined) sink.remove(before);
      if (item === null) part.delete(ids[at]);
      else part.set(ids[at], sink.add(item));
    }
    this.fed.stirred(false);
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
  }
}
