import type { IndexPath } from '../plan/access-path.ts';
import type { Cells } from '../schema/cell.ts';
import type { OrderedIndex } from '../storage/ordered-index.ts';
import type { Segment } from '../storage/segment.ts';
import type { Cut } from './index-ranges.ts';
import type { Places } from './traversal.ts';

/** The entries between two cuts. Its positions are good until the next pause. */
interface Range {
  readonly from: number;
  readonly to: number;
  readonly size: number;
}

/** The rows at the start of a range. */
export interface Head {
  readonly places: Places;
  readonly isWhole: boolean;
  /** Whether the index has changed since, so that some of them may lie further back now. */
  readonly mayHaveMoved: () => boolean;
}

/** The parts of an index that hold every row that can pass a filter. It is good until the next pause. */
export class IndexSpan {
  readonly path: IndexPath;
  /** Entries, of all partitions. */
  readonly size: number;
  private readonly index: OrderedIndex;
  private readonly ranges: Range[] = [];

  /** One range for each of the prefixes, from `low` to `high` on the columns that follow. */
  constructor(index: OrderedIndex, path: IndexPath, prefixes: readonly Cells[], low: Cut, high: Cut) {
    this.index = index;
    this.path = path;
    const starts = prefixes.length > 1 ? new Set<number>() : undefined;
    let size = 0;
    for (const prefix of prefixes) {
      const [from, to] = [this.seek(prefix, low), this.seek(prefix, high)];
      const range = { from, to, size: index.estimate(from, to) };
      if (range.size === 0 || starts?.has(from) === true) continue;
      starts?.add(from);
      this.ranges.push(range);
      size += range.size;
    }
    this.size = size;
  }

  sizeOfHeads(quota: number): number {
    return this.ranges.reduce((sum, { size }) => sum + Math.min(size, quota), 0);
  }

  places(isAsked: Uint8Array): Places {
    const places: Places = [];
    for (const { from, to } of this.ranges) this.collect(from, to, isAsked, places);
    return places;
  }

  /**
   * The first `quota` entries of each range in the walk's direction, and those that tie with the last of them as far
   * as the query's order goes. Undefined if that makes too many.
   */
  heads(
    quota: number,
    isAffordable: (size: number) => boolean,
    segments: readonly (Segment | undefined)[],
    isAsked: Uint8Array,
  ): Head[] | undefined {
    const { index } = this;
    const { descending, columns } = this.path.walk!;
    const ordered = index.order.slice(0, this.path.fixed + columns);
    const { changes } = index;
    const mayHaveMoved = (): boolean => index.changes !== changes;
    const heads: Head[] = [];
    let size = 0;
    for (const range of this.ranges) {
      let last = descending ? index.previous(range.to) : range.from;
      const final = descending ? range.from : index.previous(range.to);
      for (let taken = 1; taken < quota && last !== final; taken++)
        last = descending ? index.previous(last) : index.next(last);
      let { from, to } = range;
      if (columns === 0) {
        to = index.next(last);
      } else if (last !== final) {
        const cells = segments[index.partitionAt(last)]!.readColumns(index.slotAt(last), ordered);
        const position = index.seek(cells, !descending);
        if (descending && position > from) from = position;
        if (!descending && position < to) to = position;
      }
      size += index.estimate(from, to);
      if (!isAffordable(size)) return undefined;
      const places: Places = [];
      if (descending) this.collectBackwards(from, to, isAsked, places);
      else this.collect(from, to, isAsked, places);
      heads.push({ places, isWhole: from === range.from && to === range.to, mayHaveMoved });
    }
    return heads;
  }

  private seek(prefix: Cells, { cells, after }: Cut): number {
    return this.index.seek(cells.length === 0 ? prefix : [...prefix, ...cells], after);
  }

  private collect(from: number, to: number, isAsked: Uint8Array, places: Places): void {
    for (let position = from; position < to; position = this.index.next(position)) this.note(position, isAsked, places);
  }

  private collectBackwards(from: number, to: number, isAsked: Uint8Array, places: Places): void {
    for (let position = to; position > from;) this.note((position = this.index.previous(position)), isAsked, places);
  }

  private note(position: number, isAsked: Uint8Array, places: Places): void {
    const partition = this.index.partitionAt(position);
    if (isAsked[partition] === 1) places.push(partition, this.index.slotAt(position));
  }
}
