import type { ReferenceModel } from '../schema/model.ts';
import type { SemiJoin } from './bindings.ts';
import { allOf, ownColumn, ownColumnOf } from './filters.ts';
import type { Expression, Filter } from './plan.ts';

/** Keeps a step's plan small however long the filter around it is. */
const MOST_TERMS = 8;

type Term = Extract<Filter, { kind: 'compare' | 'in' | 'like' }>;

/**
 * A semi-join's answer matters only for rows that pass the terms that it is and-ed with, so it is asked about those
 * rows alone. `{ id: 7, orders: { some: f } }` then reads one customer's orders, not everyone's.
 */
export function narrowSemiJoins(
  filter: Filter,
  semiJoins: ReadonlyMap<number, SemiJoin>,
  given: readonly Term[] = [],
): void {
  switch (filter.kind) {
    case 'and': {
      const terms = filter.filters.filter(
        (term): term is Term =>
          term.kind === 'compare' || term.kind === 'like' || (term.kind === 'in' && !semiJoins.has(term.param)),
      );
      const known = [...given, ...terms].slice(0, MOST_TERMS);
      return filter.filters.forEach((term) => narrowSemiJoins(term, semiJoins, known));
    }
    case 'or':
      return filter.filters.forEach((term) => narrowSemiJoins(term, semiJoins, given));
    case 'not':
      return narrowSemiJoins(filter.filter, semiJoins, given);
    case 'through':
    case 'some':
      return narrowSemiJoins(filter.filter, semiJoins);
    case 'in': {
      const join = semiJoins.get(filter.param);
      if (join === undefined) return;
      join.where = allOf([...given.map((term) => seenFrom(join.relation.reference, term)), join.where]);
      return narrowSemiJoins(join.where, semiJoins);
    }
    default:
  }
}

/** Restates a term on the rows that refer to its row. One on a key column needs no join. */
function seenFrom(reference: ReferenceModel, term: Term): Filter {
  const subject: Expression = term.kind === 'compare' ? term.left : term.kind === 'in' ? term.of[0] : term.of;
  const position = reference.to.key.indexOf(ownColumnOf(subject)!);
  if (position < 0 || term.kind === 'like') return { kind: 'through', reference: reference.index, filter: term };
  const referring = ownColumn(reference.columns[position]);
  return term.kind === 'compare' ? { ...term, left: referring } : { ...term, of: [referring] };
}
