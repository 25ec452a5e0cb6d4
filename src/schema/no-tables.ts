import { followedTable } from './followed-table.ts';
import type { SchemaModel } from './model.ts';
import { publishedTable } from './published-table.ts';

/** The model of a cluster that has no schema yet. It stores nothing, not even its own hidden tables. */
export function noTables(): SchemaModel {
  const [followed, published] = [followedTable(0), publishedTable(1)];
  return { version: 0, isMigrating: false, tables: [], stored: [], tableByName: new Map(), followed, published };
}
