import { GridError } from '../base/errors.ts';
import { sameList } from './build-references.ts';
import type { ColumnLayout, Positions, ReferenceLayout, TableLayout } from './layout.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from './model.ts';
import { toPortable } from './portable.ts';
import type { FormerNames } from './renames.ts';
import { findReference } from './standing.ts';

const LONGEST_FILL = 1024;

type Named = Pick<ColumnLayout, 'name' | 'formerNames'>;

/** Where the things of `next` go: those that `present` has stay, and the others are appended. `now` is in ms. */
export function nextPositions(
  present: SchemaModel,
  layout: Positions,
  next: SchemaModel,
  names: FormerNames,
  now: number,
): Positions {
  const tables = layout.tables.map((table): TableLayout => ({ ...gone(table), kind: table.kind, columns: [] }));
  const place = ({ name, kind }: TableModel, old: TableModel | undefined, columns: ColumnLayout[] = []): number => {
    const [at, known] = [old?.index ?? tables.length, old && layout.tables[old.index]];
    const isOwn = columns.length > 0;
    tables[at] = isOwn ? { ...known, ...named(known, name, next.tableByName), kind, columns } : { name, kind, columns };
    return at;
  };
  const olds = next.tables.map(({ name }) => present.tableByName.get(names.ofTable(name)));
  const oldPositions = ({ name, index, columns }: TableModel, positions: readonly number[]): (number | undefined)[] =>
    positions.map((at) => olds[index]?.columnByName.get(names.ofColumn(name, columns[at].name))?.index);

  const placed = next.tables.map((table) => {
    const old = olds[table.index];
    const known = old && layout.tables[old.index].columns;
    const columns = known?.map(gone) ?? [];
    oldPositions(table, [...table.columns.keys()]).forEach((at, declared) => {
      const column = table.columns[declared];
      if (at === undefined) columns.push(old === undefined ? { name: column.name } : addedColumn(table, column, now));
      else columns[at] = keptColumn(table, column, known![at], old!.columns[at]);
    });
    return place(table, old, columns);
  });
  for (const table of next.tables) {
    const old = olds[table.index];
    const unclaimed = new Set(old?.uniques);
    if (table.locator !== undefined) place(table.locator, old?.locator);
    for (const { columns, table: entries } of table.uniques) {
      const same = [...unclaimed].find((each) => sameList(each.columns, oldPositions(table, columns)));
      unclaimed.delete(same!);
      if (entries !== undefined) place(entries, same?.table);
    }
    if (table.history !== undefined) place(table.history.table, old?.history?.table);
  }
  place(next.followed, present.followed);
  place(next.published, present.published);

  const kept = new Map<ReferenceModel, string>();
  const added: ReferenceLayout[] = [];
  for (const { name, from, to, columns } of next.tables.flatMap(({ references }) => references)) {
    const unclaimed = olds[from.index]?.references.filter((each) => !kept.has(each)) ?? [];
    const same = findReference(unclaimed, name, placed[to.index], oldPositions(from, columns));
    if (same === undefined) added.push([placed[from.index], placed[to.index], name]);
    else kept.set(same, name);
  }
  const counts = layout.tables.map(() => 0);
  const references = layout.references.map(([from, to]): ReferenceLayout => [
    from,
    to,
    kept.get(present.stored[from].references[counts[from]++]) ?? null,
  ]);
  return { tables, references: [...references, ...added] };
}

/** `layout`, with a gap wherever `next` adds something. */
export function withGaps(layout: Positions, next: Positions): Positions {
  return {
    tables: next.tables.map(({ kind, columns, wasRerouted }, at): TableLayout => {
      const known = layout.tables.at(at);
      if (known === undefined) return { name: null, kind, columns: [] };
      const gaps = columns.slice(known.columns.length).map(() => ({ name: null }));
      return { ...known, columns: [...known.columns, ...gaps], ...(wasRerouted && { wasRerouted }) };
    }),
    references: next.references.map(([from, to], at) => layout.references.at(at) ?? [from, to, null]),
  };
}

/** Gives each table that has a dropped reference a dropped column for it to be over. */
export function withNullColumns({ tables, references }: Positions): Positions {
  const needy = new Set(references.flatMap(([from, , name]) => (name === null ? [from] : [])));
  return {
    tables: tables.map((table, at) =>
      needy.has(at) && table.name !== null && table.columns.every(({ name }) => name !== null)
        ? { ...table, columns: [...table.columns, { name: null }] }
        : table,
    ),
    references,
  };
}

function keptColumn(table: TableModel, column: ColumnModel, known: ColumnLayout, old: ColumnModel): ColumnLayout {
  const wasNullable = old.nullable && !column.nullable;
  return { ...known, ...named(known, column.name, table.columnByName), ...(wasNullable && { wasNullable }) };
}

/** With no value for them, the stored rows get a null, and fail the migration if the column takes none. */
function addedColumn(table: TableModel, { name, type, nullable, fallback }: ColumnModel, now: number): ColumnLayout {
  if (fallback?.kind === 'now') return { name, fill: new Date(now).toISOString() };
  if (fallback?.kind === 'cell' && fallback.cell !== null) {
    const { cell } = fallback;
    if ((typeof cell === 'string' || cell instanceof Uint8Array) && cell.length > LONGEST_FILL) {
      const cause = `every stored row gets its default, so that may be at most ${LONGEST_FILL} long`;
      throw new GridError('LIMIT_EXCEEDED', `${table.name}.${name}: ${cause}`);
    }
    return { name, fill: toPortable(type, cell) };
  }
  return nullable ? { name } : { name, wasNullable: true };
}

/** A name that is `taken` no longer leads to what had it before. */
function named(known: Named | undefined, name: string, taken: ReadonlyMap<string, unknown>): Named {
  if (known === undefined || (known.name === name && known.formerNames === undefined)) return { name };
  return { name, formerNames: [...(known.formerNames ?? []), known.name!].filter((each) => !taken.has(each)) };
}

function gone({ name, formerNames }: Named): Named {
  const last = name ?? formerNames?.at(-1);
  return last === undefined ? { name: null } : { name: null, formerNames: [last] };
}
