import { declaredModel } from './build-model.ts';
import { type AnyColumn, Column } from './columns.ts';
import type { ColumnFilter } from './condition.ts';
import { SCHEMA_FORMAT, type SchemaJSON } from './json.ts';
import type { SchemaModel } from './model.ts';
import { readName, readObject, readOptions, refuse } from './reading.ts';
import { modelToJSON } from './to-json.ts';
import type { Infer } from './type-tools.ts';
import { describeValue } from './values.ts';

export type Columns = Readonly<Record<string, AnyColumn>>;

export interface Reference<ColumnName = string> {
  readonly to: string;
  /** This table's columns, in the order of the target's key. */
  readonly by: readonly ColumnName[];
  /** The name under which the target lists the rows that refer to it. */
  readonly inverse?: string;
  /** `cascade` deletes a row with the row that it refers to. The default refuses that delete. */
  readonly onDelete?: 'restrict' | 'cascade';
}

export type References<ColumnName = string> = Readonly<Record<string, Reference<ColumnName>>>;

export type Uniques<ColumnName = string> = Readonly<Record<string, readonly ColumnName[]>>;

export interface DimensionOptions<Cols extends Columns, Key, Refs, Unique> {
  readonly columns: Cols;
  readonly key: Key;
  readonly references?: Infer<Refs, { readonly [Name in keyof Refs]: Reference<keyof Cols> }>;
  /** Ordered indexes, each a list of columns. */
  readonly indexes?: readonly (readonly NoInfer<keyof Cols>[])[];
  /** Filters that every row must pass. As in SQL, a null passes a comparison. */
  readonly checks?: Readonly<Record<string, NoInfer<ColumnFilter<Cols>>>>;
  /** The timestamp column that holds the moment at which a row expires. */
  readonly ttl?: { readonly column: NoInfer<keyof Cols> };
  /** Named lists of columns that no two rows of the cluster share. Nulls are distinct. `getBy` finds rows by them. */
  readonly unique?: Unique;
  /** How long old versions are kept for `asOf` and `history`: a whole number of `d`, `h`, `m`, `s` or `ms`. */
  readonly history?: { readonly keep: string };
}

export interface FactOptions<Cols extends Columns, Key, Refs, Unique> extends DimensionOptions<
  Cols,
  Key,
  Refs,
  Unique
> {
  /** Fastest as part of the key. It defaults to the parent fact's partition columns, or else to the key. */
  readonly partitionBy?: readonly NoInfer<keyof Cols>[];
}

export interface TableDefinition<
  Kind = 'fact' | 'dimension',
  Cols = Columns,
  Key = readonly string[],
  Refs = References,
  Unique = Uniques,
> {
  readonly kind: Kind;
  readonly options: unknown;
  /** For the compiler only. */
  readonly types: { columns: Cols; key: Key; references: Refs; unique: Unique };
}

export type Tables = Readonly<Record<string, TableDefinition>>;

/** Plain `Schema` is one whose tables the compiler does not know. */
export interface Schema<T extends Tables = Tables> {
  readonly model: SchemaModel;
  toJSON(): SchemaJSON;
  /** For the compiler only. */
  readonly types?: T;
}

type Targets<T extends Tables> = {
  [Name in keyof T]: T[Name]['types']['references'] extends infer Refs extends References
    ? Refs[keyof Refs]['to']
    : never;
}[keyof T];

type WithKnownTargets<T extends Tables, Unknown = Exclude<Targets<T>, keyof T>> = string extends Unknown
  ? T
  : [Unknown] extends [never]
    ? T
    : `a reference names the unknown table ${Unknown & string}`;

/** The index keeps the compiler from inferring `Refs` from the call around it, where a table has none. */
type Defined<Kind, Cols, Key, Refs, Unique> = [TableDefinition<Kind, Cols, Key, Refs, Unique>][Refs extends unknown
  ? 0
  : never];

/** A table whose rows are spread over the partitions and never copied, such as orders. */
export function fact<
  Cols extends Columns,
  const Key extends readonly (keyof Cols & string)[],
  const Refs extends References<keyof Cols & string> = {},
  const Unique extends Uniques<keyof Cols & string> = {},
>(options: FactOptions<Cols, Key, Refs, Unique>): Defined<'fact', Cols, Key, Refs, Unique> {
  return { kind: 'fact', options } as TableDefinition<'fact', Cols, Key, Refs, Unique>;
}

/** A table whose rows are copied to the nodes whose facts reach them, such as customers. */
export function dimension<
  Cols extends Columns,
  const Key extends readonly (keyof Cols & string)[],
  const Refs extends References<keyof Cols & string> = {},
  const Unique extends Uniques<keyof Cols & string> = {},
>(options: DimensionOptions<Cols, Key, Refs, Unique>): Defined<'dimension', Cols, Key, Refs, Unique> {
  return { kind: 'dimension', options } as TableDefinition<'dimension', Cols, Key, Refs, Unique>;
}

/** Validates the tables as a whole. Throws INVALID_SCHEMA, saying how to mend it. */
export function defineSchema<T extends Tables>(tables: WithKnownTargets<T>): Schema<T> {
  const json = { format: SCHEMA_FORMAT, tables: namedList('tables', tables, tableInput) };
  return schemaFromJSON(json) as Schema<T>;
}

/** Reads what `schema.toJSON()` gives. Throws INVALID_SCHEMA. */
export function schemaFromJSON(json: unknown): Schema {
  const model = declaredModel(json as SchemaJSON);
  return { model, toJSON: () => modelToJSON(model) };
}

/** Definitions name things by property, and JSON lists them. */
function namedList(place: string, input: unknown, convert: (item: unknown, name: string) => object): object[] {
  const named = readObject(place, input);
  return Object.entries(named).map(([name, item]) => ({ name: readName(place, name), ...convert(item, name) }));
}

function tableInput(definition: unknown, table: string): object {
  const { kind, options } = readObject(table, definition);
  if (options === undefined) refuse(table, 'wrap the table in fact() or dimension()');
  const { columns, references = {}, checks = {}, unique = {}, ...rest } = readObject(table, options);
  for (const taken of ['name', 'kind']) if (taken in rest) refuse(table, `unknown option "${taken}"`);
  return {
    ...rest,
    kind,
    columns: namedList(`${table}.columns`, columns, (column, name) =>
      column instanceof Column
        ? column.options
        : refuse(`${table}.${name}`, `expected a column such as t.text(), got ${describeValue(column)}`),
    ),
    references: namedList(`${table}.references`, references, (reference, name) =>
      readOptions(`${table}.references.${name}`, reference, ['to', 'by', 'inverse', 'onDelete']),
    ),
    checks: namedList(`${table}.checks`, checks, (where) => ({ where })),
    unique: namedList(`${table}.unique`, unique, (names) => ({ columns: names })),
  };
}
