import { sameList } from './build-references.ts';
import { checkMeaning } from './check-filter.ts';
import { formatDuration } from './duration.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from './model.ts';
import { describeColumns, refuse } from './reading.ts';
import { findColumn, findTable, isLive, isUsersTable } from './standing.ts';
import { describeColumn, describeFallback, describeReference, widens } from './subset.ts';
import { describeType } from './values.ts';

/** One thing that a migration does. */
export interface SchemaChange {
  /** A `drop` needs consent. */
  readonly action: 'add' | 'change' | 'rename' | 'drop';
  /** The table that it concerns, under its new name if it has one. */
  readonly table: string;
  /** Such as `add column order.note (nullable text)`. */
  readonly description: string;
}

type Note = (action: SchemaChange['action'], what: string) => void;

const COPY_INSTEAD = 'add a new one, copy the rows over, and drop the old';

/** Both models must have each thing at one position. Throws INVALID_SCHEMA for what cannot be done online. */
export function differences(before: SchemaModel, after: SchemaModel): SchemaChange[] {
  const changes: SchemaChange[] = [];
  for (const table of after.stored) {
    const old = before.stored.at(table.index);
    const { name } = isLive(table) || old === undefined ? table : old;
    const note: Note = (action, what) => changes.push({ action, table: name, description: `${action} ${what}` });
    const was = old !== undefined && isUsersTable(old);
    if (isUsersTable(table)) noteTakenName(findTable(before, name), table, `table name ${name}`, note);
    if (was && isLive(table)) compareTables(old, table, note);
    else if (was) note('drop', `table ${name}, with its rows`);
    else if (isUsersTable(table)) changes.push(addedTable(table));
  }
  return changes;
}

export function addedTable({ kind, name }: TableModel): SchemaChange {
  return { action: 'add', table: name, description: `add ${kind} table ${name}` };
}

function compareTables(old: TableModel, table: TableModel, note: Note): void {
  const { name } = table;
  if (old.kind !== table.kind) refuse(name, `a ${old.kind} table cannot become a ${table.kind}; ${COPY_INSTEAD}`);
  for (const part of ['key', 'partitionBy'] as const) {
    if (sameList(old[part], table[part])) continue;
    const [from, to] = [old, table].map((each) => describeColumns(each, each[part]));
    const remedy = `if a column was renamed, say so; else the table must be replaced: ${COPY_INSTEAD}`;
    refuse(`${name}.${part}`, `it cannot change from ${from} to ${to}; ${remedy}`);
  }
  if (old.name !== name) note('rename', `table ${old.name} to ${name}`);
  for (const column of table.columns) {
    if (isLive(column)) noteTakenName(findColumn(old, column.name), column, `column name ${name}.${column.name}`, note);
    compareColumns(name, old.columns.at(column.index), column, note);
  }
  for (const reference of table.references) compareReferences(old.references.at(reference.index), reference, note);
  compareLists(old, table, 'index', note, (each) =>
    each.indexes.map((index) => [index.join(), `${name} ${describeColumns(each, index)}`]),
  );
  compareLists(old, table, 'unique', note, (each) =>
    each.uniques.map((unique) => [unique.columns.join(), `${name}.${unique.name}`]),
  );
  compareLists(old, table, 'check', note, (each) =>
    each.checks.map((check) => [checkMeaning(each, check.where), `${name}.${check.name}`]),
  );
  compareLists(old, table, 'ttl', note, ({ ttlColumn, columns }) =>
    ttlColumn === undefined ? [] : [[String(ttlColumn), `${name}.${columns[ttlColumn].name}`]],
  );
  compareHistory(name, old.history?.keepMs, table.history?.keepMs, note);
}

/** Clients from before a rename would take the newcomer for what they knew by that name. */
function noteTakenName<T extends ColumnModel | TableModel>(
  owner: T | undefined,
  taker: T,
  what: string,
  note: Note,
): void {
  if (owner !== undefined && owner.index !== taker.index && owner.name !== taker.name)
    note('drop', `former ${what}, by which older clients know ${owner.name}`);
}

function compareColumns(table: string, old: ColumnModel | undefined, column: ColumnModel, note: Note): void {
  const place = `${table}.${column.name}`;
  if (old === undefined) return note('add', `column ${place} (${traitsOf(column)})`);
  if (!isLive(old)) return;
  if (!isLive(column)) return note('drop', `column ${table}.${old.name}, with its values`);
  if (!widens(old.type, column.type)) {
    const rule = 'a type can only gain enum values at the end, or digits before the point';
    refuse(
      place,
      `it cannot change from ${describeType(old.type)} to ${describeType(column.type)}, as ${rule}; ${COPY_INSTEAD}`,
    );
  }
  if (old.name !== column.name) note('rename', `column ${table}.${old.name} to ${column.name}`);
  if (traitsOf(old) !== traitsOf(column) || !widens(column.type, old.type))
    note('change', `column ${place} from ${traitsOf(old)} to ${traitsOf(column)}`);
}

function traitsOf(column: ColumnModel): string {
  const fallback = describeFallback(column);
  return `${describeColumn(column)}${fallback === undefined ? '' : `, default ${fallback}`}`;
}

function compareReferences(old: ReferenceModel | undefined, reference: ReferenceModel, note: Note): void {
  const { from, name, onDelete, inverse } = reference;
  const place = `reference ${from.name}.${name}`;
  if (old === undefined) return note('add', `${place} ${describeReference(reference)}`);
  if (!isLive(old)) return;
  if (!isLive(reference)) return note('drop', `reference ${from.name}.${old.name}`);
  if (old.name !== name) note('rename', `reference ${from.name}.${old.name} to ${name}`);
  if (old.onDelete !== onDelete) note('change', `${place} to ${onDelete} on delete`);
  if (old.inverse !== inverse)
    note('change', `${place} to have ${inverse === undefined ? 'no inverse' : `the inverse ${inverse}`}`);
}

/** For things that are the same if they mean the same, whatever they are called. */
function compareLists(
  old: TableModel,
  table: TableModel,
  kind: 'index' | 'unique' | 'check' | 'ttl',
  note: Note,
  listOf: (table: TableModel) => (readonly [meaning: string, label: string])[],
): void {
  const [before, after] = [new Map(listOf(old)), new Map(listOf(table))];
  for (const [meaning, label] of before) if (!after.has(meaning)) note('drop', `${kind} ${label}`);
  for (const [meaning, label] of after) {
    const earlier = before.get(meaning);
    if (earlier === undefined) note('add', `${kind} ${label}`);
    else if (earlier !== label && (kind === 'unique' || kind === 'check'))
      note('rename', `${kind} ${earlier} to ${label}`);
  }
}

function compareHistory(table: string, before: number | undefined, after: number | undefined, note: Note): void {
  if (before === after) return;
  if (after === undefined) note('drop', `history of ${table}`);
  else if (before === undefined) note('add', `history of ${table}, kept for ${formatDuration(after)}`);
  else if (after < before) note('drop', `history of ${table} that is older than ${formatDuration(after)}`);
  else note('change', `history of ${table} to be kept for ${formatDuration(after)}`);
}
