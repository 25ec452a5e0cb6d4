import { sameList } from './build-references.ts';
import { checkMeaning } from './check-filter.ts';
import { evolve } from './evolve.ts';
import { NOT_YET } from './layout.ts';
import type { ColumnModel, HistoryModel, ReferenceModel, SchemaModel, TableModel } from './model.ts';
import { isLive, takesNull } from './standing.ts';

/**
 * The schema during a migration. Queries see `present`, and writes must suit `target` as well, so the stored rows need
 * checking only once. Nothing is loosened, renamed or dropped yet, so the migration can still be withdrawn.
 */
export function pendingModel(present: SchemaModel, target: SchemaModel): SchemaModel {
  const stored = present.stored.map((table) => pendingTable(table, target.stored[table.index]));
  const model = { ...present, stored: [] };
  evolve(model, { ...present, stored, isMigrating: true });
  return model;
}

function pendingTable(table: TableModel, target: TableModel): TableModel {
  const references = table.references.map((each) => pendingReference(each, target.references[each.index]));
  if (!isLive(target)) return { ...table, references };
  if (!isLive(table)) return { ...target, references, standing: 'pending' };
  const meanings = table.checks.map(({ where }) => checkMeaning(table, where));
  const checks = target.checks.filter(({ where }) => !meanings.includes(checkMeaning(target, where)));
  const entryTables = target.entryTables.filter(({ index }) => !table.entryTables.some((each) => each.index === index));
  return {
    ...table,
    columns: table.columns.map((column) => pendingColumn(column, target.columns[column.index])),
    references,
    pendingIndexes: target.indexes.filter((index) => !table.indexes.some((each) => sameList(each, index))),
    checks: [...table.checks, ...checks.map((check) => ({ ...check, over: target }))],
    entryTables: [...table.entryTables, ...entryTables],
    history: pendingHistory(table.history, target.history),
    wasRerouted: target.wasRerouted,
  };
}

function pendingColumn(column: ColumnModel, target: ColumnModel): ColumnModel {
  if (!isLive(target)) return column;
  if (!isLive(column)) {
    const fallback = { kind: 'cell', cell: target.fill ?? null } as const;
    return { ...target, standing: 'pending', fallback, isTightened: target.isRequired === true || target.identifying };
  }
  const isRequired = takesNull(column) && !takesNull(target);
  const isIdentifying = target.identifying && !column.identifying;
  if (!isRequired && !isIdentifying) return column;
  return {
    ...column,
    isRequired: column.isRequired === true || isRequired,
    identifying: column.identifying || isIdentifying,
    // A row that leaves the column out is not to be refused, if the new schema has a value for it.
    fallback: isRequired && target.fallback !== undefined ? target.fallback : column.fallback,
    isTightened: true,
  };
}

/** It deletes nothing by cascade until it is certain to stay. */
function pendingReference(reference: ReferenceModel, target: ReferenceModel): ReferenceModel {
  if (isLive(reference) || !isLive(target)) return reference;
  return { ...target, standing: 'pending', nullable: true, inverse: undefined, onDelete: 'restrict' };
}

function pendingHistory(history: HistoryModel | undefined, target: HistoryModel | undefined): HistoryModel | undefined {
  const keepMs = history?.keepMs ?? 0;
  if (target === undefined || target.keepMs <= keepMs) return history;
  return { ...target, shorter: [...(history?.shorter ?? []), { until: NOT_YET, keepMs }] };
}
