import type { ErrorCode } from '../base/errors.ts';
import type { JsonValue } from './json-value.ts';
import type { SchemaJSON } from './json.ts';
import type { HistoryModel, SchemaModel } from './model.ts';

/** Where everything is stored. Lists only grow, and a null name marks what has gone. */
export interface Positions {
  /** Hidden ones too. */
  readonly tables: readonly TableLayout[];
  /** Of all tables, in the order in which they were added. */
  readonly references: readonly ReferenceLayout[];
}

export interface TableLayout {
  readonly name: string | null;
  readonly kind: 'fact' | 'dimension';
  /** Empty for a hidden table, whose columns follow from its origin's. */
  readonly columns: readonly ColumnLayout[];
  readonly formerNames?: readonly string[];
  readonly formerClaims?: readonly string[];
  readonly wasRerouted?: boolean;
  readonly shorterHistory?: HistoryModel['shorter'];
}

export interface ColumnLayout {
  readonly name: string | null;
  readonly formerNames?: readonly string[];
  readonly fill?: JsonValue;
  readonly wasNullable?: boolean;
}

export type ReferenceLayout = readonly [from: number, to: number, name: string | null];

/** What a cluster's migrations have added to its schema. */
export interface Layout extends Positions {
  readonly version: number;
  /** Of the latest migrations, for their callers to find. */
  readonly outcomes: readonly MigrationOutcome[];
  /** The migration under way. The layout already has a gap at each position that it adds. */
  readonly pending?: { readonly id: string; readonly schema: SchemaJSON; readonly positions: Positions };
}

export interface MigrationOutcome {
  readonly id: string;
  /** Null if it took effect. */
  readonly failure: readonly [code: ErrorCode, message: string] | null;
}

/** Stands for the stamp at which the migration under way will take effect. */
export const NOT_YET = Number.MAX_SAFE_INTEGER;

export function layoutVersion(schema: SchemaJSON | null): number {
  return schema?.layout?.version ?? 0;
}

/** That of a schema which has never been migrated. */
export function firstLayout({ tables, stored }: SchemaModel): Layout {
  return {
    version: 0,
    outcomes: [],
    tables: stored.map(({ name, index, kind, columns }) => ({
      name,
      kind,
      columns: index < tables.length ? columns.map((column) => ({ name: column.name })) : [],
    })),
    references: tables.flatMap(({ references }) =>
      references.map(({ from, to, name }) => [from.index, to.index, name]),
    ),
  };
}
