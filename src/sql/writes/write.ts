import type { UniqueModel } from '../../schema/model.ts';
import type { TableView } from '../../plan/view.ts';
import type { Expr } from '../expression.ts';
import type { Select } from '../select.ts';

/**
 * An INSERT, UPDATE or DELETE whose names and types are resolved. A "row" is the values of the view's columns, and
 * lists of columns are positions among those.
 */
export type Write = Insert | Change;

interface Common {
  readonly view: TableView;
  /** Its inputs are the row as written (or deleted), then whatever else `source` gave for it. */
  readonly returning: Select | undefined;
}

export interface Insert extends Common {
  readonly command: 'INSERT';
  readonly columns: readonly number[];
  /** Gives the values of `columns`. */
  readonly source: Select;
  /** For VALUES: what `source` evaluates, by row. */
  readonly lists: readonly (readonly Expr[])[] | undefined;
  /** For VALUES: by row and then by column, whether DEFAULT stands there. */
  readonly defaults: readonly (readonly boolean[])[];
  readonly onConflict: OnConflict | undefined;
}

export interface OnConflict {
  /** Undefined stands for the key. */
  readonly constraints: readonly (UniqueModel | undefined)[];
  /** Its query takes the stored row, then the excluded one. It gives no row if WHERE rejects them. */
  readonly update: (Assignments & { readonly query: Select }) | undefined;
}

export interface Assignments {
  /** Those that get values, in the order of the values. */
  readonly assigned: readonly number[];
  /** Those that are set to DEFAULT. */
  readonly defaulted: readonly number[];
  /** Where a column of the key is first set, if one is. */
  readonly keyLocation: number | undefined;
}

export interface Change extends Common, Assignments {
  readonly command: 'UPDATE' | 'DELETE';
  /** Gives the key, the assigned values, and what RETURNING reads of other tables. */
  readonly source: Select;
}
