import { GridError } from '../base/errors.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, Standing, TableModel } from './model.ts';

/** The name of whatever only keeps its position. */
export const DROPPED = '.dropped';

export function isLive({ standing }: { readonly standing?: Standing | undefined }): boolean {
  return standing === undefined;
}

export function isHidden({ name }: TableModel): boolean {
  return name.includes('.');
}

export function isUsersTable(table: TableModel): boolean {
  return isLive(table) && !isHidden(table);
}

/** Whether a write may store a null in it. */
export function takesNull({ nullable, isRequired }: ColumnModel): boolean {
  return nullable && isRequired !== true;
}

/** For a client whose schema still has it. */
export function droppedError(
  kind: 'table' | 'column' | 'reference',
  thing: { readonly name: string; readonly formerNames?: readonly string[] | undefined },
): GridError {
  const name = thing.name === DROPPED ? thing.formerNames?.at(-1) : thing.name;
  const subject = name === undefined ? `a ${kind} that this call uses` : `the ${kind} ${name}`;
  return new GridError('SCHEMA_MISMATCH', `${subject} has been dropped; use a schema without it`);
}

export function liveByName<T extends ColumnModel | TableModel>(items: readonly T[]): Map<string, T> {
  return new Map(items.filter(isLive).map((item) => [item.name, item]));
}

/** By its name, or one that it had before. */
export function findTable({ tables, tableByName }: SchemaModel, name: string): TableModel | undefined {
  return tableByName.get(name) ?? tables.find(({ formerNames }) => formerNames.includes(name));
}

/** By its name, or one that it had before. */
export function findColumn({ columns, columnByName }: TableModel, name: string): ColumnModel | undefined {
  return columnByName.get(name) ?? columns.find((column) => isLive(column) && column.formerNames?.includes(name));
}

/** A reference is the same for as long as its columns and its target are. Its name only settles a tie. */
export function findReference(
  among: readonly ReferenceModel[],
  name: string,
  to: number | undefined,
  columns: readonly (number | undefined)[],
): ReferenceModel | undefined {
  const alike = among.filter((each) => isLive(each) && each.to.index === to && each.columns.join() === columns.join());
  return alike.find((each) => each.name === name) ?? alike.at(0);
}
