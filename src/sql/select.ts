import type { TableView } from '../plan/view.ts';
import type { Column, Expr } from './expression.ts';
import type { Aggregator } from './functions/aggregates.ts';
import type { Row, Value } from './values/value.ts';

/** A query whose names and types are resolved. A set operation or VALUES is a SELECT from one source of that kind. */
export interface Select {
  /** What it takes from the row of an outer query. It is run for all their values together. */
  readonly inputs: readonly Column[];
  readonly from: From;
  readonly grouping: Grouping | undefined;
  /** After grouping, these and all below are read from any one row of the group, and from its aggregates. */
  readonly outputs: readonly Expr[];
  readonly columns: readonly Column[];
  readonly order: readonly Sorting[];
  /** Of the rows that agree on these, the first is kept. */
  readonly distinct: readonly Expr[] | undefined;
  readonly offset: Expr | undefined;
  readonly limit: Expr | undefined;
}

/** The combinations of the sources' rows that meet all the conditions, which come from both WHERE and inner joins. */
export interface From<S = Source> {
  readonly sources: readonly S[];
  readonly conditions: readonly Expr[];
}

export type Source = TableSource | ComputedSource | LeftJoin;

export interface TableSource {
  readonly kind: 'table';
  readonly view: TableView;
  /** One for each of the view's. */
  readonly columns: readonly Column[];
}

/** Gives rows for the values of `args`, which may read other sources. */
export type ComputedSource = { readonly columns: readonly Column[]; readonly args: readonly Expr[] } &
  /** `shared` counts the uses of a WITH query. */
  (
    | { readonly kind: 'query'; readonly query: Select; readonly shared?: { uses: number } }
    /** The arguments are the inputs of one side, then of the other. */
    | { readonly kind: 'set'; readonly operator: SetOperator; readonly all: boolean; readonly sides: readonly Select[] }
    | { readonly kind: 'rows'; readonly name: string; readonly rows: (values: readonly Value[]) => readonly Row[] }
  );

export type SetOperator = 'union' | 'intersect' | 'except';

/** The right side of a left join, with ON among its conditions. */
export interface LeftJoin<S = Source> {
  readonly kind: 'left';
  readonly from: From<S>;
}

export interface Grouping {
  readonly keys: readonly Expr[];
  readonly aggregates: readonly Aggregate[];
  readonly having: readonly Expr[];
}

export interface Aggregate {
  readonly aggregator: Aggregator;
  /** None for `count(*)`. */
  readonly args: readonly Expr[];
  readonly isDistinct: boolean;
  readonly filter: Expr | undefined;
  readonly order: readonly Sorting[];
  /** Holds its result. */
  readonly column: Column;
}

export interface Sorting {
  readonly by: Expr;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** All of `from`, with nothing else done to it. */
export function plainSelect(
  inputs: readonly Column[],
  from: From,
  outputs: readonly Expr[],
  columns: readonly Column[],
): Select {
  return {
    inputs,
    from,
    outputs,
    columns,
    grouping: undefined,
    order: [],
    distinct: undefined,
    offset: undefined,
    limit: undefined,
  };
}

export function expressionsOfAggregate({ args, filter, order }: Aggregate): Expr[] {
  return [...args, ...(filter === undefined ? [] : [filter]), ...order.map(({ by }) => by)];
}

/** Those that are evaluated once rows are grouped and HAVING has been applied. */
export function resultExpressions({
  outputs,
  order,
  distinct = [],
}: Pick<Select, 'outputs' | 'order' | 'distinct'>): Expr[] {
  return [...outputs, ...order.map(({ by }) => by), ...distinct];
}
