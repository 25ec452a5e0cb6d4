import type { SchemaModel, TableModel } from './model.ts';
import { mistaken, readName, readObject, refuse } from './reading.ts';
import { findColumn, findTable } from './standing.ts';

/** From a table's name, or `table.column`, to its new name. */
export type Renames = Readonly<Record<string, string>>;

/** The names under which the tables and columns of a new schema are in the present one. */
export class FormerNames {
  /** By the new name, which for a column is `table.column`. */
  private readonly earlier: Map<string, string> = new Map();

  /** A rename that has been made already counts for nothing, so a migration can be repeated. */
  constructor(present: SchemaModel, next: SchemaModel, renames: Renames) {
    const given = Object.entries(readObject('renames', renames)).map(([from, to]) => ({
      place: `renames.${from}`,
      path: from.split('.'),
      to: readName(`renames.${from}`, to),
    }));
    for (const { place, path, to } of given) {
      if (path.length > 2) refuse(place, 'name a table, or a column as table.column');
      if (path.length === 1) this.note(place, '', findTable(present, path[0]), path[0], to, present, next);
    }
    for (const { place, path, to } of given.filter((each) => each.path.length === 2)) {
      const table = findTable(present, path[0]) ?? present.tableByName.get(this.ofTable(path[0]));
      if (table === undefined)
        refuse(place, `the cluster has no table ${mistaken(path[0], present.tableByName.keys())}`);
      const later = next.tables.find(({ name }) => this.ofTable(name) === table.name);
      if (later === undefined) refuse(place, `the new schema has no table ${table.name}`);
      this.note(place, `${later.name}.`, findColumn(table, path[1]), path[1], to, table, later);
    }
  }

  ofTable(name: string): string {
    return this.earlier.get(name) ?? name;
  }

  ofColumn(table: string, name: string): string {
    return this.earlier.get(`${table}.${name}`) ?? name;
  }

  private note(
    place: string,
    prefix: string,
    found: { readonly name: string } | undefined,
    from: string,
    to: string,
    ...owners: [SchemaModel, SchemaModel] | [TableModel, TableModel]
  ): void {
    const [before, after] = owners.map((each) => ('stored' in each ? each.tableByName : each.columnByName));
    if (!after.has(to)) refuse(place, `the new schema has no ${mistaken(to, after.keys())}`);
    // A cluster that was made with the new name never had the old one.
    if (found === undefined ? before.has(to) : found.name === to) return;
    if (found === undefined) refuse(place, `the cluster has no ${mistaken(from, before.keys())}`);
    if (after.has(found.name))
      refuse(place, `the new schema still has ${found.name}, which older clients use for this one; reuse it later`);
    const isRenamed = [...this.earlier].some(
      ([name, was]) => was === found.name && name === prefix + name.split('.').at(-1),
    );
    if (this.earlier.has(prefix + to) || isRenamed) refuse(place, 'it clashes with another rename');
    this.earlier.set(prefix + to, found.name);
  }
}
