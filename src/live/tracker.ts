import type { Staged } from '../commit/staged.ts';
import { type Doubt, GRANTED, type Waiter } from '../connected/held.ts';
import type { Holder } from '../connected/holder.ts';
import { type Cells, sameCell } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { NO_FLOATS, Vector } from '../storage/vector.ts';
import { partitionOf } from '../wire/hash.ts';
import { Backlinks } from './backlinks.ts';
import type { Gaps } from './gaps.ts';
import type { Position } from './positions.ts';
import { placeOf, slotAt, type Surroundings } from './surroundings.ts';

/** What `latestFrom` gives for a row that reaches a copy which has not arrived. */
export const BLOCKED = Infinity;

/** A row that has changed since the live queries last looked. */
export interface Cause {
  readonly source: Source;
  readonly place: number;
  /** The stamp of the first such change. */
  since: number;
  /** For a copy, the columns that changed. */
  readonly columns: Set<number> | undefined;
}

/** A table's led rows, or its copies. */
export class Source {
  /** Where the live queries read it. */
  readonly positions: Set<Position> = new Set();
  readonly backlinks: Backlinks[] = [];
  readonly causes: Map<number, Cause> = new Map();
  private readonly rows: readonly (Rows | undefined)[];
  /**
   * By partition: the latest stamp at which a row lost a referrer, was deleted, or had its result worked out. The row's
   * own stamp shows none of these, and a change that arrives with a lower stamp has to know of them.
   */
  private touched: (Vector<Float64Array> | undefined)[] = [];

  constructor(rows: readonly (Rows | undefined)[]) {
    this.rows = rows;
  }

  touch(partition: number, slot: number, stamp: number): void {
    const { values } = (this.touched[partition] ??= this.rows[partition]!.track(new Vector(NO_FLOATS)));
    if (stamp > values[slot]) values[slot] = stamp;
  }

  latestAt(partition: number, slot: number): number {
    return Math.max(this.rows[partition]!.stamps.values[slot], this.touched[partition]?.values[slot] ?? 0);
  }

  forgetTouches(): void {
    this.touched.forEach((vector, partition) => this.rows[partition]?.untrack([vector!]));
    this.touched = [];
  }
}

/** Notes which rows change, and finds the roots that reach them. */
export class Tracker {
  /** The lowest stamp among the causes that have not been taken. */
  since: number = Infinity;
  private readonly node: Surroundings;
  private readonly store: Store;
  private readonly holder: Holder;
  private readonly gaps: Gaps;
  private readonly count: number;
  /** A doubt from before this may have outlasted its home, and so may have missed a version. */
  private readonly began: number;
  private readonly led: readonly Source[];
  private readonly copied: readonly Source[];
  private readonly links: Map<Position, Backlinks> = new Map();
  private causes: Cause[] = [];

  constructor(node: Surroundings, gaps: Gaps) {
    this.node = node;
    this.store = node.store;
    this.holder = node.replication.holder;
    this.gaps = gaps;
    this.count = node.store.partitionCount;
    this.began = node.stamps.latest;
    this.led = node.store.tables.map(({ segments }) => new Source(segments));
    this.copied = node.store.tables.map(({ copies }) => new Source([copies]));
  }

  /** Returns the backlinks that must be built before the root's changes can be followed. */
  watch(root: Position): Backlinks[] {
    return root.all().flatMap((position) => {
      this.sourceOf(position).positions.add(position);
      if (position.hop === undefined) return [];
      const { above, reference, toChildren } = position.hop;
      const from = toChildren ? position : above;
      const { backlinks } = this.sourceOf(from);
      let links = backlinks.find((known) => known.reference === reference);
      if (links === undefined) backlinks.push((links = new Backlinks(this.node, reference, from.inCopies)));
      links.users++;
      links.childUsers += Number(toChildren);
      this.links.set(position, links);
      return [links];
    });
  }

  unwatch(root: Position): void {
    for (const position of root.all()) {
      const source = this.sourceOf(position);
      source.positions.delete(position);
      if (source.positions.size === 0) source.forgetTouches();
      if (position.hop === undefined) continue;
      const links = this.links.get(position)!;
      this.links.delete(position);
      links.childUsers -= Number(position.hop.toChildren);
      if (--links.users > 0) continue;
      const { backlinks } = this.sourceOf(position.hop.toChildren ? position : position.hop.above);
      backlinks.splice(backlinks.indexOf(links), 1);
      links.dispose();
    }
  }

  /** Returns whether any live query reads what the write changed. */
  applied(partition: number, { tables }: Staged, stamp: number): boolean {
    let isWatched = false;
    for (const { table, store, slots, deletes } of tables) {
      const source = this.led[table.index];
      if (source.positions.size === 0) continue;
      isWatched = true;
      const segment = store.segments[partition]!;
      for (const slot of deletes) source.touch(partition, slot, stamp);
      for (const slot of deletes) this.ledRowChanged(source, segment, slot, stamp);
      for (const slot of slots) this.ledRowChanged(source, segment, slot, stamp);
    }
    return isWatched;
  }

  /** Call before the copy takes the row. */
  copyChanging({ held: { table, rows }, slot, stamp: doubtedAt }: Doubt, row: Cells, stamp: number): void {
    const source = this.copied[table.index];
    if (source.positions.size === 0 || rows.stamps.values[slot] === stamp) return;
    const since = doubtedAt <= this.began ? Math.min(doubtedAt + 1, stamp) : stamp;
    const columns = this.note(source, placeOf(0, slot, this.count), since, true).columns!;
    row.forEach((cell, column) => {
      const before = rows.columns[column].get(slot);
      // A float keeps the sign of its zero.
      if (!(typeof cell === 'number' ? Object.is(cell, before) : sameCell(cell, before))) columns.add(column);
    });
    this.gaps.add(since, stamp);
  }

  /** The roots that reach it were evaluated with the deleted row, so they hold back the frontier until its successor comes. */
  copySuperseded({ held: { table }, slot, stamp }: Doubt): void {
    const source = this.copied[table.index];
    if (source.positions.size === 0) return;
    const columns = this.note(source, placeOf(0, slot, this.count), stamp + 1, true).columns!;
    for (const { index } of table.columns) columns.add(index);
  }

  copyLinked(rows: Rows, slot: number): void {
    for (const links of this.copied[rows.table.index].backlinks) {
      const former = links.update(rows, 0, slot);
      if (former !== 0) this.copied[links.reference.to.index].touch(0, former, rows.stamps.values[slot]);
    }
  }

  takeCauses(): Cause[] {
    const { causes } = this;
    this.causes = [];
    this.since = Infinity;
    for (const { source } of causes) if (source.causes.size > 0) source.causes.clear();
    return causes;
  }

  /** The places of the roots that reach the cause's row at this position; undefined if they are more than `most`. */
  rootsOf({ place, since }: Pick<Cause, 'place' | 'since'>, start: Position, most: number): number[] | undefined {
    let places = [place];
    let latest = since;
    for (let position = start; position.hop !== undefined; position = position.hop.above) {
      const [source, links] = [this.sourceOf(position), this.links.get(position)!];
      const above: number[] = [];
      for (const at of places) {
        latest = Math.max(latest, source.latestAt(at % this.count, slotAt(at, this.count)));
        if (position.hop.toChildren) above.push(links.parentOf(at));
        else if (!links.collectReferrers(at, above, most)) return undefined;
      }
      places = position.hop.toChildren ? [...new Set(above)].filter((parent) => parent !== 0) : above;
    }
    // Roots that reached the row at `since` may have stopped doing so.
    this.gaps.add(since, latest);
    return places;
  }

  /** The places of the roots that reach a dimension's row at this position. */
  rootsReaching(position: Position, key: Cells, since: number): number[] {
    const { copies, segments } = this.store.tables[position.table.index];
    const partition = position.inCopies ? 0 : partitionOf(key, copies.keyPositions, this.count);
    const isHere = position.inCopies || this.node.leaderships.byPartition[partition] !== undefined;
    const slot = isHere ? (position.inCopies ? copies : segments[partition])?.find(key, copies.keyPositions) : 0;
    return slot ? this.rootsOf({ place: placeOf(partition, slot, this.count), since }, position, Infinity)! : [];
  }

  /** The latest stamp that a live row's result draws on. If that is `BLOCKED`, the waiter has been put in line. */
  latestFrom(position: Position, rows: Rows, partition: number, slot: number, waiter: Waiter): number {
    const { table, inCopies, below } = position;
    if (inCopies && (this.holder.copies[table.index].state.values[slot] & GRANTED) === 0) {
      this.holder.waitFor(this.holder.copies[table.index], slot, waiter);
      return BLOCKED;
    }
    let latest = inCopies ? rows.stamps.values[slot] : this.led[table.index].latestAt(partition, slot);
    for (const next of below) {
      const { reference, toChildren } = next.hop!;
      const others = this.rowsOf(next, partition);
      let other = toChildren
        ? (rows as Segment).firstChild[reference.referrerIndex].values[slot]
        : rows.links[reference.index].values[slot];
      while (other !== 0) {
        latest = Math.max(latest, this.latestFrom(next, others, partition, other, waiter));
        other = toChildren ? (others as Segment).siblings[reference.index]!.next.values[other] : 0;
      }
    }
    return latest;
  }

  ledRows({ index }: TableModel): Source {
    return this.led[index];
  }

  private ledRowChanged(source: Source, segment: Segment, slot: number, stamp: number): void {
    const { partition } = segment;
    this.note(source, placeOf(partition, slot, this.count), stamp, false);
    for (const links of source.backlinks) {
      const former = links.update(segment, partition, slot);
      if (former === 0) continue;
      const { to } = links.reference;
      if (to.kind === 'dimension') this.copied[to.index].touch(0, former, stamp);
      else this.led[to.index].touch(partition, former, stamp);
      if (links.childUsers > 0) this.note(this.led[to.index], placeOf(partition, former, this.count), stamp, false);
    }
  }

  private note(source: Source, place: number, since: number, isCopy: boolean): Cause {
    let cause = source.causes.get(place);
    if (cause === undefined) {
      cause = { source, place, since, columns: isCopy ? new Set() : undefined };
      source.causes.set(place, cause);
      this.causes.push(cause);
    }
    cause.since = Math.min(cause.since, since);
    this.since = Math.min(this.since, since);
    return cause;
  }

  private sourceOf({ table, inCopies }: Position): Source {
    return (inCopies ? this.copied : this.led)[table.index];
  }

  private rowsOf({ table, inCopies }: Position, partition: number): Rows {
    const { copies, segments } = this.store.tables[table.index];
    return inCopies ? copies : segments[partition]!;
  }
}
