import { GridError } from '../base/errors.ts';
import { partitionPositions } from '../plan/keys.ts';
import type { Cells } from '../schema/cell.ts';
import { expectKey, prefetchKeys } from '../storage/prefetch.ts';
import type { Segment } from '../storage/segment.ts';
import { hashCells, partitionOf } from '../wire/hash.ts';
import { ASK, MUTATE, type Request, type RowBatch } from '../wire/requests.ts';
import type { Serving } from './serving.ts';
import type { SocketPlans } from './socket-plans.ts';

const LEAST_REQUESTS = 4;
const MOST_KEYS = 64;

/** The last entry keeps the compiler from leaving the reads out. */
const hashes = new Int32Array(MOST_KEYS + 1);

/**
 * Brings the rows that a frame's requests will need into the processor's cache together, which is several times quicker
 * than one after another. It changes nothing. The requests are not checked yet, so it passes over what is out of shape.
 */
export function prefetchFrame(node: Serving, plans: SocketPlans['compiled'], requests: readonly Request[]): void {
  if (requests.length < LEAST_REQUESTS || !node.replication.linker.isAllLinked) return;
  prefetchInserts(node, requests);
  prefetchGets(node, plans, requests);
}

/** Those of the first get's plan. */
function prefetchGets(node: Serving, plans: SocketPlans['compiled'], requests: readonly Request[]): void {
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

/** The keys that they will add, and the copies that they refer to. */
function prefetchInserts(node: Serving, requests: readonly Request[]): void {
  const batches: RowBatch[] = [];
  for (const request of requests) {
    if (request[0] !== ASK.write || !Number.isInteger(request[3])) continue;
    const mutation = request[4];
    if (mutation?.[0] !== MUTATE.insert || !Array.isArray(mutation[1])) continue;
    for (const batch of mutation[1]) if (expectBatch(node, request[3], batch)) batches.push(batch);
  }
  prefetchKeys();
  for (const batch of batches) touchTargets(node, batch);
}

/** Returns whether all its keys were noted. */
function expectBatch({ store, replication }: Serving, partition: number, batch: RowBatch): boolean {
  const segment = Number.isInteger(batch?.[0]) ? store.tables[batch[0]]?.segments[partition] : undefined;
  if (segment === undefined || !Array.isArray(batch[1])) return false;

  const rows: readonly Cells[] = batch[1];
  const { key, references } = segment.table;
  for (const row of rows) if (!Array.isArray(row) || !expectKey(segment, hashOf(row, key))) return false;
  for (const reference of references) {
    if (reference.to.kind === 'fact') continue;
    const targets = replication.holder.heldFor(reference).rows;
    for (const row of rows) if (!expectKey(targets, hashOf(row, reference.columns))) return false;
  }
  return true;
}

function touchTargets({ store, replication }: Serving, batch: RowBatch): void {
  for (const reference of store.tables[batch[0]].table.references) {
    if (reference.to.kind === 'fact') continue;
    const { rows, state, uses } = replication.holder.heldFor(reference);
    for (const row of batch[1]) {
      const slot = rows.findHashed(hashOf(row, reference.columns), row, reference.columns);
      hashes[MOST_KEYS] = state.values[slot] + uses.values[slot];
    }
  }
}

/** 0 unless the cells are numbers and text, since what only looks like bytes could take for ever to hash. */
function hashOf(row: Cells, columns: readonly number[]): number {
  for (let at = 0; at < columns.length; at++) {
    const cell = row[columns[at]];
    if (typeof cell !== 'number' && typeof cell !== 'string') return 0;
  }
  return hashCells(row, columns);
}
