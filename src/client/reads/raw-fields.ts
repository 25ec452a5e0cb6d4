import type { Field } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';

const known = new WeakMap<TableModel, readonly Field[]>();

/** The fields of a plan whose records are `RawRow`s. */
export function rawFields(table: TableModel): readonly Field[] {
  let fields = known.get(table);
  if (fields === undefined) {
    const cells: Field = { kind: 'cells', name: 'cells', columns: [...table.columns.keys()] };
    known.set(table, (fields = [cells, { kind: 'stamp', name: 'stamp' }]));
  }
  return fields;
}
