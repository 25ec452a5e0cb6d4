import type { Node } from 'libpg-query';
import { type Expr, keyOf } from '../expression.ts';
import type { Sorting } from '../select.ts';
import { comparatorFor } from '../values/compare.ts';
import { expectNode, handled, locationOf } from './nodes.ts';

export function bindSorting(item: Node, bind: (node: Node) => Expr): Sorting {
  const {
    node,
    sortby_dir: direction,
    sortby_nulls: nulls,
  } = handled(expectNode(item, 'SortBy'), 'node', 'sortby_dir', 'sortby_nulls');
  const descending = direction === 'SORTBY_DESC';
  const nullsFirst = nulls === 'SORTBY_NULLS_DEFAULT' ? descending : nulls === 'SORTBY_NULLS_FIRST';
  return { by: sortable(bind(node!), node), descending, nullsFirst };
}

/** Refuses what cannot be sorted, and so cannot be grouped either. */
export function sortable(by: Expr, node: unknown): Expr {
  comparatorFor(by.type, locationOf(node));
  return by;
}

export function sortingKey({ by, descending, nullsFirst }: Sorting): string {
  return `${keyOf(by)} ${descending} ${nullsFirst}`;
}
