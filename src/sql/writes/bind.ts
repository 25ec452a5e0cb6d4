import type {
  DeleteStmt,
  InsertStmt,
  Node,
  OnConflictClause,
  RangeVar,
  ResTarget,
  ReturningClause,
  UpdateStmt,
} from 'libpg-query';
import type { TableView } from '../../plan/view.ts';
import { convertOutputs, settled, tryCast, withModifier } from '../binder/coercion.ts';
import { bindWith, valueLists, valuesSource } from '../binder/compounds.ts';
import { beside, bindFrom, bindWhere, type FromPart, NO_ROWS, tablePart, viewNamed } from '../binder/from.ts';
import { expectNode, handled, locationOf } from '../binder/nodes.ts';
import { refuseColumn, type Scope } from '../binder/scope.ts';
import { bindTargets } from '../binder/targets.ts';
import { fail, quoted, unsupported } from '../errors.ts';
import { type Column, columnsIn, constant, type Expr, reference } from '../expression.ts';
import { ASSIGNMENT } from '../functions/casts.ts';
import { plainSelect, type Select } from '../select.ts';
import type { Assignments, Change, Insert, OnConflict } from './write.ts';

/** The table that a statement writes. */
interface Target {
  readonly view: TableView;
  readonly part: FromPart;
  readonly columns: readonly Column[];
}

export function bindInsert(outer: Scope, statement: InsertStmt): Insert {
  const { relation, cols, selectStmt, onConflictClause, returningClause, withClause, override } = handled(
    statement,
    'relation',
    'cols',
    'selectStmt',
    'onConflictClause',
    'returningClause',
    'withClause',
    'override',
  );
  if (override !== 'OVERRIDING_NOT_SET') unsupported('OVERRIDING', locationOf(relation));
  const scope = bindWith(outer, withClause);
  const target = targetOf(scope, relation!);
  const named =
    cols &&
    columnsNamed(
      target,
      cols.map((node) => handled(expectNode(node, 'ResTarget'), 'name')),
    );
  const columnsFor = (count: number, node: unknown): number[] => {
    const all = named ?? [...target.columns.keys()];
    if (count > all.length) fail('syntaxError', 'INSERT has more expressions than target columns', locationOf(node));
    if (count < (named?.length ?? 0))
      fail('syntaxError', 'INSERT has more target columns than expressions', locationOf(cols![count]));
    return all.slice(0, count);
  };
  return {
    command: 'INSERT',
    view: target.view,
    ...bindSource(scope, target, selectStmt, columnsFor),
    onConflict: onConflictClause && bindOnConflict(scope, target, onConflictClause),
    returning: bindReturning(scope, target, target.part, returningClause),
  };
}

export function bindUpdate(outer: Scope, statement: UpdateStmt): Change {
  const { fromClause, targetList } = handled(
    statement,
    'relation',
    'targetList',
    'whereClause',
    'fromClause',
    'returningClause',
    'withClause',
  );
  return bindChange('UPDATE', outer, statement, fromClause, targetList!);
}

export function bindDelete(outer: Scope, statement: DeleteStmt): Change {
  const { usingClause } = handled(statement, 'relation', 'usingClause', 'whereClause', 'returningClause', 'withClause');
  return bindChange('DELETE', outer, statement, usingClause, []);
}

function bindChange(
  command: Change['command'],
  outer: Scope,
  statement: UpdateStmt | DeleteStmt,
  others: Node[] | undefined,
  sets: Node[],
): Change {
  const scope = bindWith(outer, statement.withClause);
  const target = targetOf(scope, statement.relation!);
  const part = beside(target.part, bindFrom(scope, others));
  const from = bindWhere(scope, part, statement.whereClause);
  const { values, ...assignments } = bindAssignments(scope.with({ namespace: part.namespace }), target, sets);
  const returning = bindReturning(scope, target, part, statement.returningClause);
  const further = returning?.inputs.slice(target.columns.length) ?? [];
  const outputs = [...target.part.namespace.relations[0].key!, ...values, ...further.map(reference)];
  return { command, view: target.view, ...assignments, source: plainSelect([], from, outputs, []), returning };
}

function targetOf(scope: Scope, relation: RangeVar): Target {
  const view = viewNamed(scope, relation);
  const part = tablePart(view, relation.alias);
  return { view, part, columns: part.source.columns };
}

function columnsNamed({ columns }: Target, names: readonly ResTarget[]): number[] {
  const seen = new Set<number>();
  return names.map(({ name = '', location }) => {
    const position = columns.findIndex((column) => column.name === name);
    if (position < 0) refuseColumn([name], columns, location);
    if (seen.size === seen.add(position).size)
      fail('duplicateColumn', `column ${quoted(name)} specified more than once`, location);
    return position;
  });
}

function assignable(scope: Scope, value: Expr, { name, type, modifier }: Column): Expr {
  const converted = tryCast(scope, value, type, ASSIGNMENT);
  if (converted !== undefined) return withModifier(converted, modifier);
  return fail(
    'datatypeMismatch',
    `column ${quoted(name)} is of type ${type.title} but expression is of type ${value.type.title}`,
  );
}

/** Undefined for DEFAULT. */
function bindValue(scope: Scope, node: Node, column: Column): Expr | undefined {
  return 'SetToDefault' in node
    ? undefined
    : scope.within(node, () => assignable(scope, scope.expression(node), column));
}

function bindSource(
  scope: Scope,
  target: Target,
  node: Node | undefined,
  columnsFor: (count: number, node: unknown) => number[],
): Pick<Insert, 'columns' | 'source' | 'lists' | 'defaults'> {
  if (node === undefined)
    return { columns: [], source: plainSelect([], NO_ROWS.from, [], []), lists: [[]], defaults: [] };
  const statement = expectNode(node, 'SelectStmt');
  if (Object.keys(statement).toSorted().join() !== 'limitOption,op,valuesLists') {
    const { query } = scope.nested(statement);
    const columns = columnsFor(query.outputs.length, node);
    const source = scope.within(node, () =>
      convertOutputs(query, (output, at) => assignable(scope, output, target.columns[columns[at]])),
    );
    return { columns, source, lists: undefined, defaults: [] };
  }
  const written = valueLists(statement.valuesLists!);
  const columns = columnsFor(written[0].length, node);
  const inValues = scope.with({ aggregates: 'VALUES' });
  const rows = written.map((items) => items.map((item, at) => bindValue(inValues, item, target.columns[columns[at]])));
  const lists = rows.map((row) => row.map((value, at) => value ?? constant(null, target.columns[columns[at]].type)));
  const values = valuesSource(lists);
  const source = plainSelect([], { sources: [values], conditions: [] }, values.columns.map(reference), values.columns);
  return { columns, source, lists, defaults: rows.map((row) => row.map((value) => value === undefined)) };
}

function bindAssignments(outer: Scope, target: Target, nodes: readonly Node[]): Assignments & { values: Expr[] } {
  const scope = outer.with({ aggregates: 'UPDATE' });
  const sets = nodes.map((node) => handled(expectNode(node, 'ResTarget'), 'name', 'val'));
  const columns = columnsNamed(target, sets);
  const values = sets.map(({ val }, at) => bindValue(scope, assignedNode(val!), target.columns[columns[at]]));
  const { table, columns: shown } = target.view;
  return {
    keyLocation: sets.find((_, at) => table.key.includes(shown[columns[at]].index))?.location,
    assigned: columns.filter((_, at) => values[at] !== undefined),
    defaulted: columns.filter((_, at) => values[at] === undefined),
    values: values.filter((value) => value !== undefined),
  };
}

/** In `SET (a, b) = (1, 2)`, each column has its own field. */
function assignedNode(node: Node): Node {
  if (!('MultiAssignRef' in node)) return node;
  const { source, colno, ncolumns } = handled(node.MultiAssignRef, 'source', 'colno', 'ncolumns');
  if (!('RowExpr' in source!)) unsupported('setting several columns from one subquery', locationOf(source));
  const fields = source.RowExpr.args ?? [];
  return fields.length === ncolumns
    ? fields[colno! - 1]
    : fail('syntaxError', 'number of columns does not match number of values', locationOf(source));
}

function bindReturning(
  outer: Scope,
  target: Target,
  { namespace }: FromPart,
  clause: ReturningClause | undefined,
): Select | undefined {
  if (clause === undefined) return undefined;
  const scope = outer.with({ namespace, aggregates: 'RETURNING' });
  const targets = bindTargets(scope, handled(clause, 'exprs').exprs);
  const outputs = targets.map(({ value }) => value);
  const inputs = [...new Set([...target.columns, ...columnsIn(outputs)])];
  return convertOutputs(
    plainSelect(
      inputs,
      NO_ROWS.from,
      outputs,
      targets.map(({ column }) => column),
    ),
    (output) => settled(scope, output),
  );
}

function bindOnConflict(scope: Scope, target: Target, clause: OnConflictClause): OnConflict {
  const { action, infer, targetList, whereClause, location } = handled(
    clause,
    'action',
    'infer',
    'targetList',
    'whereClause',
  );
  const all = [undefined, ...target.view.table.uniques];
  const constraints = infer === undefined ? all : [constraintOf(target, infer)];
  if (action === 'ONCONFLICT_NOTHING') return { constraints, update: undefined };
  if (infer === undefined)
    fail('syntaxError', 'ON CONFLICT DO UPDATE requires inference specification or constraint name', location);
  const excluded = tablePart(target.view, { aliasname: 'excluded' });
  const { namespace } = beside(target.part, excluded);
  const { values, ...assignments } = bindAssignments(scope.with({ namespace }), target, targetList!);
  const from = bindWhere(scope, { from: NO_ROWS.from, namespace }, whereClause);
  return {
    constraints,
    update: { ...assignments, query: plainSelect([...target.columns, ...excluded.source.columns], from, values, []) },
  };
}

function constraintOf(
  target: Target,
  infer: NonNullable<OnConflictClause['infer']>,
): OnConflict['constraints'][number] {
  const { indexElems = [], conname, location } = handled(infer, 'indexElems', 'conname');
  const { table, columns } = target.view;
  if (conname === `${table.name}_pkey`) return undefined;
  if (conname !== undefined) {
    return (
      table.uniques.find(({ name }) => name === conname) ??
      fail('undefinedObject', `constraint ${quoted(conname)} for table ${quoted(table.name)} does not exist`, location)
    );
  }
  const names = indexElems.map((node) => ({
    name: handled({ ...expectNode(node, 'IndexElem'), location }, 'name', 'ordering', 'nulls_ordering').name,
    location,
  }));
  const wanted = columnsNamed(target, names).map((position) => columns[position].index);
  const matches = (positions: readonly number[]): boolean =>
    positions.length === wanted.length && positions.every((position) => wanted.includes(position));
  if (matches(table.key)) return undefined;
  return (
    table.uniques.find((unique) => matches(unique.columns)) ??
    fail('invalidColumnReference', 'there is no unique constraint matching the ON CONFLICT specification', location)
  );
}
