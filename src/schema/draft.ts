import type { ColumnModel, ReferenceModel, TableModel } from './model.ts';

export type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };

export type ColumnDraft = Mutable<ColumnModel>;

/** A table while `buildModel` fills it in. */
export interface TableDraft extends Mutable<TableModel> {
  columns: ColumnDraft[];
  references: ReferenceModel[];
  referrers: ReferenceModel[];
}
