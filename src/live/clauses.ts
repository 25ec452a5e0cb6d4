import type { Expression, Filter } from '../plan/plan.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';

const MOST_CLAUSES = 8;

/** A column of the rows that some hops lead to from a root. */
export interface Probe {
  readonly hops: readonly { readonly reference: ReferenceModel; readonly toChildren: boolean }[];
  readonly table: TableModel;
  readonly column: number;
}

/** Some cell of the probe stands in this relation to a parameter. `in` takes one place of tuples `width` wide. */
export interface Condition {
  readonly probe: Probe;
  readonly is: 'eq' | 'in' | 'atLeast' | 'atMost';
  readonly param: number;
  readonly width: number;
}

/** A root that passes the filter meets all the conditions of some clause. The reverse need not hold. */
export function clausesOf(table: TableModel, filter: Filter | undefined, hops: Probe['hops'] = []): Condition[][] {
  switch (filter?.kind) {
    case 'and':
      return filter.filters.reduce<Condition[][]>(
        (clauses, term) => {
          const more = clausesOf(table, term, hops);
          if (clauses.length * more.length > MOST_CLAUSES) return clauses;
          return clauses.flatMap((clause) => more.map((added) => [...clause, ...added]));
        },
        [[]],
      );
    case 'or': {
      const clauses = filter.filters.flatMap((term) => clausesOf(table, term, hops));
      return clauses.length > MOST_CLAUSES || clauses.some(({ length }) => length === 0) ? [[]] : clauses;
    }
    case 'through': {
      const reference = table.references[filter.reference];
      return clausesOf(reference.to, filter.filter, [...hops, { reference, toChildren: false }]);
    }
    case 'some': {
      const reference = table.referrers[filter.referrer];
      return clausesOf(reference.from, filter.filter, [...hops, { reference, toChildren: true }]);
    }
    case 'compare': {
      if (filter.right.kind !== 'param') return [[]];
      const is = filter.is === 'eq' ? 'eq' : filter.is.startsWith('gt') ? 'atLeast' : 'atMost';
      return [conditionOn(table, filter.left, hops, { is, param: filter.right.param, width: 1 })];
    }
    case 'in':
      return [conditionOn(table, filter.of[0], hops, { is: 'in', param: filter.param, width: filter.of.length })];
    default:
      return [[]];
  }
}

function conditionOn(
  table: TableModel,
  of: Expression,
  hops: Probe['hops'],
  rest: Omit<Condition, 'probe'>,
): Condition[] {
  return of.kind === 'column' && of.path.length === 0 ? [{ probe: { hops, table, column: of.column }, ...rest }] : [];
}

export function isSameProbe(left: Probe, right: Probe): boolean {
  return (
    left.column === right.column &&
    left.hops.length === right.hops.length &&
    left.hops.every(
      (hop, at) => hop.reference === right.hops[at].reference && hop.toChildren === right.hops[at].toChildren,
    )
  );
}
