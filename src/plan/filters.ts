import type { Expression, Filter } from './plan.ts';

export const ALWAYS: Filter = { kind: 'and', filters: [] };

export function allOf(filters: readonly Filter[]): Filter {
  const terms = filters.flatMap(conjunctsOf);
  return terms.length === 1 ? terms[0] : { kind: 'and', filters: terms };
}

export function anyOf(filters: readonly Filter[]): Filter {
  const terms = filters.flatMap((filter) => (filter.kind === 'or' ? filter.filters : [filter]));
  return terms.length === 1 ? terms[0] : { kind: 'or', filters: terms };
}

export function not(filter: Filter): Filter {
  return filter.kind === 'not' ? filter.filter : { kind: 'not', filter };
}

export function conjunctsOf(filter: Filter | undefined): readonly Filter[] {
  if (filter === undefined) return [];
  return filter.kind === 'and' ? filter.filters : [filter];
}

/** A plan's `where`: absent if it passes every row. */
export function whereOf(filters: readonly (Filter | undefined)[]): Filter | undefined {
  const terms = filters.flatMap(conjunctsOf);
  return terms.length === 0 ? undefined : allOf(terms);
}

export function ownColumn(column: number): Expression {
  return { kind: 'column', path: [], column };
}

/** The position of the column, if the expression is just a column of the row itself. */
export function ownColumnOf(expression: Expression): number | undefined {
  return expression.kind === 'column' && expression.path.length === 0 ? expression.column : undefined;
}
