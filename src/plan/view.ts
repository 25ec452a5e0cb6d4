import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from '../schema/model.ts';
import { findColumn, findReference, findTable } from '../schema/standing.ts';

/** A cluster's table as one client knows it. Positions are the cluster's; only the client's names are visible. */
export interface TableView {
  readonly table: TableModel;
  /** In the client's order. */
  readonly columns: readonly ColumnModel[];
  readonly columnByName: ReadonlyMap<string, ColumnModel>;
  /** References by their names, and what refers to this table by its inverse's name. */
  readonly relations: ReadonlyMap<string, Relation>;
}

export interface Relation {
  readonly kind: 'parent' | 'children';
  readonly reference: ReferenceModel;
  /** The table at the other end. */
  readonly view: TableView;
}

interface OpenView extends TableView {
  readonly relations: Map<string, Relation>;
}

/** `client` must be a compatible subset of `cluster`, or have been. A reference that has been dropped is left out. */
export function tableViews(client: SchemaModel, cluster: SchemaModel): ReadonlyMap<string, TableView> {
  const views = new Map<string, OpenView>();
  for (const known of client.tables) {
    const table = findTable(cluster, known.name)!;
    const columns = known.columns.map(({ name }) => findColumn(table, name)!);
    const columnByName = new Map(known.columns.map(({ name }, at) => [name, columns[at]]));
    views.set(known.name, { table, columns, columnByName, relations: new Map() });
  }
  for (const known of client.tables.flatMap((table) => table.references)) {
    const from = views.get(known.from.name)!;
    const to = views.get(known.to.name)!;
    const by = known.columns.map((position) => from.columns[position].index);
    const reference = findReference(from.table.references, known.name, to.table.index, by);
    if (reference === undefined) continue;
    from.relations.set(known.name, { kind: 'parent', reference, view: to });
    if (known.inverse !== undefined) to.relations.set(known.inverse, { kind: 'children', reference, view: from });
  }
  return views;
}

/** A view of some columns, with no relations. */
export function columnsView(table: TableModel, columns: readonly ColumnModel[]): OpenView {
  const columnByName = new Map(columns.map((column) => [column.name, column]));
  return { table, columns, columnByName, relations: new Map() };
}

/** What refers to a dimension lives in any partition, so reaching it takes a second step. */
export function isSecondStep({ kind, reference }: Relation): boolean {
  return kind === 'children' && reference.to.kind === 'dimension';
}
