import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import * as arrow from '@uwdata/flechette';
import { SQL_TABLES, type SqlTypes } from '../peers/sql.ts';
import { scratchDirectory } from '../processes/child.ts';
import { TABLE_NAMES, type TableName } from './shop.ts';

const TYPES: SqlTypes = { int: 'integer', text: 'varchar', money: 'decimal(12, 2)', time: 'timestamp' };
const ARROW_TYPES = { int: arrow.int32(), text: arrow.utf8(), money: arrow.decimal128(12, 2), time: arrow.timestamp() };
const AS_ARROW_TAKES = {
  int: String,
  text: String,
  money: (column: string): string => `(100 * ${column})::bigint`,
  time: (column: string): string => `epoch_ms(${column})::double`,
};
const ARROW_BATCH_ROWS = 65_536;
const COPY_OPTIONS = {
  'csv.gz': 'format csv, compression gzip',
  tsv: "format csv, delimiter '\t'",
  jsonl: 'format json',
  json: 'format json, array true',
  parquet: 'format parquet',
};

export type Ending = keyof typeof COPY_OPTIONS | 'csv' | 'arrow';

/** A folder with the same rows in the same order, as another program writes them in that format. */
export async function converted(csvFolder: string, ending: Ending): Promise<string> {
  if (ending === 'csv') return csvFolder;
  const folder = scratchDirectory();
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  for (const table of TABLE_NAMES) {
    const types = Object.values(SQL_TABLES[table].columns).map((type) => `'${TYPES[type]}'`);
    const rows = `from read_csv('${join(csvFolder, table)}.csv', header = true, types = [${types.join()}])`;
    const path = join(folder, `${table}.${ending}`);
    if (ending !== 'arrow') await connection.run(`copy (${rows}) to '${path}' (${COPY_OPTIONS[ending]})`);
    else {
      const plain = Object.entries(SQL_TABLES[table].columns).map(([name, type]) => AS_ARROW_TAKES[type](`"${name}"`));
      writeFileSync(
        path,
        arrowFile(table, (await connection.runAndReadAll(`select ${plain.join()} ${rows}`)).getColumns()),
      );
    }
  }
  connection.closeSync();
  instance.closeSync();
  return folder;
}

function arrowFile(table: TableName, values: unknown[][]): Uint8Array {
  const columns = Object.entries(SQL_TABLES[table].columns).map(([name, type], at): [string, arrow.Column<unknown>] => [
    name,
    arrow.columnFromArray(values[at], ARROW_TYPES[type], { maxBatchRows: ARROW_BATCH_ROWS }),
  ]);
  return arrow.tableToIPC(arrow.tableFromColumns(columns), { format: 'file' })!;
}
