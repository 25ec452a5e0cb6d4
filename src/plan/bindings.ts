import type { Cell } from '../schema/cell.ts';
import type { ColumnModel, ColumnType } from '../schema/model.ts';
import { skip } from '../schema/skip.ts';
import type { Expression, Filter, Param } from './plan.ts';
import { Hole, type Place } from './template.ts';
import type { Relation } from './view.ts';

/** A filter on the rows that refer to a dimension. It runs first, and its slot takes the keys that they refer to. */
export interface SemiJoin {
  readonly relation: Relation;
  where: Filter;
}

type Binder = (values: readonly unknown[]) => Param;

/**
 * The parameters of one query, in numbered slots that all its steps share. Filters and expressions name slots until
 * `buildStep` gives each plan its own numbering.
 */
export class Bindings {
  readonly semiJoins: Map<number, SemiJoin> = new Map();
  private readonly binders: Binder[] = [];

  get size(): number {
    return this.binders.length;
  }

  /** Converts the values that were taken out of a query. */
  bind(values: readonly unknown[]): Param[] {
    const bound: Param[] = [];
    for (const binder of this.binders) bound.push(binder(values));
    return bound;
  }

  constant(cell: Cell): number {
    return this.binders.push(() => cell) - 1;
  }

  /** A slot that is filled in while the query runs. */
  reserve(): number {
    return this.constant(null);
  }

  /** A slot for a value of the user's. `convert` throws a ValueError for one that it refuses. */
  value(place: Place, hole: Hole, convert: (value: unknown) => Param): number {
    const { index } = hole;
    const binder: Binder = (values) => {
      try {
        return convert(values[index]);
      } catch (error) {
        throw place.explain(error);
      }
    };
    return this.binders.push(binder) - 1;
  }

  limit(place: Place, part: unknown): number | undefined {
    if (part === undefined || part === skip) return undefined;
    if (!(part instanceof Hole)) throw place.expected('a whole number', part);
    return this.value(place, part, (value) => {
      if (Number.isSafeInteger(value) && (value as number) >= 0) return value as number;
      throw place.expected('a whole number, 0 or more', value);
    });
  }
}

export function paramOf(param: number, type: ColumnType): Expression {
  return { kind: 'param', param, type };
}

/** Stands for a value that no table stores, so that it is converted and filtered as a column's would be. */
export function computedColumn(name: string, index: number, type: ColumnType): ColumnModel {
  return { name, index, type, nullable: true, identifying: false, fallback: undefined };
}
