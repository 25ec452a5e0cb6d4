import type { Params } from '../../plan/plan.ts';
import type { Step } from '../../plan/step.ts';
import { cellValidator } from '../../schema/values.ts';
import { isAnalyticsView } from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Budget, Reads } from '../cluster-link.ts';

/** Up to here, asking every node costs less than the extra round trip to the keys' homes. */
const FEW_NODES = 3;
/** Between them, more keys than this are held almost everywhere. */
const MOST_HELD_KEYS = 64;

/** The partitions that a step's filter confines it to, or null for all. */
export function pinnedPartitions({ partitionPins, table }: Step, bound: Params, map: ClusterMap): number[] | null {
  const tuples = partitionPins?.(bound);
  if (!tuples) return null;
  const count = map.partitions.length;
  const positions = table.partitionBy.map((_, at) => at);
  const partitions = new Set<number>();
  for (const tuple of tuples) if (partitions.add(partitionOf(tuple, positions, count)).size === count) return null;
  return [...partitions];
}

export function asksHolders(map: ClusterMap): boolean {
  return map.members.length > FEW_NODES && !isAnalyticsView(map);
}

/** Under the map of `epoch`, the rows wanted are all in `held`. */
export interface HeldPartitions {
  readonly epoch: number;
  readonly held: number[];
  readonly others: number[];
}

/** Splits the partitions by whether their leader has a copy of a dimension row that the step's facts must refer to. */
export async function heldPartitions(
  link: Reads,
  { referred }: Step,
  bound: Params,
  budget: Budget,
): Promise<HeldPartitions | undefined> {
  const keys = referred?.keys(bound);
  if (!referred || !keys || keys.length > MOST_HELD_KEYS) return undefined;
  const { to } = referred.reference;
  // A filter may name values that no key can have, and a home refuses those.
  const validators = to.key.map((column) => cellValidator(to.columns[column]));
  const possible = keys.filter((key) => validators.every((accepts, at) => accepts(key[at])));
  const { epoch, nodes } = await link.holders(to.index, possible, budget);
  const { map } = link;
  const leaders = new Set(map.partitions.map(({ leader }) => leader));
  // A partition with no leader has no holds either, and must fail the read rather than seem empty.
  if (nodes === null || epoch !== map.epoch || leaders.has(null)) return undefined;
  if (!nodes.every((node) => leaders.has(node))) return undefined;
  const split: HeldPartitions = { epoch, held: [], others: [] };
  map.partitions.forEach(({ leader }, partition) => split[nodes.includes(leader!) ? 'held' : 'others'].push(partition));
  return split;
}
