import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { DuckDBInstance, type DuckDBValue } from '@duckdb/node-api';
import { parse } from 'csv-parse/sync';
import type { Grid } from 'firngrid';
import postgres from 'postgres';
import { CLI_PATH } from '../firngrid/build.ts';
import { LOOPBACK, scratchDirectory } from '../processes/child.ts';
import type { Database, Query } from './calls.ts';
import type { Row, Table } from './tables.ts';

export interface Connected extends Database {
  close(): void | Promise<void>;
}

const CONNECTIONS = 4;
const CHUNK_ROWS = 500;
const SERIALIZATION_FAILURE = '40001';

export const run = promisify(execFile);

function* chunks(rows: readonly Row[]): Iterable<readonly Row[]> {
  for (let at = 0; at < rows.length; at += CHUNK_ROWS) yield rows.slice(at, at + CHUNK_ROWS);
}

/** No value needs quotes. */
function* csv({ columns }: Table, rows: readonly Row[]): Iterable<string> {
  const line = (row: Row): string =>
    Object.values(row)
      .map((value) => (value instanceof Date ? value.toISOString() : value))
      .join(',');
  yield `${Object.keys(columns).join(',')}\n`;
  for (const chunk of chunks(rows)) yield `${chunk.map(line).join('\n')}\n`;
}

function csvFile(table: Table, rows: readonly Row[]): string {
  const file = join(scratchDirectory(), `${table.name}.csv`);
  writeFileSync(file, [...csv(table, rows)].join(''));
  return file;
}

/** The grid has no `COPY`, so SQL loads it by inserts of many rows. */
function loadByInserts(query: Query): Database['load'] {
  return async ({ name, columns }, rows) => {
    const width = Object.keys(columns).length;
    for (const chunk of chunks(rows)) {
      const tuples = chunk.map((_, row) => Object.keys(columns).map((__, at) => `$${row * width + at + 1}`));
      await query(`insert into ${name} values (${tuples.join('), (')})`, chunk.flatMap(Object.values));
    }
  };
}

export function gridSql(grid: Grid): Database {
  const query: Query = (text, parameters) => grid.sql(text, parameters);
  return {
    query,
    load: loadByInserts(query),
    transaction: (work) => grid.transaction((tx) => work((text, parameters) => tx.sql(text, parameters))),
  };
}

/** The same driver and settings for PostgreSQL and for the grid's port. */
export function overProtocol(port: number, user: string, isPostgres: boolean): Connected {
  const sql = postgres({ host: LOOPBACK, port, user, database: 'postgres', max: CONNECTIONS, fetch_types: false });
  const queryOn =
    (connection: Pick<postgres.Sql, 'unsafe'>): Query =>
    (text, parameters = []) =>
      connection.unsafe(text, parameters as never[], { prepare: true }).execute();
  const transaction: Database['transaction'] = (work) =>
    sql
      .begin('isolation level serializable', (tx) => work(queryOn(tx)))
      .catch((error: postgres.PostgresError) => {
        if (error.code !== SERIALIZATION_FAILURE) throw error;
        return transaction!(work);
      });
  const common = { query: queryOn(sql), transaction, close: () => sql.end() };
  if (!isPostgres) return { ...common, load: loadByInserts(common.query) };
  return {
    ...common,
    load: async (table, rows) =>
      pipeline(csv(table, rows), await sql.unsafe(`copy ${table.name} from stdin (format csv, header)`).writable()),
    listen: (heard) => sql.listen('live', heard),
  };
}

export async function openDuckDb(): Promise<Connected> {
  const options = { threads: String(availableParallelism()), autoinstall_known_extensions: 'false' };
  const instance = await DuckDBInstance.create(':memory:', options);
  const [reader, writer] = [await instance.connect(), await instance.connect()];
  const prepared = new Map<string, ReturnType<typeof reader.prepare>>();
  const query: Query = async (text, parameters) => {
    if (!text.startsWith('select')) return writer.run(text, parameters as DuckDBValue[]).then(() => []);
    if (!prepared.has(text)) prepared.set(text, reader.prepare(text));
    return (await (await prepared.get(text)!).runAndReadAll()).getRowObjectsJson();
  };
  return {
    query,
    load: (table, rows) => query(`copy ${table.name} from '${csvFile(table, rows)}' (header)`),
    close: () => instance.closeSync(),
  };
}

/** A process for each statement, whose parameters must be numbers. */
function byCommand(program: string, flags: readonly string[]): Query {
  return async (text, parameters = []) => {
    const statement = text.replaceAll(/\$(\d)/g, (_, place) => String(parameters[place - 1]));
    return parse((await run(program, [...flags, statement])).stdout, { columns: true });
  };
}

export function firngridCommand(url: string): Database {
  return {
    query: byCommand(process.execPath, [CLI_PATH, 'sql', '--url', url, '--csv']),
    load: (table, rows) => run(process.execPath, [CLI_PATH, 'import', table.name, csvFile(table, rows), '--url', url]),
  };
}

export function psql(port: number, user: string): Database {
  const query = byCommand('psql', ['-Xq', '--csv', `postgres://${user}@${LOOPBACK}:${port}/postgres`, '-c']);
  return {
    query,
    load: (table, rows) => query(`\\copy ${table.name} from '${csvFile(table, rows)}' (format csv, header)`),
  };
}
