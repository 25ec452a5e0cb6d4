import { type Cell, type Cells, pickCells, sameCell } from '../../schema/cell.ts';
import type { ReferenceModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Context } from '../context.ts';
import type { Reach, Sight } from '../contract.ts';
import type { Steps } from '../sink.ts';
import type { ValidPlan } from '../validate.ts';
import { columnsAt } from './columns.ts';

/** In one table. */
const MOST_CHANGED = 64;
/** While it waits for some rows from their homes, others may change. */
const MOST_WAITS = 4;
/** The stamps of a table's copies are looked through in one step. */
const MOST_SEARCHED = 2_000_000;

/** One dimension that the plan reaches. */
interface Watched {
  readonly copies: Rows;
  readonly columns: Set<number>;
  readonly references: Set<ReferenceModel>;
  /** The slots whose rows are newer than the viewpoint. */
  readonly newer: Set<number>;
  readonly additions: number;
  rewrites: number;
}

/**
 * Puts the few copies that have changed since the viewpoint back as they were, for as long as a run does not pause.
 * The run then reads as on quiet data, memos included, however many facts reach those copies. When it cannot keep up,
 * it stops, and the facts are diverted.
 *
 * It starts only while every copy in reach is good. So a copy that is added later is reached by no row of the
 * viewpoint, and one that is rewritten later is either the same version or newer than the viewpoint.
 */
export class Rewind {
  private readonly sight: Sight;
  private readonly reach: Reach;
  private readonly context: Context;
  /** By table. */
  private readonly watched: Map<number, Watched> = new Map();
  /** Each exchanges what is stored with the other version. */
  private swaps: (() => void)[] = [];
  private waits: number = 0;

  constructor(sight: Sight, reach: Reach, context: Context) {
    this.sight = sight;
    this.reach = reach;
    this.context = context;
  }

  /** A plan for rows keeps the records that it makes of copies. */
  static suits({ plan, table, reach }: ValidPlan, { viewpoint, waitsForCopies }: Sight): boolean {
    const isPlain = waitsForCopies && viewpoint.stamp === viewpoint.began && viewpoint.overlays.length === 0;
    return isPlain && plan.kind === 'groups' && table.kind === 'fact' && reach.parents.length > 0;
  }

  /** Call it from the steps that `around` takes, when the gate admits all rows. */
  *start(): Steps {
    this.watch(this.reach);
    const all = [...this.watched.values()];
    this.context.isRewound = all.every((table) => this.findNewer(table));
    if (this.context.isRewound && all.some(({ newer }) => newer.size > 0)) yield 'rest';
  }

  *around<T>(steps: Steps<T>): Steps<T> {
    for (;;) {
      while (this.context.isRewound && !this.isReady()) yield 'blocked';
      const swaps = this.context.isRewound ? this.swaps : [];
      let step;
      for (const swap of swaps) swap();
      try {
        step = steps.next();
      } finally {
        for (const swap of swaps) swap();
      }
      if (step.done === true) return step.value;
      yield step.value;
    }
  }

  private watch({ parents, children }: Reach): void {
    for (const { next } of [...parents, ...children]) this.watch(next);
    for (const { reference, next } of parents) {
      const { table, copies } = this.sight.viewpoint.store.tables[reference.to.index];
      if (table.kind !== 'dimension') continue;
      const watched: Watched = this.watched.get(table.index) ?? {
        copies,
        columns: new Set(),
        references: new Set(),
        newer: new Set(),
        additions: additionsTo(copies),
        rewrites: copies.rewrites,
      };
      this.watched.set(table.index, watched);
      for (const column of columnsAt(next)) watched.columns.add(column);
      for (const onward of next.parents) watched.references.add(onward.reference);
    }
  }

  /** Here and below, false if it has to stop. */
  private findNewer({ copies, newer }: Watched): boolean {
    const { stamp } = this.sight.viewpoint;
    if (copies.lastStamp <= stamp) return true;
    if (copies.end > MOST_SEARCHED) return false;
    const [stamps, live] = [copies.stamps.values, copies.live.values];
    for (let slot = 1, { end } = copies; slot < end; slot++)
      if (stamps[slot] > stamp && live[slot] === 1 && newer.add(slot).size > MOST_CHANGED) return false;
    return true;
  }

  /** False if it has had to ask for rows. True also if it has stopped. */
  private isReady(): boolean {
    const { sight, context } = this;
    const all = [...this.watched.values()];
    const hasChanges = (): boolean => all.some(({ newer }) => newer.size > 0);
    context.isRewound =
      all.every((table) => this.followRewrites(table)) && (sight.hasOldRows === true || !hasChanges());
    if (!context.isRewound) return true;
    let isReady = true;
    this.swaps = [];
    for (const table of all) {
      const { copies } = table;
      for (const slot of table.newer) {
        const key = copies.readColumns(slot, copies.table.key);
        const old = sight.fromHome(copies.table, key);
        if (old === undefined) isReady = false;
        else if (old !== null && !this.addSwaps(table, slot, old.cells)) context.isRewound = false;
      }
    }
    if (!isReady && ++this.waits > MOST_WAITS) context.isRewound = false;
    return isReady;
  }

  private followRewrites(table: Watched): boolean {
    const { copies, newer } = table;
    const slots = copies.rewrittenSince(table.rewrites);
    if (slots === undefined) return false;
    table.rewrites = copies.rewrites;
    for (const slot of slots) {
      const isLive = copies.live.values[slot] === 1;
      if (isLive && !this.sight.isCurrent(copies.table, slot)) return false;
      if (isLive && copies.stamps.values[slot] > this.sight.viewpoint.stamp) newer.add(slot);
      else newer.delete(slot);
    }
    return newer.size <= MOST_CHANGED;
  }

  private addSwaps({ copies, columns, references }: Watched, slot: number, old: Cells): boolean {
    const differing = [...columns].filter((column) => !sameCell(copies.columns[column].get(slot), old[column]));
    for (const column of differing) {
      let other: Cell = old[column];
      this.swaps.push(() => {
        const stored = copies.columns[column].get(slot);
        copies.columns[column].set(slot, other);
        other = stored;
      });
    }
    // Also for a key that is as it was: it may have been away, and its parent's copy let go and fetched again.
    for (const reference of references) {
      const parent = this.formerParent(reference, pickCells(old, reference.columns));
      if (parent === undefined) return false;
      let other = parent;
      this.swaps.push(() => {
        const { values } = copies.links[reference.index];
        [values[slot], other] = [other, values[slot]];
      });
    }
    return true;
  }

  /** Undefined unless it is a good copy that has been here from the start, since memos know no other. */
  private formerParent({ to }: ReferenceModel, key: Cells): number | undefined {
    if (key.includes(null)) return 0;
    const { copies, additions } = this.watched.get(to.index)!;
    const slot = copies.find(key, copies.keyPositions);
    return slot !== 0 && additionsTo(copies) === additions && this.sight.isCurrent(to, slot) ? slot : undefined;
  }
}

function additionsTo({ changes, rewrites }: Rows): number {
  return changes - rewrites;
}
