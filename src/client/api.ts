import type { CallsOf } from './code/api-code.ts';
import type { Analytics } from './api-analytics.ts';
import type { Explanation } from '../plan/explanation.ts';
import type { Schema, Tables } from '../schema/define.ts';
import type {
  ChildOf,
  ColumnsOf,
  InsertOf,
  InversesOf,
  Key,
  KeyOf,
  PatchOf,
  PutOf,
  RowOf,
  TableName,
  TablesOf,
  UntypedRow,
  WhereOf,
} from '../schema/rows.ts';
import type { Skip } from '../schema/skip.ts';
import type { Flat, Infer, Items } from '../schema/type-tools.ts';
import type { AggregateOf, AggregateQuery, Group } from './api-aggregate.ts';
import type { ChangeFeed, ChangeOf, ChangesOptions, Live, LiveListener, WatchOptions } from './api-live.ts';
import type {
  CountQuery,
  FindQuery,
  Found,
  GetOptions,
  OrderOption,
  Page,
  PageQuery,
  ReadOptions,
  RowVersion,
  WithOption,
} from './api-query.ts';
import type { Backups } from './backups.ts';
import type { Location, Status } from './api-status.ts';
import type { TransactionOptions, UniquesOf, UniqueValueOf } from './api-transaction.ts';
import type { CallOptions } from './cluster-link.ts';
import type { SqlCall } from './sql.ts';

export type * from './api-live.ts';
export type {
  Job,
  JobKey,
  JobOptions,
  JobProgress,
  ModuleCalls,
  Procedure,
  ProcedureOptions,
  ProcedureTables,
} from './code/api-code.ts';
import type { MigrateOptions, MigrationReport } from './api-migrate.ts';
export type { Analytics, AnalyticsLag, AnalyticsMoment, AnalyticsReads, ReadsFrom } from './api-analytics.ts';
export type { AnalyticsStatus, Location, NodeStatus, Status, TableStatus } from './api-status.ts';
export type { Backups, BackupInfo, BackupTaken, DamagedBackup } from './backups.ts';
export type { SqlCall, SqlRows } from './sql.ts';
export type { BulkProgress } from './writes/bulk-error.ts';
export type {
  AggregateQuery,
  CallOptions,
  CountQuery,
  Explanation,
  FindQuery,
  GetOptions,
  Page,
  PageQuery,
  ReadOptions,
  RowVersion,
  TransactionOptions,
  UntypedRow,
};

/** `Grid<typeof schema>` is typed from the schema. Plain `Grid` takes any names, and checks them when it runs. */
export interface Grid<S extends Schema = Schema> {
  readonly schema: S;
  readonly tables: GridTables<TablesOf<S>>;
  /** Runs one statement of PostgreSQL's SQL, and gives its rows as objects. */
  readonly sql: SqlCall;
  /** Changes the cluster's schema to this one while it serves, wholly or not at all. This grid has it from then on. */
  migrate<Next extends Schema>(
    schema: Next,
    options?: MigrateOptions,
  ): Promise<MigrationReport & { readonly grid: Grid<Next> }>;
  /** The backups in the nodes' bucket. */
  readonly backups: Backups;
  /** Reads from the analytics nodes, and their lag. */
  readonly analytics: Analytics<GridTables<TablesOf<S>>>;
  /**
   * Runs `work` as one serializable transaction, and again if another write gets in first, so it should have no other
   * effects. It resolves to what `work` returns; if that throws, nothing is written.
   */
  transaction<Result>(
    work: (tx: Transaction<S>) => Result | PromiseLike<Result>,
    options?: TransactionOptions,
  ): Promise<Result>;
  /** Committed changes, in order for each key, from now or from a cursor. */
  changes<N extends TableName<S> = TableName<S>>(options?: ChangesOptions<N>): ChangeFeed<ChangeOf<N, TablesOf<S>>>;
  /** The nodes' procedures and jobs, typed by `grid.module<typeof import('./code.ts')>()`. */
  module<Module = unknown>(): CallsOf<Module, S>;
  status(options?: CallOptions): Promise<Status>;
  locate<N extends TableName<S>>(table: N, key: Key<S, N>, options?: CallOptions): Promise<Location>;
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

type GridTables<T extends Tables> = string extends keyof T
  ? Readonly<Record<string, UntypedTable>>
  : { readonly [N in keyof T]: TypedTable<N, T> };

/** What a transaction's callback reads and writes through. Foreign keys, checks and `unique` are judged at its end. */
export interface Transaction<S extends Schema = Schema> {
  readonly tables: TransactionTables<TablesOf<S>>;
  readonly sql: SqlCall;
}

type Watching = 'watch' | 'watchAggregate';

export type TransactionTable = Omit<UntypedTable, Watching>;

type TransactionTables<T extends Tables> = string extends keyof T
  ? Readonly<Record<string, TransactionTable>>
  : { readonly [N in keyof T]: Omit<TypedTable<N, T>, Watching> };

/** One table of a grid: `Table<typeof schema, 'order'>`. */
export type Table<S extends Schema = Schema, N extends TableName<S> = TableName<S>> = GridTables<TablesOf<S>>[N];

export interface WriteOptions extends CallOptions {
  /** A write that repeats an earlier one's key gets its result, and is not applied again. */
  readonly idempotencyKey?: string;
}

export interface ConditionalOptions<Filter> extends WriteOptions {
  /** The write fails with PRECONDITION_FAILED unless the stored row passes this. It cannot use a dimension's inverses. */
  readonly if?: Filter | Skip;
}

export interface UpsertOptions<Patch> extends WriteOptions {
  /** What to change if the row is already there; by default, the columns that are given. */
  readonly update?: Patch;
}

export interface DeleteManyOptions<Filter> extends WriteOptions {
  /** `{}` means every row. */
  readonly where: Filter;
}

export interface UpdateManyOptions<Filter, Patch> extends DeleteManyOptions<Filter> {
  readonly set: Patch;
}

/** Changes the draft in place, or returns the new row. It runs again if another write gets in first. */
export type Recipe<Row> = (draft: Row) => void;

export type Rows<Row> = Iterable<Row> | AsyncIterable<Row>;

/** The stored row, with the children that were inserted with it. */
type Inserted<N extends keyof T, T extends Tables, Given> = [keyof Given & keyof InversesOf<N, T>] extends [never]
  ? RowOf<N, T>
  : Flat<
      RowOf<N, T> & {
        [Name in keyof Given as Name & keyof InversesOf<N, T>]: Inserted<
          ChildOf<N, T, Name>,
          T,
          Items<NonNullable<Given[Name]>>
        >[];
      }
    >;

/** Each call has one signature, so that a mistake gives one short error. */
export interface TypedTable<in out N extends keyof T, in out T extends Tables> {
  /** Fails with DUPLICATE_KEY if the key is taken. The row and the child facts nested in it are one atomic write. */
  insert<Given = {}>(row: Infer<Given, InsertOf<N, T>>, options?: WriteOptions): Promise<Inserted<N, T, Given>>;
  /** Like every bulk write, it is atomic for each partition and resolves to the number of rows. */
  insertMany(rows: Rows<InsertOf<N, T>>, options?: WriteOptions): Promise<number>;
  /** Inserts the row or replaces it. It never cascades. */
  put(row: PutOf<N, T>, options?: WriteOptions): Promise<RowOf<N, T>>;
  putMany(rows: Rows<PutOf<N, T>>, options?: WriteOptions): Promise<number>;
  /** Fails with NOT_FOUND if the row is not there. */
  update(
    key: KeyOf<N, T>,
    change: PatchOf<N, T> | Recipe<RowOf<N, T>>,
    options?: ConditionalOptions<WhereOf<N, T>>,
  ): Promise<RowOf<N, T>>;
  updateMany(options: UpdateManyOptions<WhereOf<N, T>, PatchOf<N, T>>): Promise<number>;
  upsert(row: PutOf<N, T>, options?: UpsertOptions<PatchOf<N, T>>): Promise<RowOf<N, T>>;
  /** True if the row was there. */
  delete(key: KeyOf<N, T>, options?: ConditionalOptions<WhereOf<N, T>>): Promise<boolean>;
  deleteMany(options: DeleteManyOptions<WhereOf<N, T>>): Promise<number>;

  get<Selected extends keyof ColumnsOf<N, T> = keyof ColumnsOf<N, T>, const With = {}>(
    key: KeyOf<N, T>,
    options?: GetOptions<Selected, WithOption<N, T, With>>,
  ): Promise<Found<N, T, Selected, With> | undefined>;
  /** In the order of `keys`, with undefined for each that is not there. */
  getMany<Selected extends keyof ColumnsOf<N, T> = keyof ColumnsOf<N, T>, const With = {}>(
    keys: Iterable<KeyOf<N, T>>,
    options?: GetOptions<Selected, WithOption<N, T, With>>,
  ): Promise<(Found<N, T, Selected, With> | undefined)[]>;
  /** The row that has this value of the `unique` constraint `name`. */
  getBy<
    Name extends keyof UniquesOf<N, T>,
    Selected extends keyof ColumnsOf<N, T> = keyof ColumnsOf<N, T>,
    const With = {},
  >(
    name: Name,
    value: NoInfer<UniqueValueOf<N, T, Name>>,
    options?: Omit<GetOptions<Selected, WithOption<N, T, With>>, 'asOf'>,
  ): Promise<Found<N, T, Selected, With> | undefined>;
  find<Selected extends keyof ColumnsOf<N, T> = keyof ColumnsOf<N, T>, const With = {}, const Order = {}>(
    query?: FindQuery<Selected, WithOption<N, T, With>, WhereOf<N, T>, OrderOption<N, T, Order>>,
  ): Promise<Found<N, T, Selected, With>[]>;
  page<Selected extends keyof ColumnsOf<N, T> = keyof ColumnsOf<N, T>, const With = {}, const Order = {}>(
    query: PageQuery<Selected, WithOption<N, T, With>, WhereOf<N, T>, OrderOption<N, T, Order>>,
  ): Promise<Page<Found<N, T, Selected, With>>>;
  /** Streams any number of rows, fetching more only as they are consumed. */
  scan<Selected extends keyof ColumnsOf<N, T> = keyof ColumnsOf<N, T>, const With = {}, const Order = {}>(
    query?: FindQuery<Selected, WithOption<N, T, With>, WhereOf<N, T>, OrderOption<N, T, Order>>,
  ): AsyncIterableIterator<Found<N, T, Selected, With>>;
  count(query?: CountQuery<WhereOf<N, T>>): Promise<number>;
  aggregate<const By = {}, const Select = {}>(query: AggregateOf<N, T, By, Select>): Promise<Group<N, T, By, Select>[]>;
  /** Keeps the result of a `find` up to date. */
  watch<Selected extends keyof ColumnsOf<N, T> = keyof ColumnsOf<N, T>, const With = {}, const Order = {}>(
    query?: FindQuery<Selected, WithOption<N, T, With>, WhereOf<N, T>, OrderOption<N, T, Order>> & WatchOptions,
    listener?: NoInfer<LiveListener<Found<N, T, Selected, With>, KeyOf<N, T>>>,
  ): Live<Found<N, T, Selected, With>>;
  /** A change's key has the group's names from `groupBy`. */
  watchAggregate<const By = {}, const Select = {}>(
    query: AggregateOf<N, T, By, Select> & WatchOptions,
    listener?: NoInfer<LiveListener<Group<N, T, By, Select>, Group<N, T, By, {}>>>,
  ): Live<Group<N, T, By, Select>>;
  /** The row's versions within the table's retention, oldest first, with its deletions and its present state. */
  history(key: KeyOf<N, T>, options?: CallOptions): Promise<RowVersion<RowOf<N, T>>[]>;
  /** How a `find` or `aggregate` query would run: its index, partitions, nodes and hops. */
  explain<const With = {}, const Order = {}, const By = {}, const Select = readonly []>(
    query?: [keyof By, Select] extends [never, readonly unknown[]]
      ? FindQuery<keyof ColumnsOf<N, T>, WithOption<N, T, With>, WhereOf<N, T>, OrderOption<N, T, Order>>
      : AggregateOf<N, T, By, Select extends readonly unknown[] ? {} : Select> & {
          readonly select?: Infer<Select, unknown>;
        },
  ): Promise<Explanation>;
}

type UntypedOrder = UntypedRow | readonly UntypedRow[];
type UntypedFind = FindQuery<string, UntypedRow, UntypedRow, UntypedOrder>;
type UntypedAggregate = AggregateQuery<UntypedRow, UntypedRow, UntypedRow, UntypedRow, UntypedOrder>;

/** The calls of `TypedTable`, for a table that the compiler does not know. */
export interface UntypedTable {
  insert(row: object, options?: WriteOptions): Promise<UntypedRow>;
  insertMany(rows: Rows<object>, options?: WriteOptions): Promise<number>;
  put(row: object, options?: WriteOptions): Promise<UntypedRow>;
  putMany(rows: Rows<object>, options?: WriteOptions): Promise<number>;
  update(
    key: unknown,
    change: Recipe<UntypedRow> | object,
    options?: ConditionalOptions<UntypedRow>,
  ): Promise<UntypedRow>;
  updateMany(options: UpdateManyOptions<UntypedRow, UntypedRow>): Promise<number>;
  upsert(row: object, options?: UpsertOptions<UntypedRow>): Promise<UntypedRow>;
  delete(key: unknown, options?: ConditionalOptions<UntypedRow>): Promise<boolean>;
  deleteMany(options: DeleteManyOptions<UntypedRow>): Promise<number>;

  get(key: unknown, options?: GetOptions<string, UntypedRow>): Promise<UntypedRow | undefined>;
  getMany(keys: Iterable<unknown>, options?: GetOptions<string, UntypedRow>): Promise<(UntypedRow | undefined)[]>;
  getBy(name: string, value: unknown, options?: GetOptions<string, UntypedRow>): Promise<UntypedRow | undefined>;
  find(query?: UntypedFind): Promise<UntypedRow[]>;
  page(query: PageQuery<string, UntypedRow, UntypedRow, UntypedOrder>): Promise<Page<UntypedRow>>;
  scan(query?: UntypedFind): AsyncIterableIterator<UntypedRow>;
  count(query?: CountQuery<UntypedRow>): Promise<number>;
  aggregate(query: UntypedAggregate): Promise<UntypedRow[]>;
  watch(query?: UntypedFind & WatchOptions, listener?: LiveListener<UntypedRow, unknown>): Live<UntypedRow>;
  watchAggregate(
    query: UntypedAggregate & WatchOptions,
    listener?: LiveListener<UntypedRow, unknown>,
  ): Live<UntypedRow>;
  history(key: unknown, options?: CallOptions): Promise<RowVersion<UntypedRow>[]>;
  explain(query?: UntypedFind | UntypedAggregate): Promise<Explanation>;
}
