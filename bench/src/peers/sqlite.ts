import Database from 'better-sqlite3';
import type { Tuning } from '../measure/contest.ts';
import { TABLE_NAMES, type Dataset, type JoinedReads } from '../workload/shop.ts';
import { columnList, FLAT_JOIN, jsonJoin, ONE_ORDER, SQL_TABLES, type SqlTypes } from './sql.ts';

const TYPES: SqlTypes = { int: 'integer', text: 'text', money: 'text', time: 'integer' };

export class Sqlite {
  readonly tunings: readonly Tuning<Pick<JoinedReads, 'joined'>>[];
  private readonly database: Database.Database = new Database(':memory:');

  constructor(data: Dataset) {
    this.database.transaction(() => this.load(data))();
    this.database.exec('analyze');
    this.tunings = [FLAT_JOIN, jsonJoin('json_group_array', 'json_array')].map((form) => {
      const statement = this.database.prepare<[number], unknown[]>(form.sql(ONE_ORDER).replace('$1', '?')).raw();
      return { name: form.name, client: { joined: (orderId) => form.assemble(statement.all(orderId))[0] } };
    });
  }

  close(): void {
    this.database.close();
  }

  private load(data: Dataset): void {
    for (const table of TABLE_NAMES) {
      const { columns, key } = SQL_TABLES[table];
      // Either way the rows are stored in key order.
      const clustering = key === 'id' ? '' : 'without rowid';
      this.database.exec(`create table "${table}" (${columnList(table, TYPES)}, primary key (${key})) ${clustering}`);
      const insert = this.database.prepare(`insert into "${table}" values (${Object.keys(columns).fill('?').join()})`);
      for (const row of data[table]) {
        insert.run(Object.values(row).map((value) => (value instanceof Date ? value.getTime() : value)));
      }
    }
  }
}
