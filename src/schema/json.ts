import type { JsonValue } from './json-value.ts';
import type { Layout } from './layout.ts';
import type { ColumnType } from './model.ts';

export const SCHEMA_FORMAT = 1;

/**
 * A schema as plain data. Lists keep their order through any JSON tool. In defaults and checks, a bigint, a decimal, a
 * timestamp and a float that JSON lacks are written as text, and bytes as hexadecimal text.
 */
export interface SchemaJSON {
  readonly format: typeof SCHEMA_FORMAT;
  readonly tables: readonly TableJSON[];
  /** Only in a cluster's map or backup, once it has been migrated. */
  readonly layout?: Layout;
}

export interface TableJSON {
  readonly name: string;
  readonly kind: 'fact' | 'dimension';
  readonly columns: readonly ColumnJSON[];
  readonly key: readonly string[];
  readonly partitionBy?: readonly string[];
  readonly references?: readonly ReferenceJSON[];
  readonly indexes?: readonly (readonly string[])[];
  readonly checks?: readonly CheckJSON[];
  readonly ttl?: { readonly column: string };
  readonly unique?: readonly UniqueJSON[];
  readonly history?: { readonly keep: string };
}

export interface ColumnJSON {
  readonly name: string;
  readonly type: ColumnType['kind'];
  /** Of a decimal. */
  readonly precision?: number;
  readonly scale?: number;
  /** Of an enum. */
  readonly values?: readonly string[];
  readonly nullable?: boolean;
  readonly default?: JsonValue;
  readonly defaultNow?: boolean;
}

export interface ReferenceJSON {
  readonly name: string;
  readonly to: string;
  readonly by: readonly string[];
  readonly inverse?: string;
  readonly onDelete?: 'restrict' | 'cascade';
}

export interface UniqueJSON {
  readonly name: string;
  readonly columns: readonly string[];
}

export interface CheckJSON {
  readonly name: string;
  readonly where: JsonValue;
}
