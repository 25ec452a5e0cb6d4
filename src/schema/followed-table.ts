import { blankTable } from './hidden-tables.ts';
import type { TableModel } from './model.ts';

/** Ids of the two rows that only the follower reads. Every other row is a marker. */
export const FOLLOWED_ROW = { position: -1, setup: -2 } as const;

/** What a marker's `body` says. */
export interface Marking {
  /** The positions of the followed tables. */
  readonly tables: readonly number[];
  /** The stamp from which they have had a whole copy: Infinity while one is being made. */
  readonly wholeFrom: number;
}

export function writeMarking({ tables, wholeFrom }: Marking): string {
  return [wholeFrom, ...tables].join();
}

/** It takes any text, since a client wrote it. */
export function readMarking(body: string): Marking {
  const [wholeFrom, ...tables] = body.split(',').map(Number);
  return { tables, wholeFrom };
}

/**
 * The hidden table that says what follows a database. Every partition has a marker, whose id hashes to it, so that
 * a leader can refuse all writers but `owner`, and all other readers of a partial copy, without asking anyone.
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
