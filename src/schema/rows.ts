import type { AnyColumn } from './columns.ts';
import type { Combined, Condition, Logic, NullTest } from './condition.ts';
import type { Reference, Schema, Tables } from './define.ts';
import type { Skip } from './skip.ts';
import type { Flat, Inherited } from './type-tools.ts';

// `N` is a table's name and `T` the schema's tables.

export type TablesOf<S extends Schema> = NonNullable<S['types']>;

export type ColumnsOf<N extends keyof T, T extends Tables> = T[N]['types']['columns'];
export type ReferencesOf<N extends keyof T, T extends Tables> = T[N]['types']['references'];
export type KeyNames<N extends keyof T, T extends Tables> = T[N]['types']['key'][number];

export type ValueOf<C extends AnyColumn> = C extends unknown ? C['types']['value'] | C['types']['null'] : never;
export type InputOf<C extends AnyColumn> = C extends unknown ? C['types']['input'] | C['types']['null'] : never;

/** `null` if the reference can be null, else `never`. */
export type NullOf<N extends keyof T, T extends Tables, R extends Reference> = ColumnsOf<
  N,
  T
>[R['by'][number]]['types']['null'];

export interface Inverse<From = string, To = string, Name = string, By = string> {
  from: From;
  to: To;
  name: Name;
  by: By;
}

type InverseOf<From, R> = R extends { to: infer To; inverse: infer Name; by: readonly (infer By)[] }
  ? Inverse<From, To, Name, By>
  : never;

type AllInverses<T extends Tables> = {
  [N in keyof T]: InverseOf<N, ReferencesOf<N, T>[keyof ReferencesOf<N, T>]>;
}[keyof T];

/** One pass over the schema, which the compiler then remembers. */
type InversesByTarget<T extends Tables> = { [I in AllInverses<T> as I extends Inverse ? I['to'] : never]: I };

/** The inverses that lead from table `N` to the rows that refer to it, by name. */
export type InversesOf<N extends keyof T, T extends Tables> = N extends keyof InversesByTarget<T>
  ? { [I in Extract<InversesByTarget<T>[N], Inverse> as I['name']]: I }
  : {};

export type ChildOf<N extends keyof T, T extends Tables, Name> =
  InversesOf<N, T>[Name & keyof InversesOf<N, T>] extends Inverse<infer From extends keyof T> ? From : never;

export type RowOf<N extends keyof T, T extends Tables> = N extends unknown
  ? { -readonly [Name in keyof ColumnsOf<N, T>]: ValueOf<ColumnsOf<N, T>[Name]> }
  : never;

/** A key of one column is given bare, one of several as an object. */
export type KeyOf<N extends keyof T, T extends Tables> = T[N]['types']['key'] extends readonly [string]
  ? InputOf<ColumnsOf<N, T>[KeyNames<N, T>]>
  : { readonly [Name in KeyNames<N, T>]: InputOf<ColumnsOf<N, T>[Name]> };

type RequiredReferenceColumns<N extends keyof T, T extends Tables> = {
  [Name in keyof ReferencesOf<N, T>]: null extends NullOf<N, T, ReferencesOf<N, T>[Name]>
    ? never
    : ReferencesOf<N, T>[Name]['by'][number];
}[keyof ReferencesOf<N, T>];

/** Columns with a default, nullable ones, and ids that do not name another row. */
type OptionalNames<N extends keyof T, T extends Tables> = {
  [Name in keyof ColumnsOf<N, T>]: ColumnsOf<N, T>[Name]['types']['filled'] extends true
    ? Name
    : ColumnsOf<N, T>[Name]['types']['kind'] extends 'id'
      ? Exclude<Name, RequiredReferenceColumns<N, T>>
      : never;
}[keyof ColumnsOf<N, T>];

type WrittenColumns<N extends keyof T, T extends Tables, Optional> = {
  [Name in keyof ColumnsOf<N, T> as Exclude<Name, Optional>]: InputOf<ColumnsOf<N, T>[Name]>;
} & { [Name in keyof ColumnsOf<N, T> as Extract<Name, Optional>]?: InputOf<ColumnsOf<N, T>[Name]> | Inherited<Name> };

/** One whole row, as `put` and `upsert` take it. */
export type PutOf<N extends keyof T, T extends Tables> = Flat<WrittenColumns<N, T, OptionalNames<N, T>>>;

/** A row with any child facts nested in it. `FromParent` names the columns that it takes from its own parent. */
export type InsertOf<N extends keyof T, T extends Tables, FromParent = never> = Flat<
  WrittenColumns<N, T, OptionalNames<N, T> | FromParent> &
    (T[N]['kind'] extends 'fact'
      ? {
          [Name in keyof InversesOf<N, T>]?: InversesOf<N, T>[Name] extends Inverse<
            infer From extends keyof T,
            string,
            string,
            infer By
          >
            ? readonly InsertOf<From, T, By>[]
            : never;
        }
      : unknown)
>;

export interface Increment<Amount> {
  readonly increment: Amount;
  readonly decrement?: never;
}

export interface Decrement<Amount> {
  readonly decrement: Amount;
  readonly increment?: never;
}

export type NumericKind = 'int' | 'bigint' | 'float' | 'decimal';

type Change<C extends AnyColumn> = C['types']['kind'] extends NumericKind
  ? InputOf<C> | Increment<C['types']['input']> | Decrement<C['types']['input']> | Skip
  : InputOf<C> | Skip;

/** A key column may be repeated, but not changed. */
export type PatchOf<N extends keyof T, T extends Tables> = N extends unknown
  ? { readonly [Name in keyof ColumnsOf<N, T>]?: Change<ColumnsOf<N, T>[Name]> | Inherited<Name> }
  : never;

export interface Quantifiers<Filter> {
  readonly some?: Filter | Skip;
  /** True where there are none. */
  readonly every?: Filter | Skip;
  readonly none?: Filter | Skip;
}

export type WhereOf<N extends keyof T, T extends Tables> = N extends unknown
  ? {
      readonly [
        Name in keyof ColumnsOf<N, T> | keyof ReferencesOf<N, T> | keyof InversesOf<N, T> | Logic
      ]?: Name extends keyof ColumnsOf<N, T>
        ? Condition<ColumnsOf<N, T>[Name]> | Inherited<Name>
        : Name extends keyof ReferencesOf<N, T>
          ? WhereOf<ReferencesOf<N, T>[Name]['to'], T> | NullTest | null | Skip | Inherited<Name>
          : Name extends Logic
            ? Combined<Name, WhereOf<N, T>>
            : Quantifiers<WhereOf<ChildOf<N, T, Name>, T>> | Skip;
    }
  : never;

/** A row or filter of a table that the compiler does not know. */
// oxlint-disable-next-line typescript/no-explicit-any -- `unknown` would make users cast every field that they read.
export type UntypedRow = Record<string, any>;

export type TableName<S extends Schema> = S extends unknown ? keyof TablesOf<S> & string : never;

type Typed<S extends Schema, Known> = string extends keyof TablesOf<S> ? UntypedRow : Known;

/** A stored row: `Row<typeof schema, 'order'>`. */
export type Row<S extends Schema, N extends TableName<S>> = Typed<S, RowOf<N, TablesOf<S>>>;

/** What `insert` takes, nested children included. */
export type Insert<S extends Schema, N extends TableName<S>> = Typed<S, InsertOf<N, TablesOf<S>>>;

export type Where<S extends Schema, N extends TableName<S>> = Typed<S, WhereOf<N, TablesOf<S>>>;

export type Patch<S extends Schema, N extends TableName<S>> = Typed<S, PatchOf<N, TablesOf<S>>>;

export type Key<S extends Schema, N extends TableName<S>> = string extends keyof TablesOf<S>
  ? unknown
  : KeyOf<N, TablesOf<S>>;
