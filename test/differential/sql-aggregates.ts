import { orderSql, pathSql, type Source, type Term, whereSql } from './sql-filters.ts';
import type { Selection } from './sql-rows.ts';
import { asText, parse, text } from './sql-values.ts';
import type { Column, Data } from './world.ts';

const SIGNS: Data = { add: '+', sub: '-', mul: '*', div: '/' };
const RANGES: Data = {
  int: '-9007199254740991 and 9007199254740991',
  bigint: '-9223372036854775808 and 9223372036854775807',
};

/** A float whose last digits depend on the order in which it was summed. */
export class Roughly {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

export class Overflow extends Error {}

export function aggregateSql(source: Source, query: Data): Selection {
  const groups = Object.entries(query.groupBy ?? {}).map(([name, by]) => ({
    name,
    rough: false,
    ...groupSql(source, by),
  }));
  const measures = Object.entries<Data>(query.select ?? {}).map(([name, part]) => ({
    name,
    ...measureSql(source, part),
  }));
  const outputs = [...groups, ...measures];
  const grouped = `select ${outputs.map(({ name, sql }) => `${sql} as ${name}`).join(', ')}
    from ${source.table.name} ${source.alias} where ${whereSql(source, query.where)}
    group by ${groups.map((_, at) => at + 1).join(', ') || '()'}`;
  const columns = outputs.map(({ name, type }) => ({ ...type, name }) as Column);
  const result: Source = { tables: [], table: { ...source.table, columns }, alias: 'g' };
  const fields = outputs.map(({ name, type }) => asText(type, name));
  const order = orderSql(result, query.orderBy, Object.keys(query.groupBy ?? {}));
  const rows = `select json_build_array(${fields.join(', ')}) from g where ${whereSql(result, query.having)}
    ${order} limit ${query.limit ?? 'all'}`;
  const misfits = measures
    .filter(({ type }) => RANGES[type.type])
    .map(({ name, type }) => `${name} not between ${RANGES[type.type]}`);
  const overflows = `select count(*) filter (where ${['false', ...misfits].join(' or ')}) from g`;
  return {
    sql: `(with g as materialized (${grouped}) select json_build_array((${overflows}), array(${rows})))`,
    read: ([overflowed, found]) => {
      if (overflowed > 0) throw new Overflow();
      const value = ({ type, rough }: (typeof outputs)[number], written: string | null) => {
        const parsed = parse(type, written);
        if (typeof parsed !== 'number') return parsed;
        return rough ? new Roughly(parsed) : parsed + 0;
      };
      return found.map((row: string[]) =>
        Object.fromEntries(outputs.map((output, at) => [output.name, value(output, row[at])])),
      );
    },
  };
}

function groupSql(source: Source, by: any): Term {
  if (typeof by === 'string') return pathSql(source, by);
  const { sql, type } = pathSql(source, by.of);
  if (type.type === 'date') return { sql: `date_trunc(${text(by.trunc)}, ${sql}::timestamp)::date`, type };
  return { sql: `date_trunc(${text(by.trunc)}, ${sql}, ${text(by.tz ?? 'UTC')})`, type };
}

function measureSql(source: Source, { where, ...measure }: Data): Term & { rough: boolean } {
  const [[kind, of]] = Object.entries(measure);
  const filter = `filter (where ${whereSql(source, where)})`;
  const counted = (what: string) => ({ sql: `count(${what}) ${filter}`, type: { type: 'int' } as const, rough: false });
  if (of === true) return counted('*');
  const { sql, type } = expressionSql(source, of, false);
  if (kind === 'count' || kind === 'countDistinct') return counted(`${kind === 'count' ? '' : 'distinct'} ${sql}`);
  const rough = type.type === 'float' && typeof of !== 'string';
  if (kind === 'min' || kind === 'max') {
    // Not every type has `min` and `max`, but every one sorts.
    const sorted = `array_agg(${sql} order by ${sql} ${kind === 'min' ? 'asc' : 'desc'} nulls last) ${filter}`;
    return { sql: `(${sorted})[1]`, type, rough };
  }
  const sum = `sum(${sql}) ${filter}`;
  if (kind === 'sum') return { sql: `coalesce(${sum}, round(0, ${type.scale ?? 0}))`, type, rough };
  if (type.type === 'decimal') return { sql: `avg(${sql}) ${filter}`, type, rough };
  return { sql: `(${sum})::float8 / nullif(count(${sql}) ${filter}, 0)`, type: { type: 'float' }, rough };
}

function expressionSql(source: Source, part: any, besideDecimal: boolean): Term {
  if (typeof part === 'string' && Number.isNaN(Number(part))) return pathSql(source, part);
  if (typeof part !== 'object') {
    const scale = String(part).split('.')[1]?.length ?? 0;
    if (typeof part === 'string' || (scale > 0 && besideDecimal))
      return { sql: `(${part})::numeric`, type: { type: 'decimal', scale } };
    if (scale > 0) return { sql: `(${part})::float8`, type: { type: 'float' } };
    return { sql: `(${part})::numeric`, type: { type: typeof part === 'bigint' ? 'bigint' : 'int' } };
  }
  const [[operator, operands]] = Object.entries<any[]>(part);
  if (operands.length < 2) throw new Error('arithmetic needs two terms');
  const hasDecimal = operands.some((operand) => expressionSql(source, operand, false).type.type === 'decimal');
  return operands
    .map((operand) => expressionSql(source, operand, hasDecimal))
    .reduce((left, right) => combine(operator, left, right));
}

function combine(operator: string, left: Term, right: Term): Term {
  const has = (type: string) => left.type.type === type || right.type.type === type;
  const sql = (cast: string) => `((${left.sql})::${cast} ${SIGNS[operator]} (${right.sql})::${cast})`;
  if (has('float') || (operator === 'div' && !has('decimal'))) return { sql: sql('float8'), type: { type: 'float' } };
  if (!has('decimal')) return { sql: sql('numeric'), type: { type: has('bigint') ? 'bigint' : 'int' } };
  const scales = [left.type.scale ?? 0, right.type.scale ?? 0];
  if (operator !== 'div') {
    return {
      sql: sql('numeric'),
      type: { type: 'decimal', scale: operator === 'mul' ? scales[0] + scales[1] : Math.max(...scales) },
    };
  }
  const scale = Math.max(16, ...scales);
  return {
    sql: `round(round((${left.sql})::numeric, ${scale + 90}) / ${right.sql}, ${scale})`,
    type: { type: 'decimal', scale },
  };
}
