import { LIMITS } from '../../base/limits.ts';
import type { Params } from '../../plan/plan.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import { cellLength, sizeOfCells } from '../../wire/cell-sizes.ts';
import { encode } from '../../wire/codec.ts';
import { MUTATE, type Edit, type Mutation, type RowBatch } from '../../wire/requests.ts';
import { isTransactionStep, partOf, type TableChange, type TransactionStep } from '../../wire/transactions.ts';
import type { Call } from './call.ts';

// Sizes on the wire, guessed without encoding. The true size is at most this many times the guess.
const WORST_RATIO = 4;
const CELL_BYTES = 6;

/** Encodes the call to find out, but only when its guessed size leaves a doubt. */
export function exceedsWriteLimit({ body, params, when, bytes }: Call): boolean {
  if (bytes * WORST_RATIO <= LIMITS.writeBytes) return false;
  return bytes > LIMITS.writeBytes * CELL_BYTES || encode([body, params, when]).length > LIMITS.writeBytes;
}

export function cellsBytes(cells: Cells): number {
  return sizeOfCells(cells, CELL_BYTES);
}

export function paramsBytes(params: Params): number {
  let bytes = 0;
  for (const param of params) bytes += Array.isArray(param) ? cellsBytes(param) : cellBytes(param as Cell);
  return bytes;
}

export function changesBytes(changes: readonly TableChange[]): number {
  return changes.reduce(
    (bytes, [table, puts, keys]) => bytes + batchBytes([table, puts]) + batchBytes([table, keys]),
    0,
  );
}

export function mutationBytes(mutation: Mutation | TransactionStep): number {
  if (isTransactionStep(mutation)) {
    const [changes = [], expected = []] = partOf(mutation) ?? [];
    return expected.reduce((bytes, [table, keys]) => bytes + batchBytes([table, keys]), changesBytes(changes));
  }
  switch (mutation[0]) {
    case MUTATE.insert:
      return mutation[1].reduce((bytes, batch) => bytes + batchBytes(batch), 0);
    case MUTATE.put:
      return batchBytes(mutation[1]);
    case MUTATE.update:
      return cellsBytes(mutation[2].key ?? []) + editsBytes(mutation[3]);
    case MUTATE.upsert:
      return cellsBytes(mutation[2]) + editsBytes(mutation[3]);
    default:
      return cellsBytes(mutation[2].key ?? []);
  }
}

function cellBytes(cell: Cell): number {
  return CELL_BYTES + cellLength(cell);
}

function batchBytes([, rows]: RowBatch): number {
  let bytes = 0;
  for (let at = 0; at < rows.length; at++) bytes += cellsBytes(rows[at]);
  return bytes;
}

function editsBytes(edits: readonly Edit[]): number {
  return edits.reduce((bytes, edit) => bytes + CELL_BYTES + cellBytes(edit[2]), 0);
}
