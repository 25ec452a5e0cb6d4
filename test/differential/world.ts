import type { ColumnJSON, ReferenceJSON, TableJSON } from '../../src/schema/json.ts';

// The test's own picture of a schema. It shares only the JSON format with the product.

export type Data = Record<string, any>;

export interface Column extends ColumnJSON {
  /** It holds extreme values, which would make float arithmetic depend on the order of rows. */
  readonly wild: boolean;
  /** It is part of a key or a reference. */
  readonly identifying: boolean;
}

export interface Table extends TableJSON {
  columns: Column[];
  key: string[];
  partitionBy: string[];
  references: (ReferenceJSON & { inverse: string })[];
  indexes: string[][];
  checks: { name: string; where: Data }[];
}

export interface Link {
  readonly name: string;
  readonly many: boolean;
  readonly target: Table;
  /** Equal columns: this table's, and the target's. */
  readonly pairs: readonly (readonly [string, string])[];
}

/** A call to one table's method. An `update` with `recipe` applies its patch inside a recipe. */
export interface Call {
  readonly table: string;
  readonly method: string;
  readonly args: readonly any[];
  readonly recipe?: boolean;
}

export const READS = ['get', 'getMany', 'find', 'page', 'scan', 'count', 'aggregate'];

export interface Setup {
  readonly nodes: number;
  readonly indexed: boolean;
}

export interface Case {
  readonly tables: readonly Table[];
  readonly partitions: number;
  readonly setups: readonly Setup[];
  readonly calls: readonly Call[];
}

export function tableNamed(tables: readonly Table[], name: string): Table {
  return tables.find((table) => table.name === name)!;
}

export function columnNamed(table: Table, name: string): Column {
  return table.columns.find((column) => column.name === name)!;
}

export function linksOf(tables: readonly Table[], table: Table): Link[] {
  return tables.flatMap((from) =>
    from.references.flatMap(({ name, to, by, inverse }) => {
      const target = tableNamed(tables, to);
      const up: Link = { name, many: false, target, pairs: by.map((column, at) => [column, target.key[at]]) };
      const down: Link = { name: inverse, many: true, target: from, pairs: up.pairs.map(([a, b]) => [b, a]) };
      return [...(from === table ? [up] : []), ...(target === table ? [down] : [])];
    }),
  );
}

/** A key as the grid takes it. */
export function keyOf(table: Table, row: Data): unknown {
  return table.key.length === 1 ? row[table.key[0]] : Object.fromEntries(table.key.map((name) => [name, row[name]]));
}
