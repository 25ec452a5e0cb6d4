import type { Cell } from './cell.ts';

/** A validated schema with every name resolved to a position. All code below the typed API works on this. */
export interface SchemaModel {
  readonly tables: readonly TableModel[];
  readonly tableByName: ReadonlyMap<string, TableModel>;
}

export interface TableModel {
  readonly name: string;
  /** Its position in `SchemaModel.tables`. */
  readonly index: number;
  readonly kind: 'fact' | 'dimension';
  readonly columns: readonly ColumnModel[];
  readonly columnByName: ReadonlyMap<string, ColumnModel>;
  /** Column positions, as are all lists of numbers here. */
  readonly key: readonly number[];
  /** Part of the key; all of it for a dimension. A row hashes to the same partition as the facts it refers to. */
  readonly partitionBy: readonly number[];
  readonly references: readonly ReferenceModel[];
  /** The references, of any table, that point at this one. */
  readonly referrers: readonly ReferenceModel[];
  readonly indexes: readonly (readonly number[])[];
  /** Each filter is written as a `where` over this table's own columns. */
  readonly checks: readonly { readonly name: string; readonly where: unknown }[];
  /** The timestamp column that holds the moment at which a row expires. */
  readonly ttlColumn: number | undefined;
}

export type ColumnType =
  | { readonly kind: 'int' | 'bigint' | 'float' | 'boolean' | 'date' | 'timestamp' }
  | { readonly kind: 'text' | 'id' | 'uuid' | 'json' | 'bytes' }
  | { readonly kind: 'decimal'; readonly precision: number; readonly scale: number }
  | { readonly kind: 'enum'; readonly values: readonly string[] };

export interface ColumnModel {
  readonly name: string;
  readonly index: number;
  readonly type: ColumnType;
  readonly nullable: boolean;
  /** Part of the key or of a reference, so it takes no NaN, no -0 and no fraction of a millisecond. */
  readonly identifying: boolean;
  /** What the client fills in when an inserted row leaves the column out. */
  readonly fallback: { readonly kind: 'cell'; readonly cell: Cell } | { readonly kind: 'now' | 'id' } | undefined;
}

export interface ReferenceModel {
  readonly name: string;
  /** Its position in `from.references`. */
  readonly index: number;
  /** Its position in `to.referrers`. */
  readonly referrerIndex: number;
  readonly from: TableModel;
  readonly to: TableModel;
  /** Columns of `from`, in the order of `to.key`, whose cells equal the key's. Any null makes the reference null. */
  readonly columns: readonly number[];
  readonly nullable: boolean;
  readonly inverse: string | undefined;
  /** Only a reference between facts cascades. */
  readonly onDelete: 'restrict' | 'cascade';
}
