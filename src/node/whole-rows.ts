import type { Field, RowsPlan } from '../plan/plan.ts';
import { trailingColumns } from '../schema/hidden-tables.ts';
import type { SchemaModel } from '../schema/model.ts';

/** Fills in the columns of the fields whose positions depend on the version of the schema. `input` may be anything. */
export function withWholeRows({ stored }: SchemaModel, input: unknown): unknown {
  const plan = input as RowsPlan | undefined;
  const table = Number.isInteger(plan?.table) ? stored[plan!.table] : undefined;
  if (table === undefined || !Array.isArray(plan!.fields)) return input;
  const all = [...table.columns.keys()];
  const fields = plan!.fields.map((field: Field): Field => {
    if (field?.kind !== 'cells' || field.of === undefined) return field;
    return { ...field, columns: field.of === 'row' ? all : all.slice(all.length - trailingColumns(table), -1) };
  });
  return { ...plan, fields };
}
