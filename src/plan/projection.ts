import { skip } from '../schema/skip.ts';
import type { ColumnModel, TableModel } from '../schema/model.ts';
import { isPlainObject } from '../schema/value-error.ts';
import { ownColumn, whereOf } from './filters.ts';
import { ascending, buildOrder, orderingsOf } from './ordering.ts';
import type { Field, RowsPlan } from './plan.ts';
import { buildStep, type Step } from './step.ts';
import type { Entries, Place } from './template.ts';
import { isSecondStep, type Relation } from './view.ts';
import { buildWhere, type Scope, within } from './where.ts';

export const ROW_OPTIONS: readonly string[] = ['select', 'with'];
export const LIST_OPTIONS: readonly string[] = [...ROW_OPTIONS, 'where', 'orderBy', 'limit'];

/** What a row of a result holds: the fields that a node writes, and what the client must still do to them. */
export interface Projection {
  readonly fields: readonly Field[];
  /** The json and bytes columns. */
  readonly converted: readonly ColumnModel[];
  /** The rows nested in it that have something to convert or expand. */
  readonly nested: readonly { readonly name: string; readonly table: TableModel; readonly projection: Projection }[];
  readonly expansions: readonly Expansion[];
  /** It or something nested in it has an expansion. */
  readonly expands: boolean;
}

/**
 * A `with` from a dimension back to what refers to it. The node puts the dimension's key in the field, and the client
 * replaces it with the rows that a second step finds. That step's order starts with the referring columns.
 */
export interface Expansion {
  readonly name: string;
  readonly relation: Relation;
  readonly step: Step<RowsPlan>;
  readonly keysSlot: number;
  readonly limitSlot: number | undefined;
  readonly projection: Projection;
}

export function buildProjection(scope: Scope, options: Entries): Projection {
  const columns = selectedColumns(within(scope, 'select'), options.select);
  const fields: Field[] = columns.map(({ name, index }) => ({ kind: 'column', name, column: index }));
  const nested: Projection['nested'][number][] = [];
  const expansions: Expansion[] = [];
  for (const [name, relation, part] of includedRelations(within(scope, 'with'), options.with)) {
    const inner = within(within(scope, 'with'), name, relation.view);
    const asked =
      part === true ? {} : inner.place.options(part, relation.kind === 'parent' ? ROW_OPTIONS : LIST_OPTIONS);
    const projection = buildProjection(inner, asked);
    if (isSecondStep(relation)) {
      fields.push({ kind: 'cells', name, columns: scope.view.table.key });
      expansions.push(buildExpansion(inner, name, relation, asked, projection));
    } else {
      fields.push(localField(inner, name, relation, asked, projection.fields));
      if (needsFinishing(projection)) nested.push({ name, table: relation.view.table, projection });
    }
  }
  return {
    fields,
    converted: columns.filter(({ type }) => type.kind === 'json' || type.kind === 'bytes'),
    nested,
    expansions,
    expands: expansions.length > 0 || nested.some(({ projection }) => projection.expands),
  };
}

export function needsFinishing({ converted, nested, expands }: Projection): boolean {
  return expands || converted.length > 0 || nested.length > 0;
}

function selectedColumns({ view, place }: Scope, select: unknown): readonly ColumnModel[] {
  if (select === undefined || select === skip) return view.columns;
  return [...new Set(selectedNames(place, select))].map((name) => {
    if (typeof name !== 'string') throw place.expected('a column name', name);
    if (view.relations.has(name)) throw place.error(`"${name}" is not a column; ask for it in \`with\``);
    const column = view.columnByName.get(name);
    if (column === undefined) throw place.unknown('column', name, view.columnByName.keys());
    return column;
  });
}

function selectedNames(place: Place, select: unknown): readonly unknown[] {
  if (Array.isArray(select)) return select;
  if (!isPlainObject(select)) throw place.expected('an array of column names', select);
  return Object.entries(select).map(([name, wanted]) => {
    // `false` is refused, since some libraries take it to mean every other column, and some to mean nothing.
    if (wanted !== true) throw place.at(name).expected('true', wanted);
    return name;
  });
}

function includedRelations({ view, place }: Scope, included: unknown): [string, Relation, unknown][] {
  if (included === undefined || included === skip) return [];
  return Object.entries(place.record(included)).flatMap(([name, part]) => {
    const relation = view.relations.get(name);
    if (relation === undefined) throw place.unknown('relation', name, view.relations.keys());
    return part === false || part === skip ? [] : [[name, relation, part]];
  });
}

function localField(scope: Scope, name: string, relation: Relation, options: Entries, fields: readonly Field[]): Field {
  const { index, referrerIndex, from } = relation.reference;
  if (relation.kind === 'parent') return { kind: 'reference', name, reference: index, fields };
  return {
    kind: 'children',
    name,
    referrer: referrerIndex,
    where: buildWhere(scope, options),
    orderBy: orderingsOf(buildOrder(scope, options.orderBy, from.key)),
    limit: scope.bindings.limit(scope.place.at('limit'), options.limit),
    fields,
  };
}

function buildExpansion(
  scope: Scope,
  name: string,
  relation: Relation,
  options: Entries,
  projection: Projection,
): Expansion {
  const { bindings, place } = scope;
  const { from, columns } = relation.reference;
  const keysSlot = bindings.reserve();
  const limitSlot = bindings.limit(place.at('limit'), options.limit);
  const ties = from.key.filter((column) => !columns.includes(column));
  const order = [
    ...columns.map((column) => ascending(from.columns[column])),
    ...buildOrder(scope, options.orderBy, ties),
  ];
  const draft: RowsPlan = {
    kind: 'rows',
    table: from.index,
    where: whereOf([{ kind: 'in', of: columns.map(ownColumn), param: keysSlot }, buildWhere(scope, options)]),
    orderBy: orderingsOf(order),
    limit: limitSlot,
    limitWithin: limitSlot === undefined ? undefined : columns.length,
    sendOrder: true,
    fields: projection.fields,
  };
  return { name, relation, step: buildStep(from, draft, bindings), keysSlot, limitSlot, projection };
}
