import { sameCell } from '../../../schema/cell.ts';
import type { TableModel } from '../../../schema/model.ts';
import { Gap } from '../source.ts';
import { type FollowedTable, mismatch } from './binding.ts';
import { keyOf, type Leaf, type SourceTable } from './catalog.ts';
import { olderRowsCell } from './cells.ts';
import { flawOf, withSentColumns } from './choice.ts';
import { type Connection, quoteText } from './connection.ts';
import type { Server } from './server.ts';

const PUBLISHES_SCHEMAS = 150_000;

// The log has no DDL. So the catalog is compared with what it was, to find changes to rows that the log will never tell.

/** A transaction may be in the log before other sessions see it. It gives up its locks after that. */
export async function awaitVisible(connection: Connection, transactions: readonly number[]): Promise<void> {
  const pause = `select pg_sleep(0.005) from pg_locks where transactionid = any('{${transactions.join()}}') limit 1`;
  while ((await connection.rows(pause)).length > 0);
}

/** Cheap to read, and different after any change that could matter to these tables. */
export async function readFingerprint(
  connection: Connection,
  server: Server,
  tables: readonly SourceTable[],
): Promise<string> {
  const oids = anyOf(tables);
  const parts = [
    `pg_class where oid = ${oids}`,
    `pg_attribute where attrelid = ${oids}`,
    `pg_constraint where conrelid = ${oids}`,
    `pg_index where indrelid = ${oids}`,
    'pg_inherits',
    'pg_enum',
    'pg_publication',
    'pg_publication_rel',
    ...(server.version >= PUBLISHES_SCHEMAS ? ['pg_publication_namespace'] : []),
  ].map((rows) => `select xmin::text::int8 as version from ${rows}`);
  const query = `select count(*), sum(version) from (${parts.join(' union all ')}) each`;
  return (await connection.rows(query, true))[0].join();
}

/**
 * The rows of the catalog by which the tables' changes get into the log, each as `what@version`. One that is taken away
 * and put back has another version, though all looks as it did.
 */
export async function readTies(
  connection: Connection,
  server: Server,
  publication: string,
  tables: readonly SourceTable[],
): Promise<string[]> {
  const own = `(select oid from pg_publication where pubname = ${quoteText(publication)})`;
  const oids = anyOf(tables);
  const lineage = `(select pg_partition_ancestors(oid) from pg_class where oid = ${oids})`;
  const parts = [
    `'the publication@' || xmin from pg_publication where oid = ${own}`,
    `'the publication@' || oid from pg_publication_rel where prpubid = ${own} and prrelid = ${oids}`,
    `'the attachment of a partition@' || inhrelid || '/' || xmin from pg_inherits where inhrelid in ${lineage}`,
  ];
  if (server.version >= PUBLISHES_SCHEMAS) {
    parts.push(`'the publication@' || oid from pg_publication_namespace
      where pnpubid = ${own} and pnnspid in (select relnamespace from pg_class where oid = ${oids})`);
  }
  return (await connection.rows(`select ${parts.join(' union all select ')} order by 1`)).map(([tie]) => tie!);
}

function anyOf(tables: readonly SourceTable[]): string {
  return `any('{${tables.flatMap(({ oid, leaves }) => [oid, ...leaves.map((leaf) => leaf.oid)]).join()}}')`;
}

/** Throws unless the rows that the grid has of a table are still the source's. */
export async function checkDrift(
  connection: Connection,
  server: Server,
  before: FollowedTable,
  now: SourceTable | undefined,
): Promise<void> {
  if (now === undefined) throw new Gap(`the table ${before.path} was dropped at the source`);
  const flaw = flawOf(now, server);
  if (flaw !== undefined) throw mismatch(`${now.path} can no longer be followed: ${flaw}`);
  if (keyOf(now)!.join() !== keyOf(before)!.join()) throw new Gap(`the key of ${now.path} was changed at the source`);
  const gone = before.leaves.find(({ oid }) => !now.leaves.some((leaf) => leaf.oid === oid));
  if (gone !== undefined) throw new Gap(`the partition ${gone.name} was dropped or detached, with its rows`);
  let isRewritten = false;
  for (const leaf of now.leaves) {
    const known = before.leaves.find(({ oid }) => oid === leaf.oid);
    if (known !== undefined) isRewritten ||= known.file !== leaf.file;
    else if (await cameWithRows(connection, leaf)) throw new Gap(`the partition ${leaf.name} was attached with rows`);
  }
  checkColumns(before, withSentColumns(now, server), isRewritten);
}

/**
 * TRUNCATE and VACUUM FULL rewrite a table too, but leave its columns alone, save for forgetting `olderRows`. A change
 * of type forgets that as well, and shows in that it stores the default anew.
 */
function checkColumns(before: FollowedTable, now: SourceTable, isRewritten: boolean): void {
  for (const column of now.columns) {
    const place = `${now.path}.${column.name}`;
    const known = before.columns.find(({ number }) => number === column.number);
    const namesake = before.columns.find(({ name }) => name === column.name);
    const isTaken = (name: string): boolean => before.columns.some((each) => each.name === name);
    if (namesake !== undefined && namesake !== known && now.columns.every(({ name }) => isTaken(name))) {
      throw new Gap(`${place} was replaced by another column of that name`);
    }
    if (known === undefined) {
      if (isRewritten) throw new Gap(`${place} was added in a way that wrote every row anew, which is not logged`);
      continue;
    }
    if (before.places[column.number] === undefined) continue;
    const hasOnlyForgotten =
      known.olderRows !== null && known.defaultId !== null && known.defaultId === column.defaultId;
    const isAltered = known.declared !== column.declared || (known.version !== column.version && !hasOnlyForgotten);
    if (isRewritten && isAltered)
      throw new Gap(`${place} was altered in a way that wrote every row anew, which is not logged`);
    const lost = known.values?.find((value) => column.values?.includes(value) === false);
    if (lost !== undefined) throw new Gap(`a value of the enum of ${place} was renamed`);
  }
}

/** A column that someone else gave the grid holds the source's values only if it is new there too, with one default. */
export function checkNewPlaces(before: FollowedTable, now: FollowedTable, table: TableModel): void {
  for (const source of now.columns) {
    const place = now.places[source.number];
    if (place === undefined || place === before.places[source.number]) continue;
    const { name, type, fallback } = table.columns[place];
    const isNew = !before.columns.some(({ number }) => number === source.number);
    if (isNew && fallback?.kind === 'cell' && sameCell(fallback.cell, olderRowsCell(source, type))) continue;
    throw new Gap(`${table.name}.${name} was added to the cluster's schema, and lacks the source's values`);
  }
}

async function cameWithRows(connection: Connection, { oid, name }: Leaf): Promise<boolean> {
  const attached = `select min(age(xmin)) from pg_inherits where inhrelid in (select pg_partition_ancestors(${oid}))`;
  return (await connection.rows(`select from ${name} where age(xmin) >= (${attached}) limit 1`)).length > 0;
}
