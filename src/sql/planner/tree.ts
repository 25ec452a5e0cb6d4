import { tableAt } from '../../plan/expression-type.ts';
import type { Expression } from '../../plan/plan.ts';
import type { TableView } from '../../plan/view.ts';
import type { ColumnModel, ReferenceModel, TableModel } from '../../schema/model.ts';
import type { Column } from '../expression.ts';
import type { ComputedSource, From, LeftJoin, Select } from '../select.ts';

/** References followed from a tree's root. */
export type Path = readonly ReferenceModel[];

export interface Place {
  readonly path: Path;
  readonly column: ColumnModel;
}

/** A table, with the tables that it joins by following references. A node can read all of them in one pass. */
export interface Tree {
  readonly kind: 'tree';
  readonly root: TableView;
  readonly places: Map<Column, Place>;
  /** The names of the other tables. */
  readonly joined: string[];
}

export type Unit = Tree | ComputedSource | LeftUnit;
export interface LeftUnit extends LeftJoin<Unit> {}

/** A SELECT whose tables have been gathered into trees. */
export interface LocalSelect extends Omit<Select, 'from'> {
  readonly from: From<Unit>;
}

/**
 * A referenced row's key is in the columns that refer to it, which are nearer. Unless the row `isPresent`, that fails
 * for a reference of several columns, which one null makes null while the others keep their values.
 */
export function nearest(place: Place, isPresent: boolean = false): Place {
  const last = place.path.at(-1);
  const at = last?.to.key.indexOf(place.column.index) ?? -1;
  if (last === undefined || at < 0 || (!isPresent && last.nullable && last.columns.length > 1)) return place;
  return nearest({ path: place.path.slice(0, -1), column: last.from.columns[last.columns[at]] }, isPresent);
}

export function placeKey({ path, column }: Place): string {
  return `${path.map(({ index }) => index).join()}.${column.index}`;
}

export function mayBeNull({ path, column }: Place): boolean {
  return column.nullable || path.some(({ nullable }) => nullable);
}

/** Not for a quotient: to skip working one out would be to miss its division by zero. */
export function isNeverNull(table: TableModel, of: Expression): boolean {
  if ('left' in of) return of.kind !== 'div' && isNeverNull(table, of.left) && isNeverNull(table, of.right);
  if (of.kind !== 'column') return of.kind === 'param';
  const path = of.path.map((index, at) => tableAt(table, of.path.slice(0, at)).references[index]);
  return !mayBeNull({ path, column: tableAt(table, of.path).columns[of.column] });
}

export function columnsOf(unit: Unit): Column[] {
  if (unit.kind === 'left') return unit.from.sources.flatMap(columnsOf);
  return unit.kind === 'tree' ? [...unit.places.keys()] : [...unit.columns];
}
