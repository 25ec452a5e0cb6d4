import type { Schema, Tables } from '../../schema/define.ts';
import type {
  ColumnsOf,
  InsertOf,
  KeyOf,
  PatchOf,
  PutOf,
  RowOf,
  TableName,
  TablesOf,
  UntypedRow,
  WhereOf,
} from '../../schema/rows.ts';
import type { Skip } from '../../schema/skip.ts';
import type { Infer } from '../../schema/type-tools.ts';
import type { AggregateOf, Group } from '../api-aggregate.ts';
import type { ReadsFrom } from '../api-analytics.ts';
import type { ChildrenQuery, Found, OrderOption, ReferenceQuery, WithOption } from '../api-query.ts';
import type { CallOptions } from '../cluster-link.ts';

type Columns<N extends keyof T, T extends Tables> = keyof ColumnsOf<N, T>;

/** What a procedure can do with any table. `Absent` is what stands for a row that is not there. */
interface KeyedCalls<in out N extends keyof T, in out T extends Tables, out Absent> {
  get<Selected extends Columns<N, T> = Columns<N, T>, const With = {}>(
    key: KeyOf<N, T>,
    options?: ReferenceQuery<Selected, WithOption<N, T, With>>,
  ): Found<N, T, Selected, With> | Absent;
  getMany<Selected extends Columns<N, T> = Columns<N, T>, const With = {}>(
    keys: Iterable<KeyOf<N, T>>,
    options?: ReferenceQuery<Selected, WithOption<N, T, With>>,
  ): (Found<N, T, Selected, With> | Absent)[];
  /** Gives the row without the children that are nested in it. */
  insert<Given = {}>(row: Infer<Given, InsertOf<N, T>>): RowOf<N, T>;
  put(row: PutOf<N, T>): RowOf<N, T>;
  upsert(row: PutOf<N, T>, options?: { readonly update?: PatchOf<N, T> }): RowOf<N, T>;
  update(key: KeyOf<N, T>, change: PatchOf<N, T> | ((draft: RowOf<N, T>) => void)): RowOf<N, T>;
}

/** Any row can be read by key, and one that is absent ends the call with NOT_FOUND. Only the key's own can be written. */
export interface ProcedureDimension<in out N extends keyof T, in out T extends Tables> extends KeyedCalls<
  N,
  T,
  never
> {}

/** The rows of a fact table whose partition columns have the call's key. */
export interface ProcedureFacts<in out N extends keyof T, in out T extends Tables> extends KeyedCalls<N, T, undefined> {
  find<Selected extends Columns<N, T> = Columns<N, T>, const With = {}, const Order = {}>(
    query?: ChildrenQuery<Selected, WithOption<N, T, With>, WhereOf<N, T>, OrderOption<N, T, Order>>,
  ): Found<N, T, Selected, With>[];
  count(query?: { readonly where?: WhereOf<N, T> | Skip }): number;
  aggregate<const By = {}, const Select = {}>(query: AggregateOf<N, T, By, Select>): Group<N, T, By, Select>[];
  insertMany(rows: Iterable<InsertOf<N, T>>): number;
  updateMany(options: { readonly where: WhereOf<N, T>; readonly set: PatchOf<N, T> }): number;
  delete(key: KeyOf<N, T>): boolean;
  deleteMany(options: { readonly where: WhereOf<N, T> }): number;
}

// oxlint-disable-next-line typescript/no-explicit-any -- as for `UntypedRow`.
type Untyped = any;

type TablesFor<T extends Tables> = string extends keyof T
  ? Readonly<Record<string, Record<keyof ProcedureFacts<string, Tables>, (...args: Untyped[]) => Untyped>>>
  : { readonly [N in keyof T]: T[N]['kind'] extends 'fact' ? ProcedureFacts<N, T> : ProcedureDimension<N, T> };

/** What a procedure reads and writes through. Every call answers at once, and shows the procedure's own writes. */
export type ProcedureTables<S extends Schema = Schema> = TablesFor<TablesOf<S>>;

export interface Procedure<Key = never, Input = never, Result = unknown> {
  readonly kind: 'firngrid procedure';
  readonly schema: Schema;
  readonly table: string;
  /** Under test it can be called directly, with tables of one's own. */
  readonly run: (tables: never, key: Key, input: Input) => Result;
}

type JobKeyPart = string | number | bigint | boolean | Date | null;

export type JobKey = JobKeyPart | readonly JobKeyPart[];

export interface JobFunctions<Row, Filter, Input, Key, Value, Result> {
  readonly where?: Filter | ((input: Input) => Filter);
  /** Any number of keys and values for one row. */
  readonly map: (row: Row, input: Input) => Iterable<readonly [Key, Value]>;
  /** Joins two values of one key. It may get them in any order and grouping. */
  readonly reduce: (left: NoInfer<Value>, right: NoInfer<Value>) => NoInfer<Value>;
  /** Makes a key's result, or undefined to leave it out. Without it, a result is `{ key, value }`. */
  readonly finish?: (key: NoInfer<Key>, value: NoInfer<Value>, input: Input) => Result | undefined;
}

export type JobRow<S extends Schema, N extends TableName<S>, Selected, With> = string extends keyof TablesOf<S>
  ? UntypedRow
  : Found<N, TablesOf<S>, Selected, With>;

export interface Job<Input = never, Result = unknown> {
  readonly kind: 'firngrid job';
  readonly schema: Schema;
  readonly table: string;
  readonly parts: JobFunctions<unknown, unknown, unknown, unknown, unknown, unknown> & ReferenceQuery<string, unknown>;
  /** For the compiler only. */
  readonly types?: (input: Input) => Result;
}

export interface ProcedureOptions extends CallOptions {
  /** A call that repeats an earlier one's name, key and idempotency key gets its result, and does not run. */
  readonly idempotencyKey?: string;
}

export interface JobProgress {
  readonly partitionsDone: number;
  readonly partitions: number;
  readonly rows: number;
  /** It rises, and the counts start again, when the job has lost its snapshot. */
  readonly attempt: number;
}

/** `timeoutMs` is for each step, and not the whole job. */
export interface JobOptions<Into = string> extends CallOptions {
  /** Which nodes run it. Default: those that the grid's reads go to. */
  readonly reads?: ReadsFrom;
  readonly onProgress?: (progress: JobProgress) => void;
  /** A table to `putMany` the results into, once they are complete. */
  readonly into?: Into;
}

/** The tables whose rows a result can stand for. */
type Taking<T extends Tables, Result> = string extends keyof T
  ? string
  : { [N in keyof T]: [Result] extends [PutOf<N, T>] ? N : never }[keyof T];

type Taken<Input, Options> = undefined extends Input
  ? [input?: Input, options?: Options]
  : [input: Input, options?: Options];

/** A module's exports as a client calls them. */
export interface ModuleCalls<Module, S extends Schema = Schema> {
  readonly procedures: {
    readonly [Name in keyof Module as Module[Name] extends Procedure ? Name : never]: Module[Name] extends Procedure<
      infer Key,
      infer Input,
      infer Result
    >
      ? (key: Key, ...rest: Taken<Input, ProcedureOptions>) => Promise<Result>
      : never;
  };
  readonly jobs: {
    readonly [Name in keyof Module as Module[Name] extends Job ? Name : never]: Module[Name] extends Job<
      infer Input,
      infer Result
    >
      ? (...rest: Taken<Input, JobOptions<Taking<TablesOf<S>, Result>>>) => Promise<Result[]>
      : never;
  };
}

/** For a client that does not have the module's types. */
export interface UntypedModuleCalls {
  readonly procedures: Readonly<
    Record<string, (key: unknown, input?: unknown, options?: ProcedureOptions) => Promise<Untyped>>
  >;
  readonly jobs: Readonly<Record<string, (input?: unknown, options?: JobOptions) => Promise<Untyped[]>>>;
}

export type CallsOf<Module, S extends Schema> = unknown extends Module ? UntypedModuleCalls : ModuleCalls<Module, S>;
