import type { ColumnDraft, Mutable, TableDraft } from './draft.ts';
import { blankTable, historyTable } from './hidden-tables.ts';
import type { ColumnLayout, Positions, TableLayout } from './layout.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from './model.ts';
import { fromPortable } from './portable.ts';
import { DROPPED } from './standing.ts';
import { cellWriter } from './values.ts';

/** Moves everything of a model, which it uses up, to these positions. */
export function arrange(declared: SchemaModel, positions: Positions, version: number): SchemaModel {
  const byName = new Map(declared.stored.map((table) => [table.name, table as TableDraft]));
  for (const layout of positions.tables) {
    if (layout.name === null || layout.columns.length === 0) continue;
    const table = byName.get(layout.name)!;
    arrangeColumns(table, layout);
    if (table.history === undefined) continue;
    const history = historyTable(table);
    table.history = { keepMs: table.history.keepMs, table: history, shorter: layout.shorterHistory ?? [] };
    byName.set(history.name, history);
  }
  const stored = positions.tables.map(({ name, kind, formerNames = [], formerClaims = [], wasRerouted }, index) => {
    const table = name === null ? droppedTable(kind) : byName.get(name)!;
    return Object.assign(table, { index, formerNames, formerClaims, wasRerouted: wasRerouted === true });
  });
  arrangeReferences(stored, positions);
  return { ...declared, version, stored };
}

function arrangeColumns(table: TableDraft, layout: TableLayout): void {
  const declared = table.columns;
  table.columns = layout.columns.map((column, index) =>
    column.name === null
      ? droppedColumn(index, column.formerNames)
      : placeColumn(table.columnByName.get(column.name)!, column, index),
  );
  const moved = (positions: readonly number[]): number[] => positions.map((position) => declared[position].index);
  [table.key, table.partitionBy] = [moved(table.key), moved(table.partitionBy)];
  table.indexes = table.indexes.map(moved);
  table.uniques = table.uniques.map((unique) => ({ ...unique, columns: moved(unique.columns) }));
  if (table.ttlColumn !== undefined) table.ttlColumn = declared[table.ttlColumn].index;
  for (const entries of table.entryTables as TableDraft[])
    entries.origin = { table, columns: moved(entries.origin!.columns) };
  for (const reference of table.references as Mutable<ReferenceModel>[]) {
    reference.columns = moved(reference.columns);
    reference.nullable = reference.columns.some((position) => table.columns[position].nullable);
  }
}

function placeColumn(
  column: ColumnDraft,
  { formerNames, fill, wasNullable }: ColumnLayout,
  index: number,
): ColumnModel {
  column.index = index;
  column.formerNames = formerNames;
  column.isRequired = wasNullable === true && !column.nullable;
  column.nullable ||= column.isRequired;
  if (fill !== undefined) column.fill = cellWriter({ ...column, identifying: false })(fromPortable(column.type, fill));
  return column;
}

function arrangeReferences(stored: readonly TableDraft[], { references }: Positions): void {
  const declared = stored.map((table) => table.references);
  for (const table of stored) [table.references, table.referrers] = [[], []];
  for (const [source, target, name] of references) {
    const [from, to] = [stored[source], stored[target]];
    const found = name === null ? droppedReference(from, to) : declared[source].find((each) => each.name === name)!;
    const reference = Object.assign(found, { index: from.references.length, referrerIndex: to.referrers.length });
    from.references.push(reference);
    to.referrers.push(reference);
  }
}

function droppedTable(kind: TableModel['kind']): TableDraft {
  const table = blankTable(DROPPED, 0, kind, [droppedColumn(0, undefined)]);
  table.standing = 'dropped';
  table.key = table.partitionBy = [0];
  return table;
}

function droppedColumn(index: number, formerNames: readonly string[] | undefined): ColumnModel {
  return {
    name: DROPPED,
    index,
    type: { kind: 'boolean' },
    nullable: true,
    identifying: false,
    fallback: { kind: 'cell', cell: null },
    standing: 'dropped',
    formerNames,
  };
}

/** It is over a dropped column, so whatever handles null references handles it too. */
function droppedReference(from: TableModel, to: TableModel): ReferenceModel {
  return {
    name: DROPPED,
    index: 0,
    referrerIndex: 0,
    from,
    to,
    columns: [from.columns.findIndex(({ standing }) => standing === 'dropped')],
    nullable: true,
    inverse: undefined,
    onDelete: 'restrict',
    standing: 'dropped',
  };
}
