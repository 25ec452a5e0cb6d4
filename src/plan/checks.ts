import type { TableModel } from '../schema/model.ts';
import { Bindings } from './bindings.ts';
import { ALWAYS } from './filters.ts';
import type { Filter, Params } from './plan.ts';
import { ShapeCache } from './shape-cache.ts';
import { type Entries, Place } from './template.ts';
import { columnsView } from './view.ts';
import { buildWhere } from './where.ts';

/** The filter that a row must pass to keep a check. As in SQL, a row breaks it only if it is false, not unknown. */
export function buildCheck(table: TableModel, where: unknown): { filter: Filter; params: Params } {
  const values: unknown[] = [];
  const template = new ShapeCache(table.name, (shape) => shape as Entries).lookUp({ where }, values);
  const bindings = new Bindings();
  const scope = { view: columnsView(table, table.columns), bindings, place: new Place(table.name), nullGives: true };
  const filter = buildWhere(scope, template) ?? ALWAYS;
  return { filter, params: bindings.bind(values) };
}
