import { skip } from '../../src/schema/skip.ts';
import { literal, quoted, text, type Typed } from './sql-values.ts';
import { type Data, type Link, linksOf, type Table } from './world.ts';

const SIGNS: Data = { eq: '=', ne: '<>', gt: '>', gte: '>=', lt: '<', lte: '<=', like: 'like', ilike: 'ilike' };

/** A row in a statement. Its alias grows with each subquery. */
export interface Source {
  readonly tables: readonly Table[];
  readonly table: Table;
  readonly alias: string;
}

export interface Term {
  readonly sql: string;
  readonly type: Typed;
}

export const all = (terms: readonly string[]) => `(${['true', ...terms].join(' and ')})`;

export function linkNamed({ tables, table }: Source, name: string): Link {
  return linksOf(tables, table).find((link) => link.name === name)!;
}

/** The rows at the other end of a link, and the clauses that find them. */
export function across(source: Source, link: Link): { inner: Source; from: string } {
  const alias = `${source.alias}x`;
  const joined = link.pairs.map(([own, its]) => `${source.alias}.${quoted(own)} = ${alias}.${quoted(its)}`);
  return {
    inner: { ...source, table: link.target, alias },
    from: `from ${link.target.name} ${alias} where ${all(joined)}`,
  };
}

export function pathSql(source: Source, path: string): Term {
  const type = source.table.columns.find(({ name }) => name === path);
  if (type !== undefined) return { sql: `${source.alias}.${quoted(path)}`, type };
  const [name, ...rest] = path.split('.');
  const { inner, from } = across(source, linkNamed(source, name));
  const end = pathSql(inner, rest.join('.'));
  return { sql: `(select ${end.sql} ${from})`, type: end.type };
}

/** With `threeValued`, comparisons keep SQL's own rules for null, as in a check. */
export function whereSql(source: Source, where: Data = {}, threeValued = false): string {
  const terms = Object.entries(where).flatMap(([name, part]): string[] => {
    if (part === skip) return [];
    if (name === 'not') return [`not ${whereSql(source, part, threeValued)}`];
    if (name === 'and' || name === 'or') {
      const items = (part as any[]).filter((item) => item !== skip).map((item) => whereSql(source, item, threeValued));
      return [name === 'and' ? all(items) : `(${['false', ...items].join(' or ')})`];
    }
    const link = linkNamed(source, name);
    return link ? linkSql(source, link, part) : conditionSql(pathSql(source, name), part, threeValued);
  });
  return all(terms);
}

/** Whether a filter goes, anywhere, from a dimension back to the rows that refer to it. */
export function goesBack(source: Source, where: Data | null = {}): boolean {
  return Object.entries(where ?? {}).some(([name, part]) => {
    if (part === skip) return false;
    if (['and', 'or', 'not'].includes(name)) return [part].flat().some((item) => goesBack(source, item));
    const link = linkNamed(source, name);
    if (!link) return false;
    const { inner } = across(source, link);
    if (!link.many) return goesBack(inner, part);
    return Object.values<Data>(part).some((each) => source.table.kind === 'dimension' || goesBack(inner, each));
  });
}

function linkSql(source: Source, link: Link, part: Data | null): string[] {
  const { inner, from } = across(source, link);
  const exists = (test: string) => `exists (select ${from} and ${test})`;
  if (part === null || 'isNull' in part) {
    const isSet = all(link.pairs.map(([own]) => `${source.alias}.${quoted(own)} is not null`));
    return [part?.isNull === false ? `(${isSet})` : `not (${isSet})`];
  }
  if (!link.many) return [exists(whereSql(inner, part))];
  return Object.entries(part).map(([quantifier, where]) => {
    const test = whereSql(inner, where);
    return quantifier === 'some' ? exists(test) : `not ${exists(quantifier === 'every' ? `not ${test}` : test)}`;
  });
}

function conditionSql({ sql, type }: Term, part: any, threeValued: boolean): string[] {
  const operators: Data = part?.constructor === Object ? part : { eq: part };
  return Object.entries(operators).map(([operator, operand]) => {
    const negative = operator === 'ne' || operator === 'notIn';
    if (operator === 'isNull') return `${sql} is ${operand ? '' : 'not '}null`;
    if (operand === null) return `${sql} is ${negative ? 'not ' : ''}null`;
    if (operator === 'in' || operator === 'notIn') {
      const equal = (item: unknown) => `${sql} ${threeValued ? '=' : 'is not distinct from'} ${literal(type, item)}`;
      return `${negative ? 'not ' : ''}(${['false', ...operand.map(equal)].join(' or ')})`;
    }
    const right = operator.endsWith('like') ? `${text(operand)} collate pg_c_utf8` : literal(type, operand);
    const test = `${sql} ${SIGNS[operator]} ${right}`;
    return threeValued ? test : `coalesce(${test}, ${negative})`;
  });
}

export function orderSql(source: Source, orderBy: Data | Data[] = [], ties: readonly string[]): string {
  const terms = [...[orderBy].flat().flatMap(Object.entries), ...ties.map((name) => [name, 'asc'])];
  const sorted = terms.map(([path, direction]) => `${pathSql(source, path).sql} ${direction}`);
  return sorted.length === 0 ? '' : `order by ${sorted.join(', ')}`;
}
