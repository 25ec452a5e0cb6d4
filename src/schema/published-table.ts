import { blankTable } from './hidden-tables.ts';
import type { SchemaModel, TableModel } from './model.ts';

/**
 * The hidden table that says what is published. Every partition has a row for each dataset, whatever the name hashes
 * to, so that a leader can refuse a write without asking anyone.
 */
export function publishedTable(index: number): TableModel {
  const columns = (['dataset', 'record'] as const).map((name, position) => ({
    name,
    index: position,
    type: { kind: 'text' } as const,
    nullable: false,
    identifying: position === 0,
    fallback: undefined,
  }));
  const table = blankTable('.published', index, 'fact', columns);
  table.key = table.partitionBy = [0];
  return table;
}

export function publishedTableOf({ published }: SchemaModel): TableModel {
  return published;
}
