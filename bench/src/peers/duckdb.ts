import { availableParallelism } from 'node:os';
import {
  DuckDBDataChunkWriter,
  DuckDBInstance,
  JSToDuckDBValueConverter,
  type DuckDBConnection,
} from '@duckdb/node-api';
import { TABLE_NAMES, type Dataset } from '../workload/shop.ts';
import { starSql, type StarQuery } from '../workload/star.ts';
import { columnList, SQL_TABLES, type SqlTypes } from './sql.ts';

const STAGED_TYPES: SqlTypes = { int: 'integer', text: 'varchar', money: 'varchar', time: 'timestamp' };
/** Eight digits keep `qty * price` in 64 bits; a wider decimal would send DuckDB down its slower 128-bit path. */
const TYPES: SqlTypes = { ...STAGED_TYPES, money: 'decimal(8, 2)' };

/** Grouping by enums instead of text halves DuckDB's time. */
const ENUM_COLUMNS = { region: 'name', nation: 'name', category: 'name', order: 'status' };

export class DuckDb {
  private readonly instance: DuckDBInstance;
  private readonly connection: DuckDBConnection;

  private constructor(instance: DuckDBInstance, connection: DuckDBConnection) {
    this.instance = instance;
    this.connection = connection;
  }

  static async open(data: Dataset): Promise<DuckDb> {
    const instance = await DuckDBInstance.create(':memory:', {
      threads: String(availableParallelism()),
      autoinstall_known_extensions: 'false',
    });
    const connection = await instance.connect();
    for (const table of TABLE_NAMES) {
      await connection.run(`create table staged (${columnList(table, STAGED_TYPES)})`);
      const appender = await connection.createAppender('staged');
      const writer = DuckDBDataChunkWriter.forAppender(appender, { converter: JSToDuckDBValueConverter });
      for (const row of data[table]) writer.appendRow(Object.values(row));
      writer.flush();
      appender.closeSync();
      await connection.run(`create table "${table}" (${columnList(table, TYPES)}, primary key (${SQL_TABLES[table].key}));
        insert into "${table}" from staged; drop table staged`);
    }
    for (const [table, column] of Object.entries(ENUM_COLUMNS)) {
      await connection.run(`create type ${table}_label as enum (select distinct ${column} from "${table}" order by 1);
        alter table "${table}" alter ${column} type ${table}_label`);
    }
    await connection.run('analyze');
    return new DuckDb(instance, connection);
  }

  async star(query: StarQuery): Promise<unknown> {
    return (await this.connection.runAndReadAll(starSql(query))).getRowObjectsJS();
  }

  async prepareStar(query: StarQuery): Promise<() => Promise<unknown>> {
    const statement = await this.connection.prepare(starSql(query));
    return async () => (await statement.runAndReadAll()).getRowObjectsJS();
  }

  close(): void {
    this.connection.closeSync();
    this.instance.closeSync();
  }
}
