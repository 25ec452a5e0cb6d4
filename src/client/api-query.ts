import type { ColumnKind } from '../schema/columns.ts';
import type { Tables } from '../schema/define.ts';
import type { ChildOf, ColumnsOf, InversesOf, NullOf, ReferencesOf, RowOf, ValueOf, WhereOf } from '../schema/rows.ts';
import type { Skip } from '../schema/skip.ts';
import type { Flat, Infer, Inherited, Items, Part } from '../schema/type-tools.ts';
import type { CallOptions } from './cluster-link.ts';

type NamesIn<Given> = Given extends object ? keyof Given : never;

/** An object type with no properties would accept any. */
type Only<Names, Fields> = [Names] extends [never] ? Readonly<Record<string, never>> : Fields;

type NamesOfKind<N extends keyof T, T extends Tables, Kinds> = N extends unknown
  ? {
      [Name in keyof ColumnsOf<N, T>]: ColumnsOf<N, T>[Name]['types']['kind'] extends Kinds ? Name & string : never;
    }[keyof ColumnsOf<N, T>]
  : never;

export type OrderedKind = Exclude<ColumnKind, 'json'>;

/**
 * Follows `Given` step by step, since a cycle of references has no end of paths to list. It gives the paths that end
 * where `Given` ends or goes astray, so `Given` is among them exactly if it is right.
 */
export type Path<
  N extends keyof T,
  T extends Tables,
  Given,
  Kinds,
> = Given extends `${infer Step extends keyof ReferencesOf<N, T> & string}.${infer Rest}`
  ? `${Step}.${Path<ReferencesOf<N, T>[Step]['to'], T, Rest, Kinds>}`
  : NamesOfKind<N, T, Kinds>;

/** The column that a path ends at, and `null` if a reference on the way can be null. */
export type PathEnd<N extends keyof T, T extends Tables, Given> = Given extends keyof ColumnsOf<N, T>
  ? ColumnsOf<N, T>[Given]
  : Given extends `${infer Step extends keyof ReferencesOf<N, T> & string}.${infer Rest}`
    ? PathEnd<ReferencesOf<N, T>[Step]['to'], T, Rest> | NullOf<N, T, ReferencesOf<N, T>[Step]>
    : never;

export type Direction = 'asc' | 'desc';

/** One object, or a list of them. */
export type Orderings<Names extends PropertyKey> = Names[] extends unknown
  ? | { readonly [Name in Names]?: Direction | Inherited<Name> }
    | readonly { readonly [Name in Names]?: Direction | Inherited<Name> }[]
  : never;

type OrderBy<N extends keyof T, T extends Tables, Given> = N extends unknown
  ? Orderings<Path<N, T, NamesIn<Items<Given>> | '', OrderedKind>>
  : never;

/** A list of names, or an object with `true` for each. */
type Selection<Column extends PropertyKey> = readonly Column[] | { readonly [Name in Column]?: true };

export interface ReferenceQuery<Column extends PropertyKey, With> {
  /** The columns to return; all of them by default. */
  readonly select?: Selection<Column>;
  /** The references and inverses to follow. */
  readonly with?: With;
}

export interface ChildrenQuery<Column extends PropertyKey, With, Filter, Order> extends ReferenceQuery<Column, With> {
  readonly where?: Filter | Skip;
  /** Columns or dotted paths. The key breaks ties. */
  readonly orderBy?: Order;
  readonly limit?: number;
}

type WithOf<N extends keyof T, T extends Tables, Given> = Only<
  keyof ReferencesOf<N, T> | keyof InversesOf<N, T>,
  {
    readonly [Name in keyof ReferencesOf<N, T> | keyof InversesOf<N, T>]?:
      | boolean
      | Inherited<Name>
      | (Name extends keyof ReferencesOf<N, T>
          ? ReferenceOptions<ReferencesOf<N, T>[Name]['to'], T, Part<Given, Name>>
          : ChildrenOptions<ChildOf<N, T, Name>, T, Part<Given, Name>>);
  }
>;

type ReferenceOptions<N extends keyof T, T extends Tables, Given> = N extends unknown
  ? ReferenceQuery<keyof ColumnsOf<N, T>, WithOf<N, T, Part<Given, 'with'>>>
  : never;

type ChildrenOptions<N extends keyof T, T extends Tables, Given> = N extends unknown
  ? ChildrenQuery<
      keyof ColumnsOf<N, T>,
      WithOf<N, T, Part<Given, 'with'>>,
      WhereOf<N, T>,
      OrderBy<N, T, Part<Given, 'orderBy'>>
    >
  : never;

export interface ReadOptions extends CallOptions {
  /** Reads every table of the query as it was at this time, which must lie within the `history` of each. */
  readonly asOf?: Date;
}

/** What a row was from one time until another. */
export interface RowVersion<Row> {
  from: Date;
  /** Null for the present state. */
  until: Date | null;
  /** Null while it was deleted. */
  row: Row | null;
}

export interface GetOptions<Column extends PropertyKey, With> extends ReferenceQuery<Column, With>, ReadOptions {}

export interface FindQuery<Column extends PropertyKey, With, Filter, Order>
  extends ChildrenQuery<Column, With, Filter, Order>, ReadOptions {}

export interface PageQuery<Column extends PropertyKey, With, Filter, Order> extends FindQuery<
  Column,
  With,
  Filter,
  Order
> {
  readonly limit: number;
  /** The `next` of the page before. */
  readonly after?: string | null | undefined;
}

export interface CountQuery<Filter> extends ReadOptions {
  readonly where?: Filter | Skip;
}

export interface Page<Row> {
  rows: Row[];
  /** Undefined on the last page. */
  next: string | undefined;
}

export type WithOption<N extends keyof T, T extends Tables, With> = Infer<With, WithOf<N, T, With>>;
export type OrderOption<N extends keyof T, T extends Tables, Order> = Infer<Order, OrderBy<N, T, Order>>;

/** The row that a `select` and a `with` ask for. */
export type Found<N extends keyof T, T extends Tables, Selected, With> = [
  keyof With,
  Exclude<keyof ColumnsOf<N, T>, Selected>,
] extends [never, never]
  ? RowOf<N, T>
  : Flat<
      { [Name in Selected & keyof ColumnsOf<N, T>]: ValueOf<ColumnsOf<N, T>[Name]> } & {
        -readonly [Name in keyof With as With[Name] extends false ? never : Name]: Followed<N, T, Name, With[Name]>;
      }
    >;

type Followed<N extends keyof T, T extends Tables, Name, Given> = Given extends false | undefined
  ? undefined
  : Name extends keyof ReferencesOf<N, T>
    ? Nested<ReferencesOf<N, T>[Name]['to'], T, Given> | NullOf<N, T, ReferencesOf<N, T>[Name]>
    : Nested<ChildOf<N, T, Name>, T, Given>[];

type Nested<N extends keyof T, T extends Tables, Given> = Found<
  N,
  T,
  Given extends { select: readonly (infer Name)[] }
    ? Name
    : Given extends { select: infer Names extends object }
      ? keyof Names
      : keyof ColumnsOf<N, T>,
  Given extends { with: infer With } ? With : {}
>;
