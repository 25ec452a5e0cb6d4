import { tableAt } from '../plan/expression-type.ts';
import type { Expression, Filter } from '../plan/plan.ts';
import type { TableModel } from '../schema/model.ts';
import { livesInArena } from '../storage/column.ts';

export type Term = Filter | Expression;

/** What these cost for each row, as `Context` counts. Any other term costs 1. */
const WORK: Partial<Record<Term['kind'], number>> = { in: 15, like: 40, some: 50, related: 50, trunc: 30, div: 100 };
export const TEXT_WORK = 15;

/** Leaves out what a `related` asks of the children, which may depend on the row that asks. */
export function partsOf(term: Term): readonly Term[] {
  switch (term.kind) {
    case 'column':
    case 'param':
    case 'given':
      return [];
    case 'related':
      return term.given;
    case 'and':
    case 'or':
      return term.filters;
    case 'not':
    case 'through':
    case 'some':
      return [term.filter];
    case 'in':
      return term.of;
    case 'like':
    case 'isNull':
    case 'trunc':
      return [term.of];
    default:
      return [term.left, term.right];
  }
}

/** The table that the parts of a term on `table` read. */
export function tableWithin(table: TableModel, term: Term): TableModel {
  if (term.kind === 'through') return table.references[term.reference].to;
  return term.kind === 'some' ? table.referrers[term.referrer].from : table;
}

export function workOf(table: TableModel, term: Term | undefined): number {
  if (term === undefined) return 0;
  if (term.kind === 'column') {
    const { type } = tableAt(table, term.path).columns[term.column];
    return term.path.length + (livesInArena(type) ? TEXT_WORK : 1);
  }
  return partsOf(term).reduce((work, part) => work + workOf(tableWithin(table, term), part), WORK[term.kind] ?? 1);
}

/** Arithmetic can divide by zero or outgrow its limit, so it runs only on rows that the query reaches. */
export function mayThrow(term: Term): boolean {
  if (term.kind === 'related' && [term.where, term.of].some((part) => part !== undefined && mayThrow(part)))
    return true;
  return ['add', 'sub', 'mul', 'div'].includes(term.kind) || partsOf(term).some(mayThrow);
}

/** It can be evaluated on any live row, admitted or not. */
export function staysInRow(term: Term): boolean {
  return !leavesRow(term) && !mayThrow(term);
}

function leavesRow(term: Term): boolean {
  if (term.kind === 'column') return term.path.length > 0;
  return ['through', 'some', 'related'].includes(term.kind) || partsOf(term).some(leavesRow);
}
