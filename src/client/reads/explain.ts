import { describeAccess } from '../../plan/access-path.ts';
import { type Explanation, HopLister } from '../../plan/explanation.ts';
import type { Projection } from '../../plan/projection.ts';
import type { Step } from '../../plan/step.ts';
import type { Execution } from './execution.ts';
import { asksHolders, heldPartitions, pinnedPartitions } from './routing.ts';

/** Says what a query would do now. It reads no rows, though it may ask which nodes hold a dimension's keys. */
export async function explainStep(
  { reads, bound, budget }: Execution,
  step: Step,
  projection: Projection | undefined,
): Promise<Explanation> {
  const split = asksHolders(reads.map) ? await heldPartitions(reads, step, bound, budget) : undefined;
  const { map } = reads;
  const partitions = split?.held ?? pinnedPartitions(step, bound, map) ?? [...map.partitions.keys()];
  const leaders = new Set(partitions.map((partition) => map.partitions[partition].leader));
  return {
    table: step.table.name,
    ...describeAccess(step.table, step.plan),
    partitions: partitions.length,
    nodes: map.members.map(({ id }) => id).filter((id) => leaders.has(id)),
    hops: new HopLister(asksHolders(map)).list(step, projection),
  };
}
