import type { ColumnDraft, Mutable, TableDraft } from './draft.ts';
import { blankTable, trailingColumns } from './hidden-tables.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from './model.ts';
import { liveByName } from './standing.ts';

/**
 * Makes `model` say what `next` does, in place: whoever holds one of its tables, columns or references goes on holding
 * the right one. `next` is read by positions alone.
 */
export function evolve(model: SchemaModel, next: SchemaModel): void {
  const stored = next.stored.map(({ name, index, kind }) => model.stored[index] ?? blankTable(name, index, kind, []));
  const own = ({ index }: TableModel): TableModel => stored[index];
  const references = next.stored.map((table) =>
    table.references.map((each): ReferenceModel => {
      const now = { ...each, from: own(each.from), to: own(each.to), standing: each.standing };
      return Object.assign(own(table).references[each.index] ?? now, now);
    }),
  );
  for (const source of next.stored) {
    const table = own(source) as TableDraft;
    // Whoever is still letting go of a dropped table's rows needs their shape.
    const shape = source.standing === 'dropped' && table.columns.length > 0 ? table : source;
    const columns = shape === table ? [...table.columns] : evolveColumns(table, source);
    const { locator, history, origin } = source;
    Object.assign(table, {
      ...source,
      columns,
      columnByName: liveByName(columns),
      key: shape.key,
      partitionBy: shape.partitionBy,
      references: references[source.index],
      referrers: source.referrers.map(({ from, index }) => references[from.index][index]),
      uniques: source.uniques.map((unique) => ({ ...unique, table: unique.table && own(unique.table) })),
      locator: locator && own(locator),
      entryTables: source.entryTables.map(own),
      history: history && { ...history, table: own(history.table) },
      origin: origin && { ...origin, table: own(origin.table) },
    } satisfies TableModel);
  }
  const tables = next.tables.map(own);
  Object.assign<Mutable<SchemaModel>, SchemaModel>(model, {
    ...next,
    tables,
    stored,
    tableByName: liveByName(tables),
    followed: own(next.followed),
    published: own(next.published),
  });
}

function evolveColumns({ columns }: TableModel, source: TableModel): ColumnModel[] {
  const [had, has] = [columns.length, source.columns.length].map((all) => all - trailingColumns(source));
  return source.columns.map((column, at) => {
    const known: ColumnDraft | undefined = at >= has ? columns[at - has + had] : at < had ? columns[at] : undefined;
    if (known === undefined) return { ...column };
    const { standing, formerNames, fill, isRequired, isTightened } = column;
    // Compiled converters hold the type, which can only have widened. A client may still name a dropped column.
    const type = standing === 'dropped' ? known.type : Object.assign(known.type, column.type);
    return Object.assign(known, column, { type, standing, formerNames, fill, isRequired, isTightened });
  });
}
