import { tupleKey } from '../plan/tuple-key.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { SchemaModel } from '../schema/model.ts';
import type { Expected, TableChange } from '../wire/transactions.ts';

/** `keep` is for a fact's parent, which may change but not go. A delete is a write as well. */
export const LOCK = { write: 1, read: 2, delete: 4, keep: 8 } as const;

/** The modes in which a write locks rows of one partition, by `rowName`. */
export type Locks = ReadonlyMap<string, number>;

export function rowName(table: number, key: Cells): string {
  return `${table}:${String(tupleKey(key, 0, key.length))}`;
}

export function locksOf(schema: SchemaModel, changes: readonly TableChange[], expected: readonly Expected[]): Locks {
  const locks = new Map<string, number>();
  const lock = (table: number, key: Cells, mode: number): void => {
    const name = rowName(table, key);
    locks.set(name, (locks.get(name) ?? 0) | mode);
  };
  for (const [table, keys] of expected) for (const key of keys) lock(table, key, LOCK.read);
  for (const [table, puts, deletes] of changes) {
    const { key, references } = schema.stored[table];
    for (const deleted of deletes) lock(table, deleted, LOCK.write | LOCK.delete);
    for (const row of puts) {
      lock(table, pickCells(row, key), LOCK.write);
      for (const { to, columns } of references) {
        if (to.kind === 'fact') lock(to.index, pickCells(row, columns), LOCK.keep);
        // A child must match its parent's partition columns, which an overwrite can change if they are outside the key.
        if (to.locator !== undefined) lock(to.index, pickCells(row, columns), LOCK.read);
      }
    }
  }
  return locks;
}

/** The modes of `held` that stand in the way of `wanted`; 0 if none does. */
export function clash(wanted: Locks, held: Locks): number {
  let modes = 0;
  for (const name of (wanted.size < held.size ? wanted : held).keys()) {
    modes |= excludedBy(wanted.get(name) ?? 0) & (held.get(name) ?? 0);
  }
  return modes;
}

function excludedBy(mode: number): number {
  return (
    (mode & LOCK.write ? LOCK.write | LOCK.read : 0) |
    (mode & LOCK.read ? LOCK.write : 0) |
    (mode & LOCK.delete ? LOCK.keep : 0) |
    (mode & LOCK.keep ? LOCK.delete : 0)
  );
}
