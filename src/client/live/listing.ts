import type { Cells } from '../../schema/cell.ts';
import type { LiveChange } from '../api-live.ts';
import type { Row } from '../reads/records.ts';
import { reconcile } from './reconcile.ts';
import { firstNotBefore } from './sorted.ts';

/** Up to this many rows are put in their places one by one, and more by sorting. */
const FEW_MOVES = 32;

export type Change = LiveChange<Row, unknown>;

/** A row that is in a result, unless its limit leaves it out. */
export interface Candidate {
  /** As users see it. */
  readonly key: unknown;
  /** What it is ordered by. */
  readonly cells: Cells;
  readonly row: Row;
}

/** By `tupleKey`. Undefined for a row that has gone. */
export type Candidates = Map<unknown, Candidate | undefined>;

export interface ListOrder {
  readonly compare: (left: Cells, right: Cells) => number;
  readonly limit: number;
}

interface Listed extends Candidate {
  readonly id: unknown;
}

type Move = readonly [before: Listed | undefined, after: Listed | undefined];

/** A result as its subscribers have it. */
export class Listing {
  rows: readonly Row[] = Object.freeze([]);
  private readonly order: ListOrder;
  private readonly byId: Map<unknown, Listed> = new Map();
  private sorted: Listed[] = [];
  /** The rows of `sorted`, since copying these is far quicker than gathering them. */
  private sortedRows: Row[] = [];

  constructor(order: ListOrder) {
    this.order = order;
  }

  additions(): Change[] {
    return this.sorted.slice(0, this.rows.length).map((listed) => changeOf(undefined, listed));
  }

  /** With `isAll`, the rows that it is not given have gone. Returns undefined if `rows` stays as it is. */
  update(candidates: Candidates, isAll: boolean): Change[] | undefined {
    if (isAll) for (const id of this.byId.keys()) if (!candidates.has(id)) candidates.set(id, undefined);
    const moves = this.movesFor(candidates);
    if (moves.length === 0) return undefined;
    const { limit } = this.order;
    const shown = limit === Infinity ? undefined : this.sorted.slice(0, limit);
    const isReordered = moves.length > FEW_MOVES ? this.sort(moves) : this.moveEach(moves);
    const differences = shown === undefined ? moves : movesBetween(shown, this.sorted.slice(0, limit));
    const changes = differences
      .filter(([before, after]) => before?.row !== after?.row)
      .map((move) => changeOf(...move));
    if (changes.length === 0 && (!isReordered || this.rows.every((row, at) => row === this.sortedRows[at])))
      return undefined;
    this.rows = Object.freeze(this.sortedRows.slice(0, limit));
    return changes;
  }

  private movesFor(candidates: Candidates): Move[] {
    const moves: Move[] = [];
    for (const [id, candidate] of candidates) {
      const before = this.byId.get(id);
      if (candidate === undefined) {
        if (this.byId.delete(id)) moves.push([before, undefined]);
        continue;
      }
      const { key, cells } = candidate;
      const row = reconcile(before?.row, candidate.row);
      if (row === before?.row && this.order.compare(cells, before.cells) === 0) continue;
      const after = { id, key, cells, row };
      this.byId.set(id, after);
      moves.push([before, after]);
    }
    return moves;
  }

  /** Returns whether any row may have changed places. */
  private moveEach(moves: readonly Move[]): boolean {
    const { sorted, sortedRows } = this;
    const { compare } = this.order;
    let isReordered = false;
    for (const [before, after] of moves) {
      const from = before === undefined ? -1 : firstNotBefore(sorted, before.cells, compare);
      if (before !== undefined && after !== undefined && compare(before.cells, after.cells) === 0) {
        sorted[from] = after;
        sortedRows[from] = after.row;
        continue;
      }
      isReordered = true;
      if (before !== undefined) for (const list of [sorted, sortedRows]) list.splice(from, 1);
      if (after === undefined) continue;
      const to = firstNotBefore(sorted, after.cells, compare);
      sorted.splice(to, 0, after);
      sortedRows.splice(to, 0, after.row);
    }
    return isReordered;
  }

  private sort(moves: readonly Move[]): true {
    const gone = new Set(moves.map(([before]) => before));
    // The rows that stay are one sorted run, which the sort makes use of.
    this.sorted = this.sorted.filter((listed) => !gone.has(listed));
    for (const [, after] of moves) if (after !== undefined) this.sorted.push(after);
    this.sorted.sort((left, right) => this.order.compare(left.cells, right.cells));
    this.sortedRows = this.sorted.map(({ row }) => row);
    return true;
  }
}

function movesBetween(earlier: readonly Listed[], later: readonly Listed[]): Move[] {
  let start = 0;
  while (start < earlier.length && earlier[start] === later[start]) start++;
  const gone = new Map(earlier.slice(start).map((listed) => [listed.id, listed]));
  const moves = later.slice(start).map((after): Move => {
    const before = gone.get(after.id);
    gone.delete(after.id);
    return [before, after];
  });
  return [...Array.from(gone.values(), (before): Move => [before, undefined]), ...moves];
}

function changeOf(before: Listed | undefined, after: Listed | undefined): Change {
  if (after === undefined) return { type: 'remove', key: before!.key, row: undefined, previous: before!.row };
  if (before === undefined) return { type: 'add', key: after.key, row: after.row, previous: undefined };
  return { type: 'update', key: after.key, row: after.row, previous: before.row };
}
