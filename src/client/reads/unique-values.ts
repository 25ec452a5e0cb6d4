import { GridError } from '../../base/errors.ts';
import { keyReader } from '../../plan/keys.ts';
import { type Cells, hasCells } from '../../schema/cell.ts';
import { cellsFromEntry } from '../../schema/entries.ts';
import type { TableModel, UniqueModel } from '../../schema/model.ts';
import { mistaken } from '../../schema/reading.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import { confirmKeptUp } from './leaving-entries.ts';
import { type Address, locateRows, partitionOfEntry } from './locating.ts';
import { partitionsOfKeys, rawRows } from './raw-rows.ts';

/** What `getBy` looks for. */
export interface UniqueValue {
  readonly unique: UniqueModel;
  readonly cells: Cells;
}

/** Checks the arguments of `getBy`. Throws INVALID_QUERY. */
export function uniqueValueReader(table: TableModel): (name: unknown, value: unknown, options: unknown) => UniqueValue {
  const refusal = (cause: string): GridError => new GridError('INVALID_QUERY', `${table.name}.getBy: ${cause}`);
  const readers = new Map(
    table.uniques.map((unique) => [
      unique.name,
      { unique, read: keyReader(table, unique.columns, `unique ${unique.name}`) },
    ]),
  );
  return (name, value, options) => {
    const reader = readers.get(name as string);
    if (reader === undefined) throw refusal(`no unique constraint ${mistaken(name, readers.keys())}`);
    if (Reflect.get(Object(options), 'asOf') !== undefined) throw refusal('it takes no asOf; use find');
    return { unique: reader.unique, cells: reader.read(value) };
  };
}

/** Where the row with this value is. */
export async function locateValue(
  reads: Reads,
  table: TableModel,
  { unique, cells }: UniqueValue,
  budget: Budget,
): Promise<Address> {
  const entries = unique.table;
  if (entries !== undefined) {
    const [entry] = await rawRows(reads, entries, partitionsOfKeys(reads, entries, [cells]), [cells], budget);
    await confirmKeptUp(reads, entries, cells, budget);
    if (entry === null) return undefined;
    return [partitionOfEntry(reads, entries, entry.cells), cellsFromEntry(entries, entry.cells, table.key)];
  }
  const address = await locateKey(reads, table, keyWithin(table, unique, cells), budget);
  const [row] = address ? await rawRows(reads, table, [address[0]], [address[1]], budget) : [];
  return hasCells(row?.cells, unique.columns, cells) ? address : undefined;
}

/** Undefined only for a key that has no row, in a table with a locator. */
export async function locateKey(reads: Reads, table: TableModel, key: Cells, budget: Budget): Promise<Address> {
  if (table.locator === undefined) return [partitionsOfKeys(reads, table, [key])[0], key];
  return (await locateRows(reads, table, [key], budget))[0];
}

/** For a constraint that includes the key, and so has no entries. */
export function keyWithin({ key }: TableModel, { columns }: UniqueModel, cells: Cells): Cells {
  return key.map((position) => cells[columns.indexOf(position)]);
}
