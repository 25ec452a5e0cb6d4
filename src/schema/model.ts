import type { Cell } from './cell.ts';

/** A validated schema with every name resolved to a position. All code below the typed API works on this. */
export interface SchemaModel {
  /** The users' tables. */
  readonly tables: readonly TableModel[];
  /** Those, then the hidden ones: facts without references that hold unique entries and history. */
  readonly stored: readonly TableModel[];
  readonly tableByName: ReadonlyMap<string, TableModel>;
}

export interface TableModel {
  readonly name: string;
  /** Its position in `SchemaModel.stored`. */
  readonly index: number;
  readonly kind: 'fact' | 'dimension';
  readonly columns: readonly ColumnModel[];
  readonly columnByName: ReadonlyMap<string, ColumnModel>;
  /** Column positions, as are all lists of numbers here. */
  readonly key: readonly number[];
  /** The key, for a dimension. A row hashes to the same partition as the facts it refers to. */
  readonly partitionBy: readonly number[];
  readonly references: readonly ReferenceModel[];
  /** The references, of any table, that point at this one. */
  readonly referrers: readonly ReferenceModel[];
  readonly indexes: readonly (readonly number[])[];
  /** Each filter is written as a `where` over this table's own columns. */
  readonly checks: readonly { readonly name: string; readonly where: unknown }[];
  /** The timestamp column that holds the moment at which a row expires. */
  readonly ttlColumn: number | undefined;
  readonly uniques: readonly UniqueModel[];
  /** Where `partitionBy` lies outside the key: the entries that keep the key unique and tell its partition. */
  readonly locator: TableModel | undefined;
  /** The locator and the tables of `uniques`. Clients write them with the row, so only a transaction can write it. */
  readonly entryTables: readonly TableModel[];
  /** Its table has the row's columns, then from, until and expires. Its key is the row's, then until. */
  readonly history: { readonly keepMs: number; readonly table: TableModel } | undefined;
  /** Of a hidden table: the table that it serves, and which of that one's columns its own begin with. */
  readonly origin: { readonly table: TableModel; readonly columns: readonly number[] } | undefined;
}

export interface UniqueModel {
  readonly name: string;
  readonly columns: readonly number[];
  /**
   * Has an entry for each row with no null in `columns`: those cells as its key, then the rest of the row's key and
   * partition columns. Undefined where `columns` include the key, which is unique already.
   */
  readonly table: TableModel | undefined;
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
  /** It identifies or places a row, so it takes no NaN, no -0 and no fraction of a millisecond. */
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
  readonly onDelete: 'restrict' | 'cascade';
}
