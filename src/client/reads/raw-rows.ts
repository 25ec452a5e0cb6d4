import { partitionPositions } from '../../plan/keys.ts';
import type { RowsPlan } from '../../plan/plan.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import { NO_PARAMS } from '../link/call.ts';
import { RAW_FIELDS } from './raw-fields.ts';
import { recordReader } from './records.ts';

/** A whole row in the cluster's column order, and the stamp of its last write: 0 for a row of an overlay. */
export interface RawRow {
  readonly cells: Cells;
  readonly stamp: number;
}

const statements = new WeakMap<TableModel, { readonly plan: RowsPlan }>();

/** A row or null for each key, of a user's table or a hidden one. Key `i` is looked for in `partitions[i]`. */
export function rawRows(
  reads: Reads,
  table: TableModel,
  partitions: readonly number[],
  keys: readonly Cells[],
  budget: Budget,
): Promise<(RawRow | null)[]> {
  let statement = statements.get(table);
  if (statement === undefined) {
    const fields = RAW_FIELDS;
    statements.set(table, (statement = { plan: { kind: 'rows', table: table.index, orderBy: [], fields } }));
  }
  return reads.getMany(statement, partitions, keys, NO_PARAMS, recordReader(statement.plan.fields), budget);
}

/** The partitions of keys that include their table's partition columns. */
export function partitionsOfKeys({ map }: Pick<Reads, 'map'>, table: TableModel, keys: readonly Cells[]): number[] {
  const positions = partitionPositions(table);
  return keys.map((key) => partitionOf(key, positions, map.partitions.length));
}
