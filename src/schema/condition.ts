import type { AnyColumn } from './columns.ts';
import type { Skip } from './skip.ts';
import type { Inherited } from './type-tools.ts';

export interface NullTest {
  readonly isNull?: boolean | Skip;
}

/** Several operators on one column must all hold. */
export interface Comparisons<Value> extends NullTest {
  readonly eq?: Value | null | Skip;
  /** Includes nulls. */
  readonly ne?: Value | null | Skip;
  readonly gt?: Value | Skip;
  readonly gte?: Value | Skip;
  readonly lt?: Value | Skip;
  readonly lte?: Value | Skip;
  readonly in?: readonly (Value | null)[] | Skip;
  readonly notIn?: readonly (Value | null)[] | Skip;
}

export interface TextComparisons extends Comparisons<string> {
  /** A SQL pattern: `%` is any text, `_` one character, and `\` escapes. */
  readonly like?: string | Skip;
  readonly ilike?: string | Skip;
}

/** What a filter can say of one column: a value that it equals, null, or operators. */
export type Condition<C extends AnyColumn> =
  | Skip
  | null
  | (C['types']['kind'] extends 'json'
      ? NullTest
      : | C['types']['input']
        | (C['types']['kind'] extends 'text' | 'id' ? TextComparisons : Comparisons<C['types']['input']>));

export type Logic = 'and' | 'or' | 'not';

export type Combined<Word, Filter> = Skip | (Word extends 'not' ? Filter : readonly (Filter | Skip)[]);

/** A filter over columns alone, as in a check or in `having`. */
export type ColumnFilter<Columns extends Record<keyof Columns, AnyColumn>> = Columns extends unknown
  ? {
      readonly [Name in keyof Columns | Logic]?: Name extends keyof Columns
        ? Condition<Columns[Name]> | Inherited<Name>
        : Combined<Name, ColumnFilter<Columns>>;
    }
  : never;
