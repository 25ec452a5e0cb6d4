import { GridError } from '../base/errors.ts';
import { buildModel } from '../schema/build-model.ts';
import { deleteNeedsTransaction } from '../schema/cascades.ts';
import type { TableJSON } from '../schema/json.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { modelToJSON } from '../schema/to-json.ts';

/** Whether the table is the starting point of joins that no other table leads to. */
export function isOutermost(table: TableModel): boolean {
  return table.references.some(({ to }) => to !== table) && table.referrers.every(({ from }) => from === table);
}

/** The valid schemas that differ from this one in one decision. Columns, keys and references stay as they are. */
export function* neighboursOf(model: SchemaModel): Generator<SchemaModel> {
  for (const table of model.tables) {
    const facts = new Set(model.tables.filter(({ kind }) => kind === 'fact'));
    if (table.kind === 'dimension') {
      // Only a fact can refer to a fact.
      const promoted = new Set([table]);
      for (const { referrers } of promoted) for (const { from } of referrers) promoted.add(from);
      for (const each of promoted) facts.add(each);
    }
    yield* rearranged(model, facts, table, undefined);
    if (table.key.length > 1) for (const column of table.key) yield* rearranged(model, facts, table, column);
    if (table.kind === 'fact' && table.referrers.some(({ from }) => from !== table)) {
      facts.delete(table);
      yield* rearranged(model, facts, table, undefined);
    }
  }
}

/** Memory alone cannot justify making a table's keyed calls or deletes slower. */
function needsMoreRounds(table: TableModel, before: TableModel): boolean {
  return (!!table.locator && !before.locator) || (deleteNeedsTransaction(table) && !deleteNeedsTransaction(before));
}

/** Partitions the table's family afresh: by `column`, or else as the schema's defaults do. */
function rearranged(
  model: SchemaModel,
  facts: Set<TableModel>,
  table: TableModel,
  column: number | undefined,
): SchemaModel[] {
  const family = new Set([table]);
  for (const { references, referrers } of family) {
    for (const { from, to } of [...references, ...referrers]) {
      if (to === table || facts.has(to)) family.add(from).add(to);
    }
  }
  const json = modelToJSON(model);
  const tables = json.tables.map((given, index): TableJSON => {
    const each = model.tables[index];
    if (!family.has(each)) return given;
    const partitionBy = each === table && column !== undefined ? [table.columns[column].name] : undefined;
    return { ...given, kind: facts.has(each) ? 'fact' : 'dimension', partitionBy };
  });
  try {
    const built = buildModel({ ...json, tables });
    return built.tables.some((each) => needsMoreRounds(each, model.tables[each.index])) ? [] : [built];
  } catch (error) {
    if (error instanceof GridError && error.code === 'INVALID_SCHEMA') return [];
    throw error;
  }
}
