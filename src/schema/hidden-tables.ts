import type { TableDraft } from './draft.ts';
import type { ColumnModel, TableModel } from './model.ts';
import { liveByName } from './standing.ts';

// A user's names have no dots, so those made here cannot clash with them.

const HISTORY_COLUMNS = ['history.from', 'history.until', 'history.expires'];

/** What a table declares that needs hidden tables. */
export interface Declared {
  readonly uniques: readonly { readonly name: string; readonly columns: readonly number[] }[];
  readonly keepMs: number | undefined;
}

/** Gives a table its locator, unique entries and history, and appends the tables that hold them to `stored`. */
export function addHiddenTables(table: TableDraft, { uniques, keepMs }: Declared, stored: TableModel[]): void {
  const add = (draft: TableDraft): TableModel => {
    draft.index = stored.push(draft) - 1;
    return draft;
  };
  if (!includesAll(table.key, table.partitionBy)) table.locator = add(entryTable(table, 'key', table.key));
  table.uniques = uniques.map(({ name, columns }) => ({
    name,
    columns,
    table: includesAll(columns, table.key) ? undefined : add(entryTable(table, `unique.${name}`, columns)),
  }));
  table.entryTables = [table.locator, ...table.uniques.map((unique) => unique.table)].filter((each) => !!each);
  if (keepMs !== undefined) table.history = { keepMs, table: add(historyTable(table)), shorter: [] };
}

/** How many of a table's columns stay last as others are added: a history table ends with its times. */
export function trailingColumns({ origin, columns }: TableModel): number {
  return origin === undefined ? 0 : columns.length - origin.columns.length;
}

function includesAll(columns: readonly number[], wanted: readonly number[]): boolean {
  return wanted.every((position) => columns.includes(position));
}

function entryTable(owner: TableModel, suffix: string, unique: readonly number[]): TableDraft {
  const repeated = [...new Set([...unique, ...owner.key, ...owner.partitionBy])];
  const key = [...unique.keys()];
  const table = hiddenTable(owner, suffix, repeated, []);
  // A row with a null in a unique column has no entry.
  for (const position of key) table.columns[position].nullable = false;
  table.key = key;
  table.partitionBy = includesAll(unique, owner.partitionBy) ? owner.partitionBy.map((at) => unique.indexOf(at)) : key;
  return table;
}

export function historyTable(owner: TableModel): TableDraft {
  const table = hiddenTable(owner, 'history', [...owner.columns.keys()], HISTORY_COLUMNS);
  const until = owner.columns.length + 1;
  table.key = [...owner.key, until];
  table.partitionBy = owner.partitionBy;
  table.indexes = [table.key, [until]];
  table.ttlColumn = until + 1;
  return table;
}

function hiddenTable(
  owner: TableModel,
  suffix: string,
  repeated: readonly number[],
  timestamps: readonly string[],
): TableDraft {
  const described: Omit<ColumnModel, 'index' | 'fallback'>[] = [
    ...repeated.map((position) => owner.columns[position]),
    ...timestamps.map((name) => ({ name, type: { kind: 'timestamp' } as const, nullable: false, identifying: false })),
  ];
  const columns = described.map((column, index) => ({ ...column, index, fallback: undefined, isRequired: undefined }));
  const table = blankTable(`${owner.name}.${suffix}`, 0, 'fact', columns);
  table.origin = { table: owner, columns: repeated };
  return table;
}

/** Every table starts here, so all have one shape. */
export function blankTable(
  name: string,
  index: number,
  kind: TableModel['kind'],
  columns: TableDraft['columns'],
): TableDraft {
  return {
    name,
    index,
    kind,
    standing: undefined,
    formerNames: [],
    formerClaims: [],
    wasRerouted: false,
    columns,
    columnByName: liveByName(columns),
    key: [],
    partitionBy: [],
    references: [],
    referrers: [],
    indexes: [],
    pendingIndexes: [],
    checks: [],
    ttlColumn: undefined,
    uniques: [],
    locator: undefined,
    entryTables: [],
    history: undefined,
    origin: undefined,
  };
}
