import { compareOrdered } from '../plan/ordered-cells.ts';
import type { Ordering, RowsPlan } from '../plan/plan.ts';
import { tupleKey } from '../plan/tuple-key.ts';
import type { Cells } from '../schema/cell.ts';

const LEAST_SPARE = 32;
/** An evaluator's cells for a row start with its record. */
const ORDER_START = 1;

/** A change to one root of one view. */
export interface Change {
  readonly place: number;
  readonly before: Cells | undefined;
  readonly after: Cells | undefined;
}

interface Window {
  readonly key: unknown;
  readonly members: Map<number, Cells>;
  /** Every row up to this one is a member. Undefined if every row is. */
  last: Cells | undefined;
}

/**
 * Keeps a view with a limit to its first rows and some spare ones, so that few changes make it look for more. There is
 * one window, or with `limitWithin` one for each run of rows.
 */
export class Windows {
  /** How many rows a window is filled to. */
  readonly size: number;
  private readonly limit: number;
  private readonly orderBy: readonly Ordering[];
  private readonly within: number;
  private readonly windows: Map<unknown, Window> = new Map();
  private readonly shrunk: Set<Window> = new Set();
  private readonly overfull: Set<Window> = new Set();

  constructor({ orderBy, limitWithin }: RowsPlan, limit: number) {
    this.limit = limit;
    this.size = Math.min(limit + Math.max(limit, LEAST_SPARE), Number.MAX_SAFE_INTEGER);
    this.orderBy = orderBy;
    this.within = limitWithin ?? 0;
  }

  admits(row: Cells): boolean {
    const last = this.windows.get(this.keyOf(row))?.last;
    return last === undefined || this.compare(row, last) <= 0;
  }

  record({ place, before, after }: Change): void {
    if (before !== undefined) {
      const window = this.windowOf(before);
      window.members.delete(place);
      this.shrunk.add(window);
    }
    if (after === undefined) return;
    const window = this.windowOf(after);
    if (window.members.set(place, after).size > 2 * this.size) this.overfull.add(window);
  }

  /** Call before a search for the first rows, so that none that changes during it is turned away. */
  open(): void {
    for (const window of this.windows.values()) window.last = undefined;
  }

  /** `found` is what the search gave, in order. Returns the members that are now beyond their windows. */
  close(found: readonly Cells[]): number[] {
    const counts = new Map<Window, number>();
    return found.flatMap((row) => {
      const window = this.windowOf(row);
      this.shrunk.add(window);
      counts.set(window, (counts.get(window) ?? 0) + 1);
      return counts.get(window) === this.size ? this.endAt(window, row) : [];
    });
  }

  /** Narrows the windows that have grown large. Returns the members that are now beyond them. */
  trim(unreleased: ReadonlySet<Change>): number[] {
    if (this.overfull.size === 0) return [];
    const changing = new Set(Array.from(unreleased, ({ place }) => place));
    return [...this.overfull].flatMap((window) => {
      const steady = [...window.members].filter(([place]) => !changing.has(place)).map(([, row]) => row);
      if (steady.length <= this.size) return [];
      this.overfull.delete(window);
      return this.endAt(window, steady.toSorted((left, right) => this.compare(left, right))[this.size - 1]);
    });
  }

  /**
   * `short` if a window now has too few rows. `unsure` if it may have had too few at a stamp among those of the
   * unreleased changes, which were not made in that order.
   */
  check(unreleased: ReadonlySet<Change>): 'full' | 'unsure' | 'short' {
    let verdict: 'full' | 'unsure' | 'short' = 'full';
    let entrants: Map<Window, number> | undefined;
    for (const window of this.shrunk) {
      const spare = window.members.size - this.limit;
      if (window.last === undefined) {
        if (window.members.size === 0) this.windows.delete(window.key);
      } else if (spare < 0) {
        verdict = 'short';
      } else if (spare < unreleased.size && verdict === 'full') {
        entrants ??= this.entrantsAmong(unreleased);
        if (spare < (entrants.get(window) ?? 0)) verdict = 'unsure';
      }
    }
    this.shrunk.clear();
    return verdict;
  }

  private entrantsAmong(changes: ReadonlySet<Change>): Map<Window, number> {
    const entrants = new Map<Window, number>();
    for (const { before, after } of changes) {
      const window = after && this.windows.get(this.keyOf(after));
      if (window === undefined || (before !== undefined && this.keyOf(before) === window.key && this.admits(before))) {
        continue;
      }
      entrants.set(window, (entrants.get(window) ?? 0) + 1);
    }
    return entrants;
  }

  private endAt(window: Window, last: Cells): number[] {
    window.last = last;
    return [...window.members].filter(([, row]) => this.compare(row, last) > 0).map(([place]) => place);
  }

  private windowOf(row: Cells): Window {
    const key = this.keyOf(row);
    if (!this.windows.has(key)) this.windows.set(key, { key, members: new Map(), last: undefined });
    return this.windows.get(key)!;
  }

  private keyOf(row: Cells): unknown {
    return tupleKey(row, ORDER_START, this.within);
  }

  private compare(left: Cells, right: Cells): number {
    return compareOrdered(this.orderBy, left, right, ORDER_START);
  }
}
