import { plainCell } from '../engine/parameters.ts';
import type { Filter, Params } from '../plan/plan.ts';
import { cellKey } from '../plan/tuple-key.ts';
import type { Cell, Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { clausesOf, type Condition, isSameProbe, type Probe } from './clauses.ts';
import { collectAround, type Interval, type Tree, withInterval, withoutInterval } from './interval-tree.ts';

const MOST_LEVELS = 8;
/** A view's lists multiply the entries that it takes. Past this many, a further list is not used. */
const MOST_COMBINATIONS = 256;
const ANY = Symbol('any');

export interface Indexed {
  readonly serial: number;
  readonly params: Params;
}

/** A node of a trie with a level for each equality or list. */
interface Bucket<V> {
  next: Map<unknown, Bucket<V>> | undefined;
  views: Tree<V>;
}

interface Clause<V> {
  readonly levels: readonly Condition[];
  /** On one probe: the first that has both, or else any that has one. */
  readonly low: Condition | undefined;
  readonly high: Condition | undefined;
  readonly top: Bucket<V>;
}

/** Finds, among views that differ only in their parameters, those whose filter a root may pass. */
export class ViewIndex<V extends Indexed> {
  private readonly store: Store;
  private readonly clauses: readonly Clause<V>[];

  /** `keyParams` change while a view is in the index, so they are not used. */
  constructor(store: Store, table: TableModel, where: Filter | undefined, keyParams: readonly number[]) {
    this.store = store;
    this.clauses = clausesOf(table, where).map((clause) =>
      clauseOf<V>(clause.filter(({ param }) => !keyParams.includes(param))),
    );
  }

  add(view: V): void {
    this.edit(view, withInterval);
  }

  remove(view: V): void {
    this.edit(view, withoutInterval);
  }

  /** A view may be given more than once. */
  candidates(segment: Segment, slot: number): V[] {
    const views: V[] = [];
    for (const { levels, low, high, top } of this.clauses) {
      let buckets = [top];
      for (let at = 0; at < levels.length && buckets.length > 0; at++) {
        buckets = bucketsBelow(buckets, this.cellsAt(levels[at].probe, segment, slot));
      }
      if (buckets.length === 0) continue;
      const ranged = low ?? high;
      const cells = ranged === undefined ? [0] : this.cellsAt(ranged.probe, segment, slot);
      for (const bucket of buckets) for (const cell of cells) collectAround(bucket.views, cell, views);
    }
    return views;
  }

  private edit(view: V, change: (tree: Tree<V>, interval: Interval<V>) => Tree<V>): void {
    const { params, serial } = view;
    for (const { levels, low, high, top } of this.clauses) {
      const [from, to] = [low, high].map((end) => (end === undefined ? null : operandsOf(end, params)[0]));
      // Two bounds may be met by different children, so neither then limits the other's cell.
      const isApart = low !== undefined && low.probe.hops.some(({ toChildren }) => toChildren);
      const interval = { low: from, high: isApart ? null : to, serial, value: view };
      editBucket(top, keysOf(levels, params), (tree) => change(tree, interval));
    }
  }

  /** Without nulls, which meet no condition. */
  private cellsAt({ hops, table, column }: Probe, segment: Segment, slot: number): Cell[] {
    let rows: Rows = segment;
    let slots = [slot];
    for (const { reference, toChildren } of hops) {
      const next = toChildren ? reference.from : reference.to;
      const { copies, segments } = this.store.tables[next.index];
      const others = next.kind === 'fact' ? segments[segment.partition]! : copies;
      const reached: number[] = [];
      for (const from of slots) {
        let other = toChildren
          ? (rows as Segment).firstChild[reference.referrerIndex].values[from]
          : rows.links[reference.index].values[from];
        for (
          ;
          other !== 0;
          other = toChildren ? (others as Segment).siblings[reference.index]!.next.values[other] : 0
        ) {
          reached.push(other);
        }
      }
      rows = others;
      slots = reached.length > 1 ? [...new Set(reached)] : reached;
    }
    const cells: Cell[] = [];
    for (const at of slots) {
      const cell = rows.columns[column].get(at);
      if (cell !== null) cells.push(plainCell(cell, table.columns[column].type));
    }
    return cells;
  }
}

function clauseOf<V>(conditions: readonly Condition[]): Clause<V> {
  const those = (is: Condition['is']): Condition[] => conditions.filter((condition) => condition.is === is);
  const highOn = (low: Condition): Condition | undefined =>
    those('atMost').find(({ probe }) => isSameProbe(probe, low.probe));
  const low = those('atLeast').find(highOn) ?? those('atLeast').at(0);
  return {
    levels: [...those('eq'), ...those('in')].slice(0, MOST_LEVELS),
    low,
    high: low === undefined ? those('atMost').at(0) : highOn(low),
    top: { next: undefined, views: undefined },
  };
}

function operandsOf({ probe, is, param, width }: Condition, params: Params): Cell[] {
  const cells = is === 'in' ? (params[param] as Cells).filter((_, at) => at % width === 0) : [params[param] as Cell];
  return cells.map((cell) => plainCell(cell, probe.table.columns[probe.column].type));
}

/** For each level, the keys that a view goes under. Its longest list says most about it, so that is always used. */
function keysOf(levels: readonly Condition[], params: Params): (readonly unknown[])[] {
  const lists = levels.map((level) => [...new Set(operandsOf(level, params).map(cellKey))]);
  const longest = lists.reduce((best, list) => (list.length > best.length ? list : best), []);
  let combinations = longest.length;
  return lists.map((list) => {
    if (list === longest || list.length <= 1) return list;
    if (combinations * list.length > MOST_COMBINATIONS) return [ANY];
    combinations *= list.length;
    return list;
  });
}

function editBucket<V>(
  bucket: Bucket<V>,
  [keys, ...deeper]: readonly (readonly unknown[] | undefined)[],
  change: (tree: Tree<V>) => Tree<V>,
): void {
  if (keys === undefined) return void (bucket.views = change(bucket.views));
  const next = (bucket.next ??= new Map());
  for (const key of keys) {
    const below: Bucket<V> = next.get(key) ?? { next: undefined, views: undefined };
    editBucket(below, deeper, change);
    if (below.views === undefined && !below.next?.size) next.delete(key);
    else next.set(key, below);
  }
}

function bucketsBelow<V>(buckets: readonly Bucket<V>[], cells: readonly Cell[]): Bucket<V>[] {
  const keys: unknown[] = cells.length > 1 ? [...new Set(cells.map(cellKey))] : cells.map(cellKey);
  keys.push(ANY);
  const found: Bucket<V>[] = [];
  for (const { next } of buckets) {
    for (const key of keys) {
      const below = next?.get(key);
      if (below !== undefined) found.push(below);
    }
  }
  return found;
}
