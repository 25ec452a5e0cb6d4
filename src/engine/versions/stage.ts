import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Version } from '../../storage/past.ts';
import type { Rows } from '../../storage/rows.ts';
import { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import { versionIn, type Viewpoint } from '../../storage/viewpoint.ts';
import type { Reach, Sight } from '../contract.ts';
import { columnsAt } from './columns.ts';

/** Staged facts stand in for this partition's while compiled code runs on them. */
const PARTITION = 0;
export const UNREADY = -1;
/** A scratch segment that has grown past this is not kept for the next read. */
const MOST_KEPT_ROWS = 4096;

const scratchByStore = new WeakMap<Store, (Segment | undefined)[]>();

/**
 * Lays versions of rows out as compiled code expects to find stored ones, each linked to the versions that it reaches.
 * Facts go to scratch segments, and dimension rows to spare slots among the copies. It must be cleared before any pause.
 */
export class Stage {
  private readonly sight: Sight;
  private readonly viewpoint: Viewpoint;
  private readonly scratch: (Segment | undefined)[];
  private readonly lentRows: Rows[] = [];
  private readonly lentSlots: number[] = [];
  /** The slots of parents, by their place in the plan and their key. */
  private readonly parents: Map<Reach, Map<unknown, number>> = new Map();

  constructor(sight: Sight) {
    const { store } = sight.viewpoint;
    if (!scratchByStore.has(store)) scratchByStore.set(store, []);
    this.sight = sight;
    this.viewpoint = sight.viewpoint;
    this.scratch = scratchByStore.get(store)!;
    for (const segment of this.scratch) segment?.conform();
  }

  get size(): number {
    return this.lentSlots.length;
  }

  segmentOf(table: TableModel): Segment {
    let segment = this.scratch[table.index];
    if (segment === undefined) (segment = this.scratch[table.index] = new Segment(table, PARTITION)).addLinks();
    return segment;
  }

  add(rows: Rows, { cells, stamp }: Version): number {
    const slot = rows.lend(cells, stamp);
    this.lentRows.push(rows);
    this.lentSlots.push(slot);
    return slot;
  }

  /** Adds all that a staged row reaches. False if some of it has had to be asked for; it goes on, to ask for all. */
  link(rows: Rows, slot: number, cells: Cells, reach: Reach, partition: number): boolean {
    let isReady = true;
    for (const { reference, next } of reach.parents) {
      const key = pickCells(cells, reference.columns);
      const target = key.includes(null) ? 0 : this.parent(reference.to, key, next, partition);
      if (target === UNREADY) isReady = false;
      else rows.links[reference.index].values[slot] = target;
    }
    for (const { reference, next } of reach.children) {
      const segment = this.segmentOf(reference.from);
      (rows as Segment).firstChild[reference.referrerIndex].values[slot] = 0;
      const key = pickCells(cells, rows.table.key);
      for (const version of this.viewpoint.children(reference, partition, key, columnsAt(next))) {
        const child = this.add(segment, version);
        segment.adopt(reference, child, rows as Segment, slot);
        if (!this.link(segment, child, version.cells, next, partition)) isReady = false;
      }
    }
    return isReady;
  }

  /** Compiled code finds a row's parent facts and children by its partition, so `use` runs with them swapped in. */
  perform<T>(use: () => T): T {
    const { tables } = this.viewpoint.store;
    const staged = this.scratch.filter((segment) => segment !== undefined);
    const stored = staged.map(({ table }) => tables[table.index].segments[PARTITION]);
    for (const segment of staged) tables[segment.table.index].segments[PARTITION] = segment;
    try {
      return use();
    } finally {
      staged.forEach(({ table }, at) => (tables[table.index].segments[PARTITION] = stored[at]));
    }
  }

  clear(): void {
    const { lentRows, lentSlots, scratch } = this;
    for (let at = lentSlots.length - 1; at >= 0; at--) lentRows[at].free(lentSlots[at]);
    lentRows.length = lentSlots.length = 0;
    this.parents.clear();
    scratch.forEach((segment, table) => {
      if (segment !== undefined && segment.end > MOST_KEPT_ROWS) scratch[table] = undefined;
    });
  }

  private parent(table: TableModel, key: Cells, reach: Reach, partition: number): number {
    let slots = this.parents.get(reach);
    if (slots === undefined) this.parents.set(reach, (slots = new Map()));
    const name = tupleKey(key, 0, key.length);
    let slot = slots.get(name);
    if (slot === undefined) {
      slot =
        table.kind === 'dimension'
          ? this.dimensionRow(table, key, reach)
          : this.addLinked(
              this.segmentOf(table),
              this.viewpoint.row(table, partition, key, columnsAt(reach)),
              reach,
              partition,
            );
      slots.set(name, slot);
    }
    return slot;
  }

  /** The slot of the wanted version among the copies, 0 if there is none, or `UNREADY`. */
  dimensionRow(table: TableModel, key: Cells, reach: Reach): number {
    const { copies } = this.viewpoint.store.tables[table.index];
    const put = this.viewpoint.overlays[table.index]?.row(key);
    if (put !== undefined) return this.addLinked(copies, put, reach, PARTITION);
    const copy = copies.find(key, copies.keyPositions);
    if (copy === 0 || !this.isWanted(copies, copy)) {
      const version = this.sight.fromHome(table, key);
      return version === undefined ? UNREADY : this.addLinked(copies, version, reach, PARTITION);
    }
    if (this.reachesWanted(copies, copy, reach)) return copy;
    return this.addLinked(copies, versionIn(copies, copy, columnsAt(reach)), reach, PARTITION);
  }

  /** A transaction may refer to a row that it has yet to insert, which reads as a null reference. */
  private addLinked(rows: Rows, version: Version | null, reach: Reach, partition: number): number {
    if (version === null) return 0;
    const slot = this.add(rows, version);
    return this.link(rows, slot, version.cells, reach, partition) ? slot : UNREADY;
  }

  private isWanted(copies: Rows, slot: number): boolean {
    return this.sight.isCurrent(copies.table, slot) && this.viewpoint.showsCopy(copies, slot);
  }

  private reachesWanted(rows: Rows, slot: number, { parents }: Reach): boolean {
    return parents.every(({ reference, next }) => {
      const { copies } = this.viewpoint.store.tables[reference.to.index];
      const target = rows.links[reference.index].values[slot];
      return target === 0 || (this.isWanted(copies, target) && this.reachesWanted(copies, target, next));
    });
  }
}
