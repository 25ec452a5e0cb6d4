import type { Cells } from '../schema/cell.ts';
import { expectKey, prefetchKeys } from '../storage/prefetch.ts';
import { hashCells } from '../wire/hash.ts';
import { ASK, MUTATE, type Request, type RowBatch } from '../wire/requests.ts';
import type { Serving } from './serving.ts';

/** Keeps the compiler from leaving the reads out. */
const touched = new Int32Array(1);

/**
 * Brings the keys that a frame's inserts will add, and the copies that they refer to, into the processor's cache
 * together. It changes nothing. The requests have not been checked yet, so it passes over whatever is out of shape.
 */
export function prefetchInserts(node: Serving, requests: readonly Request[]): void {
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
      touched[0] = state.values[slot] + uses.values[slot];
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
