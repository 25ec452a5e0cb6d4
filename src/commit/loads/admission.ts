import type { Ledger } from '../../partition/ledger.ts';
import type { Store } from '../../storage/store.ts';
import type { Load } from '../../wire/loads.ts';
import type { Part } from '../../wire/transactions.ts';
import { conflict } from '../failures.ts';
import { refuseWrite } from './published.ts';

/** Keeps loads and other transactions apart. Row locks cannot, since a load is about whole tables. */
export function admitPart(store: Store, ledger: Ledger, partition: number, part: Part): void {
  const [changes, , , , load] = part;
  if (load === undefined) for (const [table] of changes) refuseWrite(store, ledger, partition, table);
  else if (!isCurrent(store, partition, load)) throw conflict('a table changed while its new rows were on their way');
  for (const { part: other } of ledger.prepared.values()) {
    if (obstructs(other, load) || obstructs(part, other[4])) throw conflict('a table that it uses is being loaded');
  }
}

/** Whether the partition's rows are those that the load was staged against. */
export function isCurrent({ tables }: Store, partition: number, load: Load): boolean {
  return load.tables.every(([table, changes, size]) => {
    const segment = tables[table].segments[partition];
    return (segment?.changes ?? 0) === changes && (segment?.size ?? 0) === size;
  });
}

function obstructs([changes, expected, , , own]: Part, load: Load | undefined): boolean {
  if (load === undefined) return false;
  const meet = (some: readonly (readonly [number, ...unknown[]])[], others: typeof some): boolean =>
    some.some(([table]) => others.some(([other]) => other === table));
  return own !== undefined || meet(changes, load.tables) || meet(expected, load.segments);
}
