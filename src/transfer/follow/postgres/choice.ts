import { GridError } from '../../../base/errors.ts';
import { mistaken, nameProblem } from '../../../schema/reading.ts';
import { tableNames } from '../../../sql/ddl/chosen-tables.ts';
import { columnOf, keyOf, type SourceColumn, type SourceTable } from './catalog.ts';
import type { Server } from './server.ts';

export type Note = (message: string) => void;

/** The first release whose log has stored generated columns. */
export const SENDS_GENERATED = 180_000;

/** The tables to follow, by their names in the grid. One that was asked for must be fit; others are only noted. */
export function chooseTables(
  all: readonly SourceTable[],
  wanted: readonly string[] | undefined,
  server: Server,
  note: Note,
): Map<string, SourceTable> {
  const names = tableNames(all);
  const spellings = all.map(({ schema, name }, at) => [names[at], `${schema}.${name}`, `${schema}.*`]);
  const unknown = wanted?.find((name) => !spellings.some((each) => each.includes(name)));
  if (unknown !== undefined) throw new GridError('NOT_FOUND', `the source has no table ${mistaken(unknown, names)}`);
  const chosen = new Map<string, SourceTable>();
  all.forEach((table, at) => {
    if (wanted !== undefined && !spellings[at].some((name) => wanted.includes(name))) return;
    const flaw = nameProblem(names[at]) ?? flawOf(table, server);
    if (flaw === undefined) chosen.set(names[at], withSentColumns(table, server, note));
    else if (!wanted?.some((name) => !name.endsWith('.*') && spellings[at].includes(name)))
      note(`${table.path} is left out: ${flaw}`);
    else throw new GridError('PRECONDITION_FAILED', `${table.path} cannot be followed: ${flaw}`);
  });
  if (chosen.size === 0) throw new GridError('PRECONDITION_FAILED', 'the source has no table that can be followed');
  return chosen;
}

/** Publishing a table whose old rows the log cannot identify would make the source refuse updates to it. */
export function flawOf(table: SourceTable, server: Server): string | undefined {
  const key = keyOf(table)?.map((number) => columnOf(table, number));
  if (key === undefined) return 'it has no primary key, and no unique index over NOT NULL columns';
  if (!table.isReadable) return `the role may not read it; GRANT SELECT ON ${table.path}`;
  if (table.isInherited) return 'other tables inherit from it, and it would lack their rows';
  const unfit = key.find((column) => !isSent(column, server) || nameProblem(column.name) !== undefined);
  if (unfit !== undefined) return `its key has the column ${unfit.name}, which cannot be followed`;
  for (const { name, isLogged, identity } of table.leaves) {
    if (!isLogged) return `${name} is unlogged or foreign`;
    if (identity === null && server.version >= SENDS_GENERATED && !table.columns.every((each) => isSent(each, server)))
      return `${name} has a virtual column, and cannot be published with REPLICA IDENTITY FULL`;
    if (identity !== null && !key.every((column) => identity.includes(column.name)))
      return `the log does not give the key of a changed row; ALTER TABLE ${name} REPLICA IDENTITY FULL`;
  }
  return undefined;
}

/** The table less the columns that its log never has. */
export function withSentColumns(table: SourceTable, server: Server, note?: Note): SourceTable {
  for (const { name } of table.columns.filter((column) => !isSent(column, server))) {
    note?.(`${table.path}.${name} is left out: PostgreSQL does not log this generated column`);
  }
  return { ...table, columns: table.columns.filter((column) => isSent(column, server)) };
}

function isSent({ generated }: SourceColumn, { version }: Server): boolean {
  return generated === '' || (generated === 's' && version >= SENDS_GENERATED);
}
