import type { Cell, Cells } from '../schema/cell.ts';
import type { ColumnType } from '../schema/model.ts';

/**
 * What one node runs over the partitions that it is asked for. A plan is plain JSON with no values in it, so one
 * compiled plan serves every query of its shape. Tables, columns and references are positions in the cluster's schema.
 */
export type Plan = RowsPlan | GroupsPlan;

/** A cell, or for `in` a list of tuples laid end to end. A place in a plan that takes one holds its position. */
export type Param = Cell | Cells;
export type Params = readonly Param[];

/**
 * Answered with a msgpack array of two arrays: the rows as records (see `structuresOf`), and, if `sendOrder` is set,
 * the cells of each row's `orderBy` expressions laid end to end.
 */
export interface RowsPlan extends RowSet {
  readonly kind: 'rows';
  readonly table: number;
  readonly sendOrder?: boolean;
  /** `limit` applies to each run of rows that agree on this many leading orderings, not to the whole. */
  readonly limitWithin?: number;
}

export interface RowSet {
  readonly where?: Filter;
  /** Empty for any order. Otherwise the builder ends it with the key, so it is total. */
  readonly orderBy: readonly Ordering[];
  /** The parameter that holds the most rows to return. */
  readonly limit?: number;
  readonly fields: readonly Field[];
}

export interface Ordering {
  readonly by: Expression;
  /** The exact reverse of `compareCells`, so nulls come first. */
  readonly descending: boolean;
}

export type Field =
  /** The value as users see it, except that JSON stays text for the client to parse. */
  | { readonly kind: 'column'; readonly name: string; readonly column: number }
  /** A record, or null. */
  | { readonly kind: 'reference'; readonly name: string; readonly reference: number; readonly fields: readonly Field[] }
  /** An array of the facts that refer to this fact. `referrer` is a position in `TableModel.referrers`. */
  | ({ readonly kind: 'children'; readonly name: string; readonly referrer: number } & RowSet)
  /** An array of raw cells, for the client's own use, such as the key that a second step joins on. */
  | {
      readonly kind: 'cells';
      readonly name: string;
      readonly columns: readonly number[];
      /** For `columns` that move with the schema, which the node fills in: all, or a history row's from and until. */
      readonly of?: 'row' | 'span';
    }
  /** The stamp of the row's last write. Only on the plan's own table. */
  | { readonly kind: 'stamp'; readonly name: string };

/**
 * Answered with the groups that have rows, in any order, as the columns of `wire/groups/columns.ts`: their `groupBy` cells and
 * then one partial result for each measure. The client merges, filters, orders and limits them.
 */
export interface GroupsPlan {
  readonly kind: 'groups';
  readonly table: number;
  readonly where?: Filter;
  readonly groupBy: readonly Expression[];
  readonly measures: readonly Measure[];
  /** Only the first groups are wanted, in an order that begins so. A node that has whole groups may send just those. */
  readonly best?: { readonly orderBy: readonly GroupOrdering[]; readonly limit: number };
}

export interface GroupOrdering {
  /** Among a group's keys and then its measures. */
  readonly position: number;
  readonly descending: boolean;
}

/**
 * Null inputs are skipped. Partial results: `count` a number (of rows, without `of`); `sum` an exact integer cell at
 * the scale of its expression, or a float, 0 for no input; `min` and `max` a cell, null for no input; `distinct` an
 * array of cells. An average is planned as a sum and a count.
 */
export interface Measure {
  readonly kind: 'count' | 'sum' | 'min' | 'max' | 'distinct';
  readonly of?: Expression;
  readonly where?: Filter;
  /** Of a `min`: the group's keys decide its value, so any one row may give it. */
  readonly isDecided?: boolean;
}

export type TimeUnit = 'year' | 'quarter' | 'month' | 'week' | 'day' | 'hour' | 'minute' | 'second';

/** Each gives a cell of the type that `typeOf` names, or null if any input is null. */
export type Expression =
  /** `path` lists the references to follow first. A null reference gives null. */
  | { readonly kind: 'column'; readonly path: readonly number[]; readonly column: number }
  /** Never null. */
  | { readonly kind: 'param'; readonly param: number; readonly type: ColumnType }
  /** If `checked`, it is SQL's: integers divide toward zero, and to overflow 64 bits or a float is an error. */
  | {
      readonly kind: 'add' | 'sub' | 'mul' | 'div';
      readonly left: Expression;
      readonly right: Expression;
      readonly checked?: boolean;
    }
  | Related
  /** Only within a `related`: the value of one of its `given`. */
  | { readonly kind: 'given'; readonly position: number; readonly type: ColumnType }
  /** As PostgreSQL's `date_trunc`; a date stays a date. `zone` is the parameter that holds an IANA name; UTC without. */
  | { readonly kind: 'trunc'; readonly unit: TimeUnit; readonly of: Expression; readonly zone?: number };

export const MOST_GIVEN = 16;

/** A total over the facts that refer to the fact at `path` and pass `where`. `any` is 1 if there is one, else null. */
export interface Related {
  readonly kind: 'related';
  readonly path: readonly number[];
  readonly referrer: number;
  /** Values of the row itself, for `where` and `of` to use. Not text or bytes. */
  readonly given: readonly Expression[];
  readonly where: Filter;
  readonly total: 'any' | 'count' | 'sum';
  /** What to sum. A sum of no values is null. */
  readonly of?: Expression;
}

export type Comparison = 'eq' | 'lt' | 'lte' | 'gt' | 'gte';

/** Two-valued: `compare`, `in` and `like` are false on null, and `not` simply inverts. */
export type Filter =
  | { readonly kind: 'and' | 'or'; readonly filters: readonly Filter[] }
  | { readonly kind: 'not'; readonly filter: Filter }
  /** Both sides have cells of one type and scale, ordered as `compareCells` does. */
  | { readonly kind: 'compare'; readonly is: Comparison; readonly left: Expression; readonly right: Expression }
  /** The parameter lists tuples as wide as `of`, with no nulls. */
  | { readonly kind: 'in'; readonly of: readonly Expression[]; readonly param: number }
  /** The parameter holds a SQL pattern, with `\` as its escape. */
  | { readonly kind: 'like'; readonly of: Expression; readonly param: number; readonly ignoreCase: boolean }
  | { readonly kind: 'isNull'; readonly of: Expression }
  /** The reference is not null and its row passes `filter`. */
  | { readonly kind: 'through'; readonly reference: number; readonly filter: Filter }
  /** Some fact that refers to this fact passes `filter`. */
  | { readonly kind: 'some'; readonly referrer: number; readonly filter: Filter };
