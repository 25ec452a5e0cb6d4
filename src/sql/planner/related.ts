import { allOf } from '../../plan/filters.ts';
import { type Expression, type Filter, MOST_GIVEN, type Related } from '../../plan/plan.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { livesInArena } from '../../storage/column.ts';
import { type Column, type Expr, type ExprOf, isCall, keyOf, reference } from '../expression.ts';
import type { Aggregate } from '../select.ts';
import { replacedIn, type Replacements, withReplaced } from './flatten.ts';
import { localised } from './local-joins.ts';
import type { Slots } from './slots.ts';
import { all, nullTest, type Setting, Translator } from './translator.ts';
import { type LocalSelect, nearest, type Path, type Place, placeKey, type Tree } from './tree.ts';

// A fact's children lie on its node, so a subquery that reads only them needs no stage of its own.

const MOST_FACT_HOPS = 3;
const MOST_NESTED = 3;

/** A subquery's rows, as the children of a fact that the outer row is or refers to. */
interface Children {
  readonly select: LocalSelect;
  readonly tree: Tree;
  readonly path: Path;
  readonly via: ReferenceModel;
  /** Those that the reference does not already meet. */
  readonly conditions: readonly Expr[];
}

/** For expressions over one tree's columns. `other` translates any further columns. */
export function treeTranslator(tree: Tree, slots: Slots, other?: Setting['column'], nesting: number = 0): Translator {
  const find = (of: ExprOf<'subquery'>, value?: Expr): Children | undefined =>
    nesting < MOST_NESTED ? childrenOf(tree, of, value) : undefined;
  return new Translator({
    table: tree.root.table,
    slots,
    column: (column) => (tree.places.has(column) ? expressionAt(tree.places.get(column)!) : other?.(column)),
    subquery(of, outer) {
      const children = find(of);
      if (children === undefined) return undefined;
      const {
        grouping,
        outputs: [output],
      } = children.select;
      if (of.gives === 'exists')
        return grouping === undefined ? totalOf(children, undefined, outer, nesting) : undefined;
      if (grouping === undefined || grouping.keys.length + grouping.having.length > 0) return undefined;
      return withTotals(children, outer, nesting).value(output);
    },
    among(value, of, outer) {
      const children = find(of, value);
      const any = children && totalOf(children, undefined, outer, nesting);
      if (children === undefined || any === undefined) return undefined;
      const {
        grouping,
        outputs: [output],
      } = children.select;
      if (grouping !== undefined && grouping.keys.map(keyOf).join() !== keyOf(output)) return undefined;
      const having = all(grouping?.having ?? [], (test) => withTotals(children, outer, nesting).truth(test, true));
      return having && allOf([nullTest(any, false), ...having]);
    },
  });
}

export function expressionAt({ path, column }: Place): Expression {
  return { kind: 'column', path: path.map(({ index }) => index), column: column.index };
}

/** With `value`, the subquery's one output has to equal it. */
function childrenOf(outer: Tree, { query, args }: ExprOf<'subquery'>, value: Expr | undefined): Children | undefined {
  if (query.limit !== undefined || query.offset !== undefined || outer.root.table.kind !== 'fact') return undefined;
  if (query.distinct?.some((of) => !query.outputs.includes(of)) === true) return undefined;
  const inputs: Replacements = new Map(query.inputs.map((input, at) => [input, args[at]]));
  const local = localised(query);
  const select = withReplaced(local, inputs);
  const {
    sources: [tree, ...more],
    conditions,
  } = replacedIn(local.from, inputs);
  if (tree?.kind !== 'tree' || more.length > 0) return undefined;
  const placeIn = ({ places }: Tree, of: Expr): string | undefined =>
    of.kind === 'column' && places.has(of.column) ? placeKey(nearest(places.get(of.column)!)) : undefined;
  for (const via of tree.root.table.references) {
    for (const path of pathsTo(via.to, outer.root.table, [])) {
      const equates = (at: number, inner: Expr, other: Expr): boolean =>
        placeIn(tree, inner) === placeKey({ path: [], column: via.from.columns[via.columns[at]] }) &&
        placeIn(outer, other) === placeKey(nearest({ path, column: via.to.columns[via.to.key[at]] }));
      const joins = (test: Expr, at: number): boolean =>
        isCall(test, '=') && (equates(at, test.args[0], test.args[1]) || equates(at, test.args[1], test.args[0]));
      const isLinked =
        value === undefined
          ? via.columns.every((_, at) => conditions.some((test) => joins(test, at)))
          : via.columns.length === 1 && equates(0, select.outputs[0], value);
      if (isLinked)
        return {
          select,
          tree,
          path,
          via,
          conditions: conditions.filter((test) => !via.columns.some((_, at) => joins(test, at))),
        };
    }
  }
  return undefined;
}

function pathsTo(target: TableModel, from: TableModel, path: Path): Path[] {
  if (from.kind !== 'fact' || path.length > MOST_FACT_HOPS) return [];
  return [
    ...(from === target ? [path] : []),
    ...from.references.flatMap((via) => pathsTo(target, via.to, [...path, via])),
  ];
}

/** Translates as `outer` does, and the subquery's aggregates too. */
function withTotals(children: Children, outer: Translator, nesting: number): Translator {
  const column = (wanted: Column): Expression | undefined => {
    const aggregate = children.select.grouping!.aggregates.find((known) => known.column === wanted);
    return aggregate === undefined ? outer.setting.column(wanted) : totalOf(children, aggregate, outer, nesting);
  };
  return new Translator({ ...outer.setting, column });
}

/** Without an aggregate, it tells whether there is any child. */
function totalOf(
  { tree, path, via, conditions }: Children,
  aggregate: Aggregate | undefined,
  outer: Translator,
  nesting: number,
): Related | undefined {
  const given: Expression[] = [];
  const giving = (column: Column): Expression | undefined => {
    const value = outer.value(reference(column));
    if (value === undefined || livesInArena(outer.typeOf(value)) || given.length === MOST_GIVEN) return undefined;
    return { kind: 'given', position: given.push(value) - 1, type: outer.typeOf(value) };
  };
  const inner = treeTranslator(tree, outer.setting.slots, giving, nesting + 1);
  const tests: Filter[] | undefined = all(
    aggregate?.filter === undefined ? conditions : [...conditions, aggregate.filter],
    (test) => inner.truth(test, true),
  );
  const values = all(aggregate?.args ?? [], (arg) => inner.value(arg));
  if (tests === undefined || values === undefined || aggregate?.isDistinct === true) return undefined;
  const related = {
    kind: 'related',
    path: path.map(({ index }) => index),
    referrer: via.referrerIndex,
    given,
  } as const;
  const name = aggregate?.aggregator.name;
  if (name === undefined) return { ...related, where: allOf(tests), total: 'any' };
  if (name === 'count')
    return { ...related, where: allOf([...tests, ...values.map((value) => nullTest(value, false))]), total: name };
  return name === 'sum' && inner.typeOf(values[0]).kind !== 'float'
    ? { ...related, where: allOf(tests), total: name, of: values[0] }
    : undefined;
}
