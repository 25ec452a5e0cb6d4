import type { Alias, JoinExpr, Node, RangeFunction, RangeSubselect, RangeVar } from 'libpg-query';
import type { TableView } from '../../plan/view.ts';
import { fail, quoted, unsupported } from '../errors.ts';
import { type Expr, reference, termsOf } from '../expression.ts';
import { SQL_LIMITS } from '../limits.ts';
import { stringsOf } from '../parse-tree.ts';
import type { ComputedSource, From, Source, TableSource } from '../select.ts';
import { modifierOfColumn, typeOfColumn } from '../values/cells.ts';
import { TALLY } from '../values/types.ts';
import type { Row, Value } from '../values/value.ts';
import { type Application, bindSetCall } from './calls.ts';
import { bindTest, cast, settled, settledQuery, sharedType } from './coercion.ts';
import { USER_SCHEMA } from './names.ts';
import { builtInName, expectNode, handled, itemsOf, refuseNode } from './nodes.ts';
import { operate } from './operators.ts';
import {
  caseHint,
  columnNamed,
  type Named,
  namedColumns,
  type Namespace,
  newColumn,
  NO_NAMES,
  refuseColumn,
  type Relation,
  type Scope,
} from './scope.ts';

/** A part of FROM: its rows, and the names that it gives. */
export interface FromPart {
  readonly from: From;
  readonly namespace: Namespace;
}

export const NO_ROWS: FromPart = { from: { sources: [], conditions: [] }, namespace: NO_NAMES };

export function bindFrom(scope: Scope, nodes: readonly Node[] = []): FromPart {
  return nodes.reduce((before, node) => beside(before, bindItem(scope, node, before.namespace)), NO_ROWS);
}

/** The rows of a part of FROM that pass a WHERE. */
export function bindWhere(scope: Scope, { from, namespace }: FromPart, where: Node | undefined): From {
  if (where === undefined) return from;
  return narrowed(from, termsOf('and', bindTest(scope.with({ namespace, aggregates: 'WHERE' }), where, 'WHERE')));
}

export function viewNamed(scope: Scope, node: RangeVar): TableView {
  const {
    schemaname,
    relname = '',
    location,
  } = handled(node, 'schemaname', 'relname', 'inh', 'relpersistence', 'alias');
  const { names } = scope.binding;
  const name = quoted(schemaname === undefined ? relname : `${schemaname}.${relname}`);
  return (
    names.view(relname, schemaname) ??
    fail('undefinedTable', `relation ${name} does not exist${caseHint(relname, names.views.keys())}`, location)
  );
}

export function tablePart(view: TableView, alias: Alias | undefined): FromPart & { source: TableSource } {
  const columns = view.columns.map((column) => newColumn(column.name, typeOfColumn(column), modifierOfColumn(column)));
  const key = view.table.key.map((position) => reference(columns[view.columns.indexOf(view.table.columns[position])]));
  const source: TableSource = { kind: 'table', view, columns };
  return { ...partOf(source, alias, { alias: view.table.name, schema: USER_SCHEMA, key }), source };
}

/** The rows of a function that gives a set. */
export function functionSource({ routine, args }: Application, name: string, isNumbered: boolean): ComputedSource {
  const rows = (values: readonly Value[]): Row[] => {
    const items =
      routine.takesNull !== true && values.includes(null) ? [] : (routine.run(...(values as never[])) as Value[]);
    return items.map((item, at) => (isNumbered ? [item, at + 1] : [item]));
  };
  const columns = [newColumn(name, routine.returns), ...(isNumbered ? [newColumn('ordinality', TALLY)] : [])];
  return { kind: 'rows', name: routine.name, args, columns, rows };
}

export function partOf(
  source: TableSource | ComputedSource,
  alias: Alias | undefined,
  unaliased: Omit<Relation, 'columns'>,
): FromPart {
  const namespace = aliased({ ...unaliased, columns: namedColumns(source.columns) }, alias);
  return { from: { sources: [source], conditions: [] }, namespace };
}

export function renamed<T extends { readonly name: string }>(columns: readonly T[], names: readonly string[]): T[] {
  if (names.length > columns.length)
    fail('invalidColumnReference', `${names.length} names are given for ${columns.length} columns`);
  return columns.map((column, at) => ({ ...column, name: names[at] ?? column.name }));
}

function aliased(relation: Relation, alias: Alias | undefined): Namespace {
  if (alias === undefined) return { relations: [relation], columns: relation.columns };
  const columns = renamed(relation.columns, stringsOf(alias.colnames));
  return { relations: [{ alias: alias.aliasname, key: relation.key, columns }], columns };
}

/** `before` is what stands to its left, which it can read if it is LATERAL. */
function bindItem(scope: Scope, node: Node, before: Namespace): FromPart {
  return scope.within(node, () => {
    if ('RangeVar' in node) return bindNamed(scope, node.RangeVar);
    if ('JoinExpr' in node) return bindJoin(scope, node.JoinExpr, before);
    const lateral = scope.with({ namespace: before, aggregates: 'FROM' });
    if ('RangeFunction' in node) return bindFunction(lateral, node.RangeFunction);
    if ('RangeSubselect' in node)
      return bindDerived(node.RangeSubselect.lateral === true ? lateral : scope, node.RangeSubselect);
    return refuseNode(node);
  });
}

function bindNamed(scope: Scope, node: RangeVar): FromPart {
  const { schemaname, relname = '', alias } = handled(node, 'schemaname', 'relname', 'inh', 'relpersistence', 'alias');
  scope.binding.sources++;
  const withQuery = schemaname === undefined ? scope.withQueries.get(relname) : undefined;
  if (withQuery !== undefined) {
    const { query, names, shared } = withQuery;
    shared.uses++;
    scope.descend(withQuery.depth);
    return partOf({ kind: 'query', query, shared, args: [], columns: renamed(query.columns, names) }, alias, {
      alias: relname,
    });
  }
  const memory = scope.binding.names.memoryRelation(relname, schemaname);
  if (memory === undefined) return tablePart(viewNamed(scope, node), alias);
  const columns = memory.columns.map(({ name, type }) => newColumn(name, type));
  return partOf({ kind: 'rows', name: relname, args: [], columns, rows: () => memory.rows() }, alias, {
    alias: relname,
    schema: memory.schema,
  });
}

function bindDerived(scope: Scope, node: RangeSubselect): FromPart {
  const { subquery, alias } = handled(node, 'lateral', 'subquery', 'alias');
  const nested = scope.nested(expectNode(subquery!, 'SelectStmt'));
  const query = settledQuery(scope, nested.query);
  return partOf({ kind: 'query', query, args: nested.args, columns: renamed(query.columns, []) }, alias, {
    alias: undefined,
  });
}

function bindFunction(scope: Scope, node: RangeFunction): FromPart {
  const { functions, ordinality = false, alias } = handled(node, 'lateral', 'functions', 'ordinality', 'alias');
  const [item] = itemsOf(functions![0]);
  const called = expectNode(item, 'FuncCall');
  const name = builtInName(called.funcname, called.location);
  const application = bindSetCall(scope, called) ?? asOneRow(name, settled(scope, scope.expression(item)));
  const column = name.includes('_array_elements') ? 'value' : (alias?.aliasname ?? name);
  return partOf(functionSource(application, column, ordinality), alias, { alias: name });
}

function asOneRow(name: string, value: Expr): Application {
  return { routine: { name, returns: value.type, takesNull: true, run: (only: Value) => [only] }, args: [value] };
}

function bindJoin(scope: Scope, node: JoinExpr, before: Namespace): FromPart {
  const { jointype, larg, rarg, quals, alias } = handled(
    node,
    'jointype',
    'larg',
    'rarg',
    'quals',
    'isNatural',
    'usingClause',
    'alias',
  );
  const left = bindItem(scope, larg!, before);
  const right = bindItem(scope, rarg!, jointype === 'JOIN_RIGHT' ? before : together(before, left.namespace));
  if (jointype === 'JOIN_FULL') scope.within(rarg!, () => unsupported('FULL JOIN'));
  const both = together(left.namespace, right.namespace);
  const { equalities, columns } = bindUsing(scope, node, left.namespace.columns, right.namespace.columns);
  const on =
    quals === undefined
      ? equalities
      : termsOf('and', bindTest(scope.with({ namespace: both, aggregates: 'JOIN conditions' }), quals, 'JOIN/ON'));
  const [kept, optional] = jointype === 'JOIN_RIGHT' ? [right.from, left.from] : [left.from, right.from];
  const joined = narrowed(optional, on);
  const from = product(
    kept,
    jointype === 'JOIN_INNER' ? joined : { sources: [{ kind: 'left', from: joined }], conditions: [] },
  );
  return {
    from,
    namespace: alias === undefined ? { ...both, columns } : aliased({ alias: undefined, columns }, alias),
  };
}

/** A column of USING or NATURAL appears once, and first. */
function bindUsing(
  scope: Scope,
  join: JoinExpr,
  left: readonly Named[],
  right: readonly Named[],
): { equalities: Expr[]; columns: Named[] } {
  const isShared = (name: string): boolean => right.some((column) => column.name === name);
  const names = join.isNatural === true ? left.map(({ name }) => name).filter(isShared) : stringsOf(join.usingClause);
  if (new Set(names).size < names.length) fail('duplicateColumn', 'a column appears more than once in USING');
  const pairs = names.map((name) => [left, right].map((side) => columnNamed(side, name) ?? refuseColumn([name], side)));
  const merged = pairs.map((pair, at) => {
    const type = sharedType(
      pair.map((side) => side.type),
      'JOIN/USING',
    );
    // Either side would do for an inner join, and PostgreSQL takes one that needs no cast.
    const takesRight = join.jointype === 'JOIN_RIGHT' || (join.jointype === 'JOIN_INNER' && pair[0].type !== type);
    return { name: names[at], value: cast(scope, pair[Number(takesRight)], type) };
  });
  const others = [...left, ...right].filter(({ name }) => !names.includes(name));
  return { equalities: pairs.map((pair) => operate(scope, '=', pair)), columns: [...merged, ...others] };
}

export function beside(left: FromPart, right: FromPart): FromPart {
  return { from: product(left.from, right.from), namespace: together(left.namespace, right.namespace) };
}

export function product(left: From, right: From): From {
  const sources = [...left.sources, ...right.sources];
  if (countOf(sources) > SQL_LIMITS.sources)
    fail('statementTooComplex', `a SELECT may join ${SQL_LIMITS.sources} tables`);
  return { sources, conditions: [...left.conditions, ...right.conditions] };
}

function countOf(sources: readonly Source[]): number {
  return sources.reduce((count, source) => count + (source.kind === 'left' ? countOf(source.from.sources) : 1), 0);
}

function narrowed({ sources, conditions }: From, more: readonly Expr[]): From {
  return { sources, conditions: [...conditions, ...more] };
}

function together(left: Namespace, right: Namespace): Namespace {
  for (const { alias } of right.relations) {
    if (alias !== undefined && left.relations.some((relation) => relation.alias === alias)) {
      fail('duplicateAlias', `table name ${quoted(alias)} specified more than once`);
    }
  }
  return { relations: [...left.relations, ...right.relations], columns: [...left.columns, ...right.columns] };
}
