import type { Holder } from '../connected/holder.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Store } from '../storage/store.ts';
import type { Expected, TableChange, Unchanged } from '../wire/transactions.ts';
import { rowError } from '../wire/key-failure.ts';
import { refusal } from '../wire/row-rules.ts';
import { type Staged, StagedTable } from './staged.ts';

/** Finds the slots of a transaction's changes to one partition. */
export function stagePart(store: Store, partition: number, changes: readonly TableChange[]): Staged {
  const tables = changes.map(([index, puts, keys]) => {
    const { table, segments } = store.tables[index];
    const segment = segments[partition];
    const found = keys.map((key) => segment?.find(key, segment.keyPositions) ?? 0).filter((slot) => slot !== 0);
    const staged = new StagedTable(
      store.tables[index],
      partition,
      puts,
      found.length < 2 ? found : [...new Set(found)],
    );
    for (let at = 0; at < puts.length; at++) {
      if (staged.firstLike(at) !== at || staged.isDeleting(puts[at], table.key))
        throw rowError('INVALID_ROW', table, puts[at], 'the request changes this row twice');
    }
    return staged;
  });
  return { tables, count: 0, returned: undefined };
}

export function checkExpected(store: Store, partition: number, expected: readonly Expected[]): void {
  for (const [index, keys, stamps] of expected) {
    const { table, segments } = store.tables[index];
    const segment = segments[partition];
    for (let at = 0; at < keys.length; at++) {
      const slot = segment === undefined ? 0 : segment.find(keys[at], segment.keyPositions);
      if ((slot === 0 ? 0 : segment!.stamps.values[slot]) !== stamps[at]) throw refusal('changed', table, keys[at]);
    }
  }
}

export function isUnchanged(
  store: Store,
  holder: Holder,
  { partition, term, replica }: Leadership,
  [tables, since, generation]: Unchanged,
): boolean {
  const prepared = [...replica.ledger.prepared.values()];
  return (
    term <= generation &&
    tables.every((table) => {
      const { segments, copies } = store.tables[table];
      if ((segments[partition]?.lastStamp ?? 0) > since || copies.lastStamp > since) return false;
      return holder.copies[table].doubts.size === 0 && !prepared.some((each) => each.writesTable(table));
    })
  );
}
