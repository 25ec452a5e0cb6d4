import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../base/errors.ts';
import { hasCode } from '../../../client/link/call-error.ts';
import { type Schema, schemaFromJSON } from '../../../schema/define.ts';
import type { ColumnJSON } from '../../../schema/json.ts';
import type { TableModel } from '../../../schema/model.ts';
import { isUsersTable } from '../../../schema/standing.ts';
import type { Destination } from '../destination.ts';
import { bind, type FollowedTable, mismatch } from './binding.ts';
import { keyOf, type SourceTable } from './catalog.ts';
import type { Note } from './choice.ts';
import type { Connection } from './connection.ts';
import { deriveSchema } from './derive.ts';
import { addedColumns, Evolution, type Match } from './evolve.ts';

export interface Alignment {
  readonly connection: Connection;
  readonly destination: Destination;
  readonly facts: readonly string[] | undefined;
  readonly note: Note;
}

/** Gives the cluster these tables, or changes those that it has to match, and says how the two correspond. */
export async function align(
  { connection, destination, facts, note }: Alignment,
  chosen: ReadonlyMap<string, SourceTable>,
  followed: readonly FollowedTable[],
): Promise<FollowedTable[]> {
  const derive = (): Promise<Schema> => deriveSchema(connection, chosen, facts, note);
  if ((await destination.schema()) === undefined) await destination.create(await derive());
  const { link } = destination;
  const beforeOf = ({ oid }: SourceTable): FollowedTable | undefined =>
    followed.find((each) => each.oid === oid && isUsersTable(link.tables[each.position]));
  const tableOf = (name: string, now: SourceTable): TableModel | undefined =>
    link.tables[beforeOf(now)?.position ?? -1] ?? link.tables.find((each) => each.name === name && isUsersTable(each));
  const matches = [...chosen.values()].flatMap((now): Match[] => {
    const before = beforeOf(now);
    return before === undefined ? [] : [{ before, now, table: link.tables[before.position] }];
  });

  // A migration may not use a name that it frees, so what is new comes in a second.
  await evolve(destination, note, (evolution) => matches.forEach((match) => evolution.alter(match)));
  const columns: (readonly ColumnJSON[])[] = [];
  for (const match of matches) columns.push(await deriveAdded(connection, match, note));
  const absent = [...chosen].filter(([name, now]) => tableOf(name, now) === undefined).map(([name]) => name);
  const tables = absent.length === 0 ? [] : (await derive()).toJSON().tables;
  await evolve(destination, note, (evolution) => {
    matches.forEach((match, at) => evolution.addColumns(match, columns[at]));
    for (const table of tables) if (absent.includes(table.name)) evolution.add(table);
  });
  return [...chosen].map(([name, now]) => bind(now, tableOf(name, now)!, beforeOf(now)));
}

async function evolve(destination: Destination, note: Note, change: (evolution: Evolution) => void): Promise<void> {
  const held = (await destination.schema())!.toJSON();
  const evolution = new Evolution(held);
  try {
    change(evolution);
    const schema = schemaFromJSON(evolution.schema);
    if (isDeepStrictEqual(schema.toJSON(), held)) return;
    for (const { description } of await destination.migrate(schema, evolution.renames)) note(description);
  } catch (error) {
    if (!hasCode(error, 'INVALID_SCHEMA') && !hasCode(error, 'SCHEMA_MISMATCH')) throw error;
    const cure = "change the cluster's with firngrid schema push, and follow again";
    throw mismatch(`the source's schema has changed in a way that cannot be followed (${messageOf(error)}); ${cure}`);
  }
}

async function deriveAdded(connection: Connection, match: Match, note: Note): Promise<readonly ColumnJSON[]> {
  const { now, table } = match;
  const added = addedColumns(match);
  if (added.length === 0) return [];
  const columns = now.columns.filter((column) => added.includes(column) || keyOf(now)!.includes(column.number));
  const bare = { ...now, columns, references: [] };
  return (await deriveSchema(connection, new Map([[table.name, bare]]), undefined, note)).toJSON().tables[0].columns;
}
