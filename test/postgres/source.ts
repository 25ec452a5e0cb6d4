import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import pg from 'pg';
import { psql } from './programs.ts';

export const LOGICAL = ['wal_level=logical', 'max_replication_slots=100', 'max_wal_senders=100'];

let databases = 0;

/** A new database on the server, with a client that reconnects. */
export async function createSource(port: number, script: string) {
  const name = `source${databases++}`;
  const output = await psql(port, `create database ${name};\n\\c ${name}\n${script}`, '-q', '-v', 'ON_ERROR_STOP=1');
  expect(output).not.to.include('ERROR');
  const url = `postgres://analyst@127.0.0.1:${port}/${name}`;
  const pool = new pg.Pool({ connectionString: url, options: '-c timezone=UTC' }).on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  const rows = async (text, values?) => (await pool.query(text, values)).rows;
  return { name, url, pool, rows, close: () => pool.end() };
}

export function dataPath(set: string, file: string): string {
  return new URL(`../../../shared/data/${set}/${file}`, import.meta.url).pathname;
}

export const ddlOf = (set: string): string => readFileSync(dataPath(set, 'schema.sql'), 'utf8');

/** Both sides write each value as text, so microseconds and long numbers count. */
export async function expectEqualTables(source, grid, paths: Record<string, string> = {}) {
  for (const { name, columns } of grid.schema.toJSON().tables) {
    const list = (cast) => columns.map((column) => `${cast(column, `"${column.name}"`)} as "${column.name}"`).join();
    const plain = ({ type }, column) => (type === 'timestamp' ? `${column}::timestamp::text` : column);
    const typed = ({ type, precision, scale }, column) => {
      if (type === 'decimal') return `${column}::numeric(${precision}, ${scale})`;
      if (type === 'json') return `to_json(${column})`;
      if (type === 'text') return `case when ${column} is not null then format('%s', ${column}) end`;
      return type === 'date' ? `${column}::text` : plain({ type }, column);
    };
    const sorted = (rows) =>
      rows
        .map((row) =>
          JSON.stringify(row, (key, value) => {
            if (row[key] instanceof Uint8Array) return Buffer.from(row[key]).toString('hex');
            return typeof value === 'bigint' || typeof value === 'number' ? String(value) : value;
          }),
        )
        .sort();
    const ours = sorted(await grid.sql(`select ${list(plain)} from "${name}"`));
    const theirs = sorted(await source.rows(`select ${list(typed)} from ${paths[name] ?? `"${name}"`}`));
    const at = theirs.findIndex((row, index) => row !== ours[index]);
    expect(ours[at], `a row of ${name}`).to.equal(theirs[at]);
    expect(ours.length, `the rows of ${name}`).to.equal(theirs.length);
  }
}
