import { blankTable } from './hidden-tables.ts';
import type { TableModel } from './model.ts';

/** Ids of the two rows that only the follower reads. Every other row is a marker. */
export const FOLLOWED_ROW = { position: -1, setup: -2 } as const;

/**
 * The hidden table that says what follows a database. Every partition has a marker, whose id hashes to it and whose
 * `body` lists the followed tables' positions, so that a leader can refuse all writers but `owner` without asking anyone.
 */
export function followedTable(index: number): TableModel {
  const columns = (['id', 'owner', 'body'] as const).map((name, position) => ({
    name,
    index: position,
    type: position === 0 ? ({ kind: 'int' } as const) : ({ kind: 'text' } as const),
    nullable: false,
    identifying: position === 0,
    fallback: undefined,
  }));
  const table = blankTable('.followed', index, 'fact', columns);
  table.key = table.partitionBy = [0];
  return table;
}
