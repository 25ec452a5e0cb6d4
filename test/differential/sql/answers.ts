import type { Session } from '../../../src/client/transactions/session.ts';
import type { Database } from '../../../src/sql/database.ts';
import { sqlStateOf } from '../../../src/sql/errors.ts';
import { arrayOf } from '../../../src/sql/values/arrays.ts';
import { TYPES } from '../../../src/sql/values/types.ts';
import { Oracle } from '../oracle.ts';

export type Texts = (string | null)[];

/** A statement's result in PostgreSQL's text form, or its SQLSTATE. */
export type Answer =
  | { names: string[]; types: number[]; rows: Texts[]; count: number }
  | { state: string; position: number | undefined; message: string };

const OIDS = [...TYPES, ...TYPES.map(arrayOf)].map(({ oid }) => oid);
const AS_TEXT = Object.fromEntries(OIDS.map((oid) => [oid, (text: string) => text]));

export class SqlOracle extends Oracle {
  exec(sql: string) {
    return this.db.exec(sql);
  }

  async ask(sql: string, parameters: Texts = []): Promise<Answer> {
    try {
      const options = { rowMode: 'array', parsers: AS_TEXT, serializers: AS_TEXT } as const;
      const { fields, rows, affectedRows } = await this.db.query<Texts>(sql, parameters, options);
      const [names, types] = [fields.map(({ name }) => name), fields.map(({ dataTypeID }) => dataTypeID)];
      return { names, types, rows, count: affectedRows || rows.length };
    } catch (error: any) {
      if (error.code === undefined) throw error;
      return { state: error.code, position: error.position && Number(error.position), message: error.message };
    }
  }
}

export async function askGrid(
  database: Database,
  sql: string,
  parameters: Texts = [],
  transaction?: Session,
): Promise<Answer> {
  try {
    const prepared = database.prepareText(sql);
    const { columns = [] } = prepared;
    const { rows, count } = await prepared.run(
      parameters.map((text, at) => (text === null ? null : prepared.parameters[at].parse(text))),
      { transaction },
    );
    return {
      names: columns.map(({ name }) => name),
      types: columns.map(({ type }) => type.oid),
      rows: rows.map((row) => row.map((value, at) => (value === null ? null : columns[at].type.format(value)))),
      count,
    };
  } catch (error: any) {
    return { state: sqlStateOf(error), position: error.position, message: error.code ? error.message : error.stack };
  }
}

/** What two answers must share. Rows are in order only if the statement ends with an ORDER BY of its own. */
export function essence(sql: string, answer: Answer) {
  if ('state' in answer) return { state: answer.state };
  let outer = sql;
  for (let before = ''; before !== outer; outer = outer.replace(/\([^()]*\)/g, '')) before = outer;
  const rows = answer.rows.map((row) => JSON.stringify(row));
  return { names: answer.names, count: answer.count, rows: /order by/i.test(outer) ? rows : rows.toSorted() };
}
