import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../base/errors.ts';
import { hasCode } from '../../../client/link/call-error.ts';
import { schemaFromJSON } from '../../../schema/define.ts';
import type { TableJSON } from '../../../schema/json.ts';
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
  const held = await destination.schema();
  const beforeOf = ({ oid }: SourceTable): FollowedTable | undefined =>
    followed.find((each) => each.oid === oid && isUsersTable(destination.link.tables[each.position]));
  const tableOf = (name: string, now: SourceTable): TableModel | undefined => {
    const { tables } = destination.link;
    return tables[beforeOf(now)?.position ?? -1] ?? tables.find((each) => each.name === name && isUsersTable(each));
  };
  if (held === undefined) await destination.create(await deriveSchema(connection, chosen, facts, note));
  else {
    const evolution = new Evolution(held.toJSON());
    let derived: readonly TableJSON[] | undefined;
    for (const [name, now] of chosen) {
      const [before, table] = [beforeOf(now), tableOf(name, now)];
      if (table === undefined) {
        derived ??= (await deriveSchema(connection, chosen, facts, note)).toJSON().tables;
        evolution.add(derived.find((each) => each.name === name)!);
      } else if (before !== undefined) {
        const match = { before, now, table };
        evolution.alter(match, await deriveAdded(connection, match, note));
      }
    }
    try {
      const schema = schemaFromJSON(evolution.schema);
      if (!isDeepStrictEqual(schema.toJSON(), held.toJSON())) {
        await destination.migrate(schema, evolution.renames);
        note("the cluster's schema now matches the source's");
      }
    } catch (error) {
      if (!hasCode(error, 'INVALID_SCHEMA') && !hasCode(error, 'SCHEMA_MISMATCH')) throw error;
      throw mismatch(`the source's schema has changed in a way that the cluster's cannot: ${messageOf(error)}`);
    }
  }
  return [...chosen].map(([name, now]) => bind(now, tableOf(name, now)!, beforeOf(now)));
}

async function deriveAdded(connection: Connection, match: Match, note: Note): Promise<TableJSON | undefined> {
  const { now, table } = match;
  const added = addedColumns(match);
  if (added.length === 0) return undefined;
  const columns = now.columns.filter((column) => added.includes(column) || keyOf(now)!.includes(column.number));
  const bare = { ...now, columns, references: [] };
  return (await deriveSchema(connection, new Map([[table.name, bare]]), undefined, note)).toJSON().tables[0];
}
