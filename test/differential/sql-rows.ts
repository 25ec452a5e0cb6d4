import { across, linkNamed, orderSql, pathSql, type Source, whereSql } from './sql-filters.ts';
import { asText, parse } from './sql-values.ts';
import type { Data } from './world.ts';

/** An expression that gives JSON, and how to make the grid's answer of it. */
export interface Selection {
  readonly sql: string;
  readonly read: (json: any) => any;
}

export function rowSql(source: Source, query: Data = {}): Selection {
  const names: string[] = query.select ?? source.table.columns.map(({ name }) => name);
  const fields = names.map((name): [string, Selection] => {
    const { sql, type } = pathSql(source, name);
    return [name, { sql: asText(type, sql), read: (written) => parse(type, written) }];
  });
  for (const [name, part] of Object.entries<any>(query.with ?? {})) {
    if (part === false) continue;
    const link = linkNamed(source, name);
    const { inner, from } = across(source, link);
    const options = part === true ? {} : part;
    const parent = rowSql(inner, options);
    fields.push([
      name,
      link.many ? listSql(inner, from, options) : { ...parent, sql: `(select ${parent.sql} ${from})` },
    ]);
  }
  return {
    sql: `json_build_array(${fields.map(([, { sql }]) => sql).join(', ')})`,
    read: (json) => json && Object.fromEntries(fields.map(([name, { read }], at) => [name, read(json[at])])),
  };
}

/** `from` ends in a `where` clause. */
export function listSql(source: Source, from: string, query: Data): Selection {
  const row = rowSql(source, query);
  const order = orderSql(source, query.orderBy, source.table.key);
  const rows = `select ${row.sql} ${from} and ${whereSql(source, query.where)} ${order} limit ${query.limit ?? 'all'}`;
  return { sql: `to_json(array(${rows}))`, read: (json) => json.map(row.read) };
}
