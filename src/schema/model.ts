import type { Cell } from './cell.ts';

/** A validated schema with every name resolved to a position. All code below the typed API works on this. */
export interface SchemaModel {
  /** Rises as a migration begins, and again as it ends. */
  readonly version: number;
  /** A migration has begun, and what it adds is `pending`. */
  readonly isMigrating: boolean;
  /** The users' tables, as declared. */
  readonly tables: readonly TableModel[];
  /** Every table at its position, with the hidden ones: facts without references, such as unique entries and history. */
  readonly stored: readonly TableModel[];
  readonly tableByName: ReadonlyMap<string, TableModel>;
  /** The hidden table that says which tables follow a database. */
  readonly followed: TableModel;
  /** The hidden table that says what is published. */
  readonly published: TableModel;
}

/**
 * Of what is not in the users' schema. What is `pending` is kept up and enforced, but no query sees it. What is
 * `dropped` only keeps its position: such a table has no rows, such a column or reference is always null.
 */
export type Standing = 'pending' | 'dropped';

export interface TableModel {
  readonly name: string;
  /** Its position in `SchemaModel.stored`. */
  readonly index: number;
  readonly kind: 'fact' | 'dimension';
  readonly standing: Standing | undefined;
  readonly formerNames: readonly string[];
  /** What earlier schemas said of it and this one does not, which their clients may go on saying. */
  readonly formerClaims: readonly string[];
  /** A migration has changed which of its writes need a transaction. */
  readonly wasRerouted: boolean;
  /** Each version of the schema has an array of its own. */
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
  readonly pendingIndexes: readonly (readonly number[])[];
  readonly checks: readonly CheckModel[];
  /** The timestamp column that holds the moment at which a row expires. */
  readonly ttlColumn: number | undefined;
  readonly uniques: readonly UniqueModel[];
  /** Where `partitionBy` lies outside the key: the entries that keep the key unique and tell its partition. */
  readonly locator: TableModel | undefined;
  /** The locator and the tables of `uniques`. Clients write them with the row, so only a transaction can write it. */
  readonly entryTables: readonly TableModel[];
  /** Its table has the row's columns, then from, until and expires. Its key is the row's, then until. */
  readonly history: HistoryModel | undefined;
  /** Of a hidden table: the table that it serves, and which of that one's columns its own begin with. */
  readonly origin: { readonly table: TableModel; readonly columns: readonly number[] } | undefined;
}

export interface CheckModel {
  readonly name: string;
  /** Written as a `where` over the table's own columns. */
  readonly where: unknown;
  /** Of a pending check: the table as the migration will leave it, whose names it uses. */
  readonly over?: TableModel;
}

export interface HistoryModel {
  readonly keepMs: number;
  readonly table: TableModel;
  /** Versions that ended before the stamp `until` were kept only for `keepMs`. */
  readonly shorter: readonly { readonly until: number; readonly keepMs: number }[];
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
  readonly standing?: Standing | undefined;
  readonly formerNames?: readonly string[] | undefined;
  /** What it holds in the rows that are older than it, if not null. */
  readonly fill?: Cell | undefined;
  /** It is `nullable` only because old versions of rows may have a null. No write may store one. */
  readonly isRequired?: boolean | undefined;
  /** The migration under way allows it fewer values than stored rows may have. */
  readonly isTightened?: boolean | undefined;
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
  readonly standing?: Standing | undefined;
}
