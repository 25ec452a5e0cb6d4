import { GridError } from '../base/errors.ts';
import type { CompiledPlan } from '../engine/contract.ts';
import { partitionPositions } from '../plan/keys.ts';
import type { Cells } from '../schema/cell.ts';
import type { Segment } from '../storage/segment.ts';
import { hashCells, partitionOf } from '../wire/hash.ts';
import { ASK, type Request } from '../wire/requests.ts';
import { prefetchInserts } from './prefetch-inserts.ts';
import type { Serving } from './serving.ts';

const LEAST_REQUESTS = 4;
const MOST_KEYS = 64;

const hashes = new Int32Array(MOST_KEYS + 1);

/**
 * Brings the rows that a frame's gets will read into the processor's cache together, which is several times quicker
 * than one after another. It takes the gets of one plan, has the same done for inserts, changes
 * nothing, and leaves all judging to the handler.
 */
export function lookAhead(
  node: Serving,
  plans: readonly (CompiledPlan | GridError | undefined)[],
  requests: readonly Request[],
): void {
  if (requests.length < LEAST_REQUESTS || !node.replication.linker.isAllLinked) return;
  prefetchInserts(node, requests);
  const planId = requests.find((request) => request[0] === ASK.get)?.[2];
  const plan = Number.isInteger(planId) ? plans[planId as number] : undefined;
  if (plan === undefined || plan instanceof GridError || plan.prefetch === undefined || !plan.tables.isPlacedByKey)
    return;
  const { table, prefetch } = plan;
  const { store, validator, leaderships } = node;
  const [whole, placing] = [table.key.map((_, at) => at), partitionPositions(table)];
  const segments: Segment[] = [];
  const keys: Cells[] = [];
  // This loop looks into no segment, and the next does little else, so that its waits overlap.
  for (const request of requests) {
    if (request[0] !== ASK.get || request[2] !== planId || !validator.isKey(table.index, request[3])) continue;
    const partition = partitionOf(request[3], placing, store.partitionCount);
    const segment = store.tables[table.index].segments[partition];
    if (segment === undefined || leaderships.byPartition[partition] === undefined) continue;
    hashes[keys.length] = hashCells(request[3], whole);
    segments.push(segment);
    if (keys.push(request[3]) === MOST_KEYS) break;
  }
  for (let at = 0; at < keys.length; at++) hashes[MOST_KEYS] |= segments[at].touchKey(hashes[at]);
  for (let at = 0; at < keys.length; at++)
    prefetch.add(segments[at], segments[at].findHashed(hashes[at], keys[at], whole));
  prefetch.run();
}
