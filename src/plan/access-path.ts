import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { conjunctsOf, ownColumnOf } from './filters.ts';
import type { Expression, Filter, Plan } from './plan.ts';

/** A node weighs every path on every run, so only a query's first few dimension filters are tried as a start. */
const MOST_DIMENSIONS = 8;

/** A filter that confines columns to the cells of one parameter: an equality, or an `in`. */
export interface Pin {
  readonly param: number;
  readonly isList: boolean;
  /** The column that each place of a tuple fixes, or -1. */
  readonly columns: readonly number[];
}

export interface IndexPath {
  /** A position in `table.indexes`. */
  readonly index: number;
  /** How many leading columns are fixed, by `pins` or else by the keys of the copies that pass `through`. */
  readonly fixed: number;
  readonly pins: readonly Pin[];
  readonly through: ThroughFilter | undefined;
  /** The filter bounds the column after the fixed ones. */
  readonly bounded: boolean;
  /** Set if a walk may stop at the limit: its direction, and how many columns after the fixed ones the order shares. */
  readonly walk: { readonly descending: boolean; readonly columns: number } | undefined;
}

export type ThroughFilter = Extract<Filter, { kind: 'through' }>;

/** The ways to a plan's rows that its shape allows. Among indexes and a scan, the node chooses by counting rows. */
export type AccessPath =
  | { readonly kind: 'key'; readonly pins: readonly Pin[] }
  | { readonly kind: 'parent'; readonly pins: readonly Pin[]; readonly reference: ReferenceModel }
  /** The most promising first. */
  | { readonly kind: 'indexes'; readonly paths: readonly IndexPath[] }
  | { readonly kind: 'scan' };

export interface AccessDescription {
  /** `parent` follows a fact's children; `dimension` starts from the copies that pass a filter, then uses `index`. */
  readonly access: 'key' | 'parent' | 'index' | 'dimension' | 'scan';
  readonly index: readonly string[] | null;
  readonly reference: string | null;
  /** The index gives the order, so the read stops at its limit. */
  readonly stopsAtLimit: boolean;
}

/** The columns by which an index sorts: its own, then the rest of the key. */
export function indexOrder(table: TableModel, columns: readonly number[]): number[] {
  return [...new Set([...columns, ...table.key])];
}

/** The row's own column that a filter compares with a parameter or tests for null, or -1. */
export function testedColumn(filter: Filter): number {
  if (filter.kind === 'isNull') return ownColumn(filter.of);
  return filter.kind === 'compare' && filter.right.kind === 'param' ? ownColumn(filter.left) : -1;
}

function ownColumn(expression: Expression): number {
  return ownColumnOf(expression) ?? -1;
}

export function accessPath(table: TableModel, plan: Plan): AccessPath {
  const pins = pinsOf(table, plan.where).toSorted((left, right) => Number(left.isList) - Number(right.isList));
  const pinsFor = (columns: readonly number[]): Pin[] => [
    ...new Set(columns.map((column) => pins.find((pin) => pin.columns.includes(column))!)),
  ];
  const isPinned = (column: number): boolean => pins.some((pin) => pin.columns.includes(column));
  if (table.key.every(isPinned)) return { kind: 'key', pins: pinsFor(table.key) };

  const paths = table.indexes.flatMap((columns, index): IndexPath[] => {
    const order = indexOrder(table, columns);
    const pathFrom = (fixed: number, pinned: readonly Pin[], through?: ThroughFilter): IndexPath => {
      const bounded = fixed < order.length && plan.where !== undefined && bounds(plan.where, order[fixed]);
      return { index, fixed, pins: pinned, through, bounded, walk: walkOf(plan, order, fixed) };
    };
    const fixed = order.findIndex((column) => !isPinned(column));
    const direct = pathFrom(fixed, pinsFor(order.slice(0, fixed)));
    if (fixed > 0) return [direct];
    const fromDimensions = dimensionFilters(table, plan.where).flatMap((through) => {
      const referring = table.references[through.reference].columns;
      const leading = order.slice(0, referring.length);
      const leads = leading.length === referring.length && leading.every((column) => referring.includes(column));
      return leads ? [pathFrom(leading.length, [], through)] : [];
    });
    return direct.bounded || (direct.walk?.columns ?? 0) > 0 ? [direct, ...fromDimensions] : fromDimensions;
  });
  paths.sort((left, right) => promiseOf(right) - promiseOf(left));

  const reference = table.references.find(
    ({ to, columns, standing }) => to.kind === 'fact' && standing === undefined && columns.every(isPinned),
  );
  const startsFromParent = ({ index, fixed }: IndexPath): boolean =>
    reference!.columns.every((column) => table.indexes[index].slice(0, fixed).includes(column));
  if (reference !== undefined && !paths.some(startsFromParent)) {
    return { kind: 'parent', pins: pinsFor(reference.columns), reference };
  }
  return paths.length > 0 ? { kind: 'indexes', paths } : { kind: 'scan' };
}

/** The path that a node tries first. It scans instead when an index would give it much of the table. */
export function describeAccess(table: TableModel, plan: Plan): AccessDescription {
  const path = accessPath(table, plan);
  if (path.kind !== 'indexes') {
    const reference = path.kind === 'parent' ? path.reference.name : null;
    return { access: path.kind, index: null, reference, stopsAtLimit: false };
  }
  const { index, through, walk } = path.paths[0];
  return {
    access: through === undefined ? 'index' : 'dimension',
    index: table.indexes[index].map((column) => table.columns[column].name),
    reference: through === undefined ? null : table.references[through.reference].name,
    stopsAtLimit: walk !== undefined,
  };
}

function promiseOf({ fixed, through, bounded, walk }: IndexPath): number {
  return (through === undefined ? 4 * fixed : 1) + 2 * Number(bounded) + Number(walk !== undefined);
}

function pinsOf(table: TableModel, where: Filter | undefined): Pin[] {
  return conjunctsOf(where).flatMap((filter): Pin[] => {
    if (filter.kind === 'in') return [{ param: filter.param, isList: true, columns: filter.of.map(ownColumn) }];
    if (filter.kind === 'compare' && filter.is === 'eq' && filter.right.kind === 'param') {
      return [{ param: filter.right.param, isList: false, columns: [ownColumn(filter.left)] }];
    }
    if (filter.kind !== 'through') return [];
    // To fix the key of a referenced row is to fix the columns that refer to it.
    const { to, columns } = table.references[filter.reference];
    const referring = (column: number): number => columns[to.key.indexOf(column)] ?? -1;
    return pinsOf(to, filter.filter).map((pin) => ({ ...pin, columns: pin.columns.map(referring) }));
  });
}

function dimensionFilters(table: TableModel, where: Filter | undefined): ThroughFilter[] {
  if (table.kind !== 'fact') return [];
  return conjunctsOf(where)
    .filter(
      (filter): filter is ThroughFilter =>
        filter.kind === 'through' && table.references[filter.reference].to.kind === 'dimension',
    )
    .slice(0, MOST_DIMENSIONS);
}

function bounds(filter: Filter, column: number): boolean {
  switch (filter.kind) {
    case 'and':
      return filter.filters.some((part) => bounds(part, column));
    case 'or':
      return filter.filters.length > 0 && filter.filters.every((part) => bounds(part, column));
    case 'not':
      return testedColumn(filter.filter) === column;
    default:
      return testedColumn(filter) === column;
  }
}

function walkOf(plan: Plan, order: readonly number[], fixed: number): IndexPath['walk'] {
  if (plan.kind !== 'rows' || plan.limit === undefined) return undefined;
  const varies = ({ by }: { by: Expression }): boolean => !order.slice(0, fixed).includes(ownColumn(by));
  if (plan.orderBy.slice(0, plan.limitWithin ?? 0).some(varies)) return undefined;
  const orderings = plan.orderBy.filter(varies);
  if (orderings.length === 0) return { descending: false, columns: 0 };
  const { descending } = orderings[0];
  const parting = orderings.findIndex(
    (ordering, at) => ordering.descending !== descending || ownColumn(ordering.by) !== order[fixed + at],
  );
  return parting === 0 ? undefined : { descending, columns: parting < 0 ? orderings.length : parting };
}
