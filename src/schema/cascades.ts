import type { TableModel } from './model.ts';

/** The table, and every table whose rows a delete from it can take along. */
export function cascadeReach(table: TableModel): Set<TableModel> {
  const reach = new Set([table]);
  for (const { referrers } of reach) {
    for (const { from, onDelete } of referrers) if (onDelete === 'cascade') reach.add(from);
  }
  return reach;
}

/** Whether one node cannot do the whole delete: it cascades from a dimension, or has entries to take along. */
export function deleteNeedsTransaction(table: TableModel): boolean {
  if (table.kind === 'dimension' && table.referrers.some(({ onDelete }) => onDelete === 'cascade')) return true;
  return [...cascadeReach(table)].some(({ entryTables }) => entryTables.length > 0);
}
