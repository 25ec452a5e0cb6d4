import { LIMITS } from '../../base/limits.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { Attempt } from '../../client/transactions/attempt.ts';
import { takenError } from '../../client/transactions/entries.ts';
import type { Transactor } from '../../client/transactions/transactor.ts';
import { type Cells, pickCells, sameCells } from '../../schema/cell.ts';
import { entryOf } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { isPending } from './survey.ts';

/** Gives these rows their pending unique entries, unless a write has. Throws DUPLICATE_KEY if another row has one. */
export async function fillEntries(transactor: Transactor, table: TableModel, keys: readonly Cells[]): Promise<void> {
  const terms = {
    budget: transactor.link.budget(undefined),
    idempotencyKey: undefined,
    maxAttempts: keys.length === 1 ? Infinity : 2,
    outlook: 'hopeful',
    mostResultBytes: LIMITS.transactionResultBytes,
  } as const;
  try {
    await transactor.run(terms, (attempt) => claim(attempt, table, keys));
  } catch (error) {
    // Rows that keep changing must not hold up the others, nor may large ones.
    if (keys.length === 1 || !(hasCode(error, 'CONFLICT') || hasCode(error, 'LIMIT_EXCEEDED'))) throw error;
    const half = keys.length >>> 1;
    await fillEntries(transactor, table, keys.slice(0, half));
    await fillEntries(transactor, table, keys.slice(half));
  }
}

async function claim(attempt: Attempt, table: TableModel, keys: readonly Cells[]): Promise<void> {
  const { cache, budget } = attempt;
  await attempt.reads.load(table, keys, budget);
  const rows = keys.map((key) => cache.find(table, key)!.row).filter((row) => row !== undefined);
  for (const entries of table.entryTables.filter(isPending)) {
    const wanted = rows.map((row) => entryOf(entries, row)).filter((entry) => entry !== undefined);
    const wantedKeys = wanted.map((entry) => pickCells(entry, entries.key));
    await attempt.loadNew(entries, wantedKeys, budget);
    wanted.forEach((entry, at) => {
      const slot = cache.find(entries, wantedKeys[at])!;
      if (slot.row === undefined) cache.write(slot, entry);
      else if (!sameCells(slot.row, entry)) throw takenError(entries, entry, slot.row);
    });
  }
}
