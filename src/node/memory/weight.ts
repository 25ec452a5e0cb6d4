import type { Held } from '../../connected/held.ts';
import type { Replica } from '../../partition/replica.ts';
import { ArenaColumn } from '../../storage/arena-column.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Store } from '../../storage/store.ts';

/** What a node's data takes. The other fields are parts of `bytes`. */
export interface Weight {
  bytes: number;
  /** Slots that deleted rows have left. New rows take them, or else they are given back. */
  freeSlotBytes: number;
  /** What is remembered under idempotency keys. */
  keyedBytes: number;
}

export function weigh(store: Store, guards: readonly Held[], replicas: readonly Replica[]): Weight {
  const weight: Weight = { bytes: 0, freeSlotBytes: 0, keyedBytes: 0 };
  for (const { segments, copies, indexes } of store.tables) {
    for (const segment of segments) if (segment !== undefined) addRows(weight, segment);
    addRows(weight, copies);
    for (const index of indexes) weight.bytes += index.byteLength;
  }
  for (const { rows } of guards) addRows(weight, rows);
  for (const { receipts } of replicas) {
    weight.bytes += receipts.clientBytes + receipts.keyedBytes;
    weight.keyedBytes += receipts.keyedBytes;
  }
  return weight;
}

function addRows(weight: Weight, rows: Rows): void {
  let bytes = rows.byteLength;
  weight.bytes += bytes;
  const freeSlots = rows.end - 1 - rows.size;
  if (freeSlots === 0) return;
  for (const column of rows.columns)
    if (column instanceof ArenaColumn) bytes -= column.byteLength - column.addresses.byteLength;
  weight.freeSlotBytes += Math.floor((bytes * freeSlots) / rows.live.values.length);
}
