import type { Node, SelectStmt } from 'libpg-query';
import { fail, quoted, unsupported } from '../errors.ts';
import { type Column, columnsIn, type Expr, keyOf, reference, termsOf } from '../expression.ts';
import { stringsOf } from '../parse-tree.ts';
import type { Aggregate, ComputedSource, Select, Sorting } from '../select.ts';
import { INT8 } from '../values/types.ts';
import { bindSetCall } from './calls.ts';
import { bindAs, bindTest, settled } from './coercion.ts';
import { bindSetOperation, bindValues, bindWith } from './compounds.ts';
import { bindFrom, bindWhere, functionSource, partOf, product } from './from.ts';
import { handled, locationOf } from './nodes.ts';
import { columnNamed, type Scope } from './scope.ts';
import { bindSorting, sortable } from './sorting.ts';
import { bindTargets, type Target } from './targets.ts';

const EVERY_COLUMN: Node[] = [{ ResTarget: { val: { ColumnRef: { fields: [{ A_Star: {} }] } } } }];

export function bindQuery(outer: Scope, statement: SelectStmt): Select {
  const {
    op,
    valuesLists,
    groupClause = [],
    havingClause,
    distinctClause,
  } = handled(
    statement,
    ...(['withClause', 'op', 'all', 'larg', 'rarg', 'valuesLists', 'fromClause', 'whereClause', 'targetList'] as const),
    ...([
      'groupClause',
      'havingClause',
      'distinctClause',
      'sortClause',
      'limitOffset',
      'limitCount',
      'limitOption',
    ] as const),
  );
  const bare = bindWith(outer, statement.withClause);
  const compound =
    op === 'SETOP_NONE' ? valuesLists && bindValues(bare, valuesLists) : bindSetOperation(bare, statement);
  const part =
    compound === undefined ? bindFrom(bare, statement.fromClause) : partOf(compound, undefined, { alias: undefined });
  const filtered = bindWhere(bare, part, statement.whereClause);
  const aggregates: Aggregate[] = [];
  const scope = bare.with({
    namespace: part.namespace,
    aggregates: compound === undefined ? aggregates : 'this ORDER BY',
  });
  const { targets, sets } = bindResult(scope, compound === undefined ? statement.targetList : EVERY_COLUMN);

  const keys = groupClause.map((node) => sortable(bindGroupKey(scope, node, targets, aggregates), node));
  const having = havingClause === undefined ? [] : termsOf('and', bindTest(scope, havingClause, 'HAVING'));
  const checked: [Expr, unknown][] = [
    ...targets.map(({ value, node }): [Expr, Node] => [value, node]),
    ...having.map((test): [Expr, unknown] => [test, havingClause]),
  ];
  const bindListed =
    (clause: string) =>
    (node: Node): Expr => {
      const value = targetAt(node, targets, clause) ?? settled(scope, scope.expression(node));
      checked.push([value, node]);
      return value;
    };
  const order = (statement.sortClause ?? []).map((item) => bindSorting(item, bindListed('ORDER BY')));
  const distinct = distinctClause && bindDistinct(distinctClause, targets, order, bindListed('DISTINCT ON'));

  const isGrouped = keys.length > 0 || aggregates.length > 0 || havingClause !== undefined;
  if (isGrouped && sets.length > 0) unsupported('a function that gives rows, beside an aggregate or GROUP BY,');
  if (isGrouped) checkGrouped(scope, keys, aggregates, checked);
  if (statement.limitOption === 'LIMIT_OPTION_WITH_TIES') unsupported('WITH TIES', locationOf(statement.limitCount));
  return {
    inputs: scope.level.inputs,
    from: product(filtered, { sources: sets, conditions: [] }),
    grouping: isGrouped ? { keys, aggregates, having } : undefined,
    outputs: targets.map(({ value }) => value),
    columns: targets.map(({ column }) => column),
    order,
    distinct,
    offset: bindCount(scope, statement.limitOffset, 'OFFSET'),
    limit: bindCount(scope, statement.limitCount, 'LIMIT'),
  };
}

/** A result column that gives rows becomes one more source. */
function bindResult(scope: Scope, nodes: readonly Node[] | undefined): { targets: Target[]; sets: ComputedSource[] } {
  const sets: ComputedSource[] = [];
  const targets = bindTargets(scope, nodes, (node) => {
    const application = 'FuncCall' in node ? bindSetCall(scope, node.FuncCall) : undefined;
    if (application === undefined) return scope.expression(node);
    if (sets.length > 0) unsupported('a second result column that gives rows', locationOf(node));
    sets.push(functionSource(application, application.routine.name, false));
    return reference(sets[0].columns[0]);
  });
  return { targets, sets };
}

/** The result column that a bare name or a number stands for. */
function targetAt(node: Node, targets: readonly Target[], clause: string): Expr | undefined {
  if ('A_Const' in node) {
    const { ival, location } = node.A_Const;
    if (ival === undefined) fail('syntaxError', `non-integer constant in ${clause}`, location);
    const position = ival.ival ?? 0;
    return (
      targets[position - 1]?.value ??
      fail('invalidColumnReference', `${clause} position ${position} is not in select list`, location)
    );
  }
  const name = bareName(node);
  const found = targets.filter(({ column }) => column.name === name).map(({ value }) => value);
  if (new Set(found.map(keyOf)).size > 1)
    fail('ambiguousColumn', `${clause} ${quoted(name!)} is ambiguous`, locationOf(node));
  return found.at(0);
}

function bareName(node: Node): string | undefined {
  return 'ColumnRef' in node && node.ColumnRef.fields!.length === 1 ? stringsOf(node.ColumnRef.fields)[0] : undefined;
}

/** Unlike in ORDER BY, a name is a source's column before it is a result's. */
function bindGroupKey(scope: Scope, node: Node, targets: readonly Target[], aggregates: readonly Aggregate[]): Expr {
  const name = bareName(node);
  const isSource = name !== undefined && columnNamed(scope.namespace.columns, name) !== undefined;
  const key =
    (isSource ? undefined : targetAt(node, targets, 'GROUP BY')) ??
    settled(scope, scope.with({ aggregates: 'GROUP BY' }).expression(node));
  if (columnsIn([key]).some((column) => aggregates.some((aggregate) => aggregate.column === column))) {
    fail('groupingError', 'aggregate functions are not allowed in GROUP BY', locationOf(node));
  }
  return key;
}

function bindDistinct(
  nodes: readonly Node[],
  targets: readonly Target[],
  order: readonly Sorting[],
  bind: (node: Node) => Expr,
): Expr[] {
  const isPlain = Object.keys(nodes[0]).length === 0;
  const distinct = isPlain
    ? targets.map(({ value, node }) => sortable(value, node))
    : nodes.map((node) => sortable(bind(node), node));
  const unsorted = new Set(distinct.map(keyOf));
  const listed = new Set(unsorted);
  for (const key of order.map(({ by }) => keyOf(by))) {
    unsorted.delete(key);
    if (listed.has(key)) continue;
    if (isPlain) fail('invalidColumnReference', 'for SELECT DISTINCT, ORDER BY expressions must appear in select list');
    if (unsorted.size > 0)
      fail('invalidColumnReference', 'SELECT DISTINCT ON expressions must match initial ORDER BY expressions');
  }
  return distinct;
}

/** Refuses an expression that could differ between the rows of a group. */
function checkGrouped(
  { namespace, level }: Scope,
  keys: readonly Expr[],
  aggregates: readonly Aggregate[],
  checked: readonly [Expr, unknown][],
): void {
  const grouped = new Set(keys.map(keyOf));
  const keyed = namespace.relations.filter(({ key }) => key?.every((column) => grouped.has(keyOf(column))));
  const settledColumns = new Set<Column>([
    ...level.inputs,
    ...aggregates.map(({ column }) => column),
    ...columnsIn(keyed.flatMap(({ columns }) => columns.map(({ value }) => value))),
  ]);
  const check = (term: Expr, node: unknown): void => {
    if (term.isConstant || grouped.has(keyOf(term))) return;
    if (term.kind === 'column' && !settledColumns.has(term.column)) {
      const rule = 'must appear in the GROUP BY clause or be used in an aggregate function';
      fail('groupingError', `column ${quoted(term.column.name)} ${rule}`, locationOf(node));
    }
    for (const arg of term.args) check(arg, node);
  };
  for (const [term, node] of checked) check(term, node);
}

function bindCount(scope: Scope, node: Node | undefined, clause: string): Expr | undefined {
  const count = node && bindAs(scope.with({ aggregates: clause }), node, INT8, clause);
  if (columnsIn(count === undefined ? [] : [count]).some((column) => !scope.level.inputs.includes(column))) {
    fail('invalidColumnReference', `argument of ${clause} must not contain variables`, locationOf(node));
  }
  return count;
}
