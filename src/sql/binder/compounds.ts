import type { Node, SelectStmt, WithClause } from 'libpg-query';
import { fail, quoted, unsupported } from '../errors.ts';
import type { Expr } from '../expression.ts';
import { SQL_LIMITS } from '../limits.ts';
import { stringsOf } from '../parse-tree.ts';
import type { ComputedSource, SetOperator } from '../select.ts';
import { comparatorFor } from '../values/compare.ts';
import type { Row, Value } from '../values/value.ts';
import { cast, convertOutputs, settledQuery, sharedType, unify } from './coercion.ts';
import { renamed } from './from.ts';
import { expectNode, handled, itemsOf, locationOf } from './nodes.ts';
import { newColumn, type Scope } from './scope.ts';

/** The scope in which the queries of a WITH have their names. */
export function bindWith(outer: Scope, clause: WithClause | undefined): Scope {
  const seen = new Set<string>();
  return (clause === undefined ? [] : handled(clause, 'ctes').ctes!).reduce((scope, node) => {
    const {
      ctename = '',
      aliascolnames,
      ctequery,
      location,
    } = handled(expectNode(node, 'CommonTableExpr'), 'ctename', 'aliascolnames', 'ctequery', 'ctematerialized');
    if (seen.has(ctename))
      fail('duplicateAlias', `WITH query name ${quoted(ctename)} specified more than once`, location);
    seen.add(ctename);
    if (!('SelectStmt' in ctequery!)) unsupported('INSERT, UPDATE or DELETE in WITH', location);
    const { binding } = scope;
    const { deepest } = binding;
    binding.deepest = 0;
    const { query, args } = scope.nested(ctequery.SelectStmt);
    const depth = binding.deepest - binding.depth;
    binding.deepest = Math.max(deepest, binding.deepest);
    if (args.length > 0) unsupported("a WITH query that reads an outer query's row", location);
    const names = renamed(query.columns, stringsOf(aliascolnames)).map(({ name }) => name);
    const withQuery = { query: settledQuery(scope, query), names, shared: { uses: 0 }, depth };
    if (seen.size > SQL_LIMITS.withQueries)
      fail('statementTooComplex', `a WITH may have ${SQL_LIMITS.withQueries} queries`, location);
    return scope.with({ withQueries: new Map(scope.withQueries).set(ctename, withQuery) });
  }, outer);
}

export function bindSetOperation(scope: Scope, { op, all = false, larg, rarg }: SelectStmt): ComputedSource {
  const title = op!.replace('SETOP_', '');
  const operator = title.toLowerCase() as SetOperator;
  const nested = [scope.nested(larg!), scope.nested(rarg!)];
  const [left, right] = nested.map(({ query }) => query.columns);
  if (left.length !== right.length)
    fail('syntaxError', `each ${title} query must have the same number of columns`, locationOf(rarg));
  const columns = left.map(({ name, type }, at) => newColumn(name, sharedType([type, right[at].type], title)));
  if (!all || operator !== 'union') for (const { type } of columns) comparatorFor(type);
  const sides = nested.map(({ query }) => convertOutputs(query, (output, at) => cast(scope, output, columns[at].type)));
  return { kind: 'set', operator, all, sides, columns, args: nested.flatMap(({ args }) => args) };
}

export function bindValues(outer: Scope, lists: readonly Node[]): ComputedSource {
  const scope = outer.with({ aggregates: 'VALUES' });
  const rows = valueLists(lists).map((items) => items.map((item) => scope.expression(item)));
  const byColumn = rows[0].map((_, at) =>
    unify(
      scope,
      rows.map((row) => row[at]),
      'VALUES',
    ),
  );
  return valuesSource(rows.map((row, place) => row.map((_, at) => byColumn[at][place])));
}

export function valueLists(lists: readonly Node[]): Node[][] {
  const rows = lists.map(itemsOf);
  const odd = rows.find((row) => row.length !== rows[0].length);
  return odd === undefined ? rows : fail('syntaxError', 'VALUES lists must all be the same length', locationOf(odd));
}

export function valuesSource(lists: readonly (readonly Expr[])[]): ComputedSource {
  const columns = lists[0].map(({ type }, at) => newColumn(`column${at + 1}`, type));
  const width = columns.length;
  const rows = (values: readonly Value[]): Row[] => lists.map((_, at) => values.slice(at * width, (at + 1) * width));
  return { kind: 'rows', name: 'VALUES', args: lists.flat(), columns, rows };
}
