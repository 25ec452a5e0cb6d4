import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PGlite, types } from '@electric-sql/pglite';

export type Row = Record<string, any>;

export interface ForeignKey {
  from: string;
  columns: string[];
  to: string;
  targets: string[];
  nullable: boolean;
}

const namesOf = (table: string, numbers: string) => `array(
  select attname::text from unnest(${numbers}) with ordinality as listed (number, place)
  join pg_attribute on attrelid = ${table} and attnum = number order by place)`;

/** The same files in PostgreSQL, which also says what the keys and foreign keys are. */
export class PostgresOracle {
  readonly keys = new Map<string, string[]>();
  foreignKeys: ForeignKey[] = [];
  private readonly db = new PGlite({
    parsers: { [types.DATE]: (text) => text, [types.TIMESTAMP]: (text) => new Date(`${text}Z`) },
  });

  async load(folder: string): Promise<void> {
    // The grid has no SET NULL, and `schema push` warns that it refuses such a delete instead.
    const ddl = readFileSync(join(folder, 'schema.sql'), 'utf8').replaceAll('ON DELETE SET NULL', 'ON DELETE RESTRICT');
    await this.db.exec(ddl);
    const keys = await this.query(`select conrelid::regclass::text as name, ${namesOf('conrelid', 'conkey')} as key
      from pg_constraint where contype = 'p' and connamespace = 'public'::regnamespace order by 1`);
    this.foreignKeys = (await this.query(`
      select conrelid::regclass::text as from, ${namesOf('conrelid', 'conkey')} as columns,
        confrelid::regclass::text as to, ${namesOf('confrelid', 'confkey')} as targets,
        exists (select from pg_attribute where attrelid = conrelid and attnum = any(conkey) and not attnotnull) as nullable
      from pg_constraint where contype = 'f' order by conname`)) as ForeignKey[];

    // Foreign keys are off while loading, so that the order of the files does not matter.
    await this.db.exec('set session_replication_role = replica');
    for (const { name, key } of keys) {
      this.keys.set(name, key);
      const blob = new Blob([readFileSync(join(folder, `${name}.csv`))]);
      await this.db.query(`copy ${name} from '/dev/blob' (format csv, header match)`, [], { blob });
    }
    await this.db.exec('reset session_replication_role; analyze');
  }

  async query(sql: string, params: unknown[] = []): Promise<Row[]> {
    return (await this.db.query<Row>(sql, params)).rows;
  }

  /** A table's key, for the `order by` that the grid's ordering of text equals. */
  keyOrder(table: string, alias = table): string {
    return this.keys
      .get(table)!
      .map((column) => `${alias}.${column}`)
      .join(', ');
  }

  rows(table: string): Promise<Row[]> {
    return this.query(`select * from ${table} order by ${this.keyOrder(table)}`);
  }

  /** A row's key as the grid takes it. */
  keyOf(table: string, row: Row): unknown {
    const key = this.keys.get(table)!;
    return key.length === 1 ? row[key[0]] : Object.fromEntries(key.map((column) => [column, row[column]]));
  }

  close(): Promise<void> {
    return this.db.close();
  }
}
