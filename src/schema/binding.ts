import { buildModel, settledModel } from './build-model.ts';
import { sameList } from './build-references.ts';
import type { Mutable, TableDraft } from './draft.ts';
import { evolve } from './evolve.ts';
import type { SchemaJSON } from './json.ts';
import type { SchemaModel, TableModel } from './model.ts';
import { findColumn, findTable } from './standing.ts';
import { checkSubset } from './subset.ts';

/** One of a client's tables, and where the cluster keeps it and each of its columns. */
interface Bound {
  readonly own: TableModel;
  readonly table: number;
  readonly columns: readonly number[];
}

/** A cluster's schema under one client's names, which mean the same tables and columns through every migration. */
export class Binding {
  /** It changes in place. A pending reference is only among its target's referrers, so no query is planned over it. */
  readonly model: SchemaModel;
  private bound: readonly Bound[] = [];

  /** Without `own` it has the cluster's names, whatever they become. Throws SCHEMA_MISMATCH. */
  constructor(own: SchemaModel | undefined, cluster: SchemaJSON) {
    this.model = buildModel(cluster);
    if (own !== undefined) this.bound = bind(own, this.model.isMigrating ? settledModel(cluster) : this.model);
    this.applyNames();
  }

  /** With `own`, the client has another schema from now on. Throws SCHEMA_MISMATCH, having changed nothing. */
  adopt(cluster: SchemaJSON, own?: SchemaModel): void {
    if (own !== undefined) this.bound = bind(own, settledModel(cluster));
    evolve(this.model, buildModel(cluster));
    this.applyNames();
  }

  private applyNames(): void {
    const model = this.model as Mutable<SchemaModel>;
    if (model.version === 0) return;
    const tableByName = new Map(model.tableByName);
    for (const { own, table: position, columns } of this.bound) {
      const table = model.stored[position] as TableDraft;
      tableByName.set((table.name = own.name), table);
      // A column that the client does not know must not pass for one that it does.
      for (const column of table.columns) if (own.columnByName.has(column.name)) column.name += ' (new)';
      columns.forEach((at, known) => (table.columns[at].name = own.columns[known].name));
      table.columnByName = new Map(columns.map((at) => [table.columns[at].name, table.columns[at]]));
      const named = own.uniques.flatMap(({ name, columns: unique }) => {
        const wanted = unique.map((known) => columns[known]);
        return table.uniques.filter((each) => sameList(each.columns, wanted)).map((each) => ({ ...each, name }));
      });
      table.uniques = [
        ...named,
        ...table.uniques.filter(({ name }) => !own.uniques.some((each) => each.name === name)),
      ];
    }
    model.tableByName = tableByName;
    for (const table of model.stored as TableDraft[])
      table.references = table.references.filter(({ standing }) => standing !== 'pending');
  }
}

function bind(own: SchemaModel, cluster: SchemaModel): Bound[] {
  checkSubset(own, cluster);
  return own.tables.map((known) => {
    const table = findTable(cluster, known.name)!;
    return { own: known, table: table.index, columns: known.columns.map(({ name }) => findColumn(table, name)!.index) };
  });
}
