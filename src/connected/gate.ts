import type { CompiledPlan, Gate, Reach } from '../engine/contract.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { type Doubt, GRANTED, type Held, type Waiter } from './held.ts';
import type { Holder } from './holder.ts';

/** With more doubts than this in a table, following the rows' links is cheaper than looking through them. */
const DOUBTS_INSPECTED = 256;

/** By a dimension segment's links: `changesUnder` when they were last all borrowed. */
const borrowedAt = new WeakMap<object, number>();

/**
 * Lets one read see only copies that were current at some moment since it began. A copy that fell into doubt later
 * is still good for it: the write that caused the doubt cannot have finished before the read began.
 */
export class CopyGate implements Gate {
  /** The copies in doubt that it has admitted rows to are certainly current only up to this stamp. */
  goodUntil: number = Infinity;
  /** If not, a row that it turns away is the read's own concern. */
  waits: boolean = true;
  private readonly store: Store;
  private readonly holder: Holder;
  private readonly plan: CompiledPlan;
  private readonly waiter: Waiter;

  constructor(store: Store, holder: Holder, plan: CompiledPlan, waiter: Waiter) {
    this.store = store;
    this.holder = holder;
    this.plan = plan;
    this.waiter = waiter;
  }

  admitsRow(segment: Segment, slot: number): boolean {
    if (segment.table.kind === 'dimension') return this.borrow(segment, slot);
    return this.holder.copyDoubts === 0 || this.walk(segment, slot, this.plan.reach, segment.partition);
  }

  admitsSegment(segment: Segment): boolean {
    if (this.admitsAll()) return true;
    const borrowed =
      segment.table.kind === 'dimension' ? this.plan.reach.parents.map(({ reference }) => reference) : [];
    const isKept = (reference: ReferenceModel): boolean =>
      borrowedAt.get(segment.links[reference.index]) === this.changesUnder(segment, reference);
    // A hand-over that was called off leaves links at 0, though nothing has changed.
    const slots =
      this.holder.copyDoubts === 0 && borrowed.every(isKept)
        ? borrowed.flatMap((reference) => unlinkedSlots(segment, reference))
        : segment.liveSlots();
    let admitted = true;
    for (const slot of slots) if (!this.admitsRow(segment, slot)) admitted = false;
    for (const reference of borrowed)
      borrowedAt.set(segment.links[reference.index], this.changesUnder(segment, reference));
    return admitted;
  }

  admitsAll(): boolean {
    const { table, reach } = this.plan;
    if (table.kind === 'dimension') return reach.parents.length === 0;
    return this.holder.copyDoubts === 0 || this.isClear(reach);
  }

  isCurrent({ index }: TableModel, slot: number): boolean {
    const held = this.holder.copies[index];
    return held.state.values[slot] === GRANTED || this.isGood(held.doubts.get(slot)!);
  }

  /** A dimension row's home keeps only guards on its parents, so a read fetches copies, which then linger. */
  private borrow(segment: Segment, slot: number): boolean {
    for (const { reference } of this.plan.reach.parents) {
      const key = segment.readColumns(slot, reference.columns);
      const held = this.holder.copies[reference.to.index];
      const copy = key.includes(null) ? 0 : this.holder.entryFor(held, key, held.rows.keyPositions, true);
      segment.links[reference.index].values[slot] = copy;
    }
    return this.walk(segment, slot, this.plan.reach, segment.partition);
  }

  /** Rises with whatever could make a borrowed link wrong: a write to the rows, or a copy that is let go or moved. */
  private changesUnder(segment: Segment, { to }: ReferenceModel): number {
    return segment.changes + this.store.tables[to.index].copies.rewrites;
  }

  /** Goes on past a copy that is not good, so that the read waits for them all at once. */
  private walk(rows: Rows, slot: number, { parents, children }: Reach, partition: number): boolean {
    let admitted = true;
    for (const { reference, next } of parents) {
      const target = rows.links[reference.index].values[slot];
      if (target === 0) continue;
      const good =
        reference.to.kind === 'fact'
          ? this.walk(this.store.tables[reference.to.index].segments[partition]!, target, next, partition)
          : this.admitsCopy(this.holder.copies[reference.to.index], target, next, partition);
      if (!good) admitted = false;
    }
    for (const { reference, next } of children) {
      if (!this.walkChildren(rows as Segment, slot, reference, next)) admitted = false;
    }
    return admitted;
  }

  private walkChildren(parents: Segment, parent: number, reference: ReferenceModel, next: Reach): boolean {
    const { partition } = parents;
    const segment = this.store.tables[reference.from.index].segments[partition]!;
    let admitted = true;
    let child = parents.firstChild[reference.referrerIndex].values[parent];
    for (; child !== 0; child = segment.siblings[reference.index]!.next.values[child]) {
      if (!this.walk(segment, child, next, partition)) admitted = false;
    }
    return admitted;
  }

  private admitsCopy(held: Held, slot: number, next: Reach, partition: number): boolean {
    if (held.state.values[slot] === GRANTED) return this.walk(held.rows, slot, next, partition);
    const doubt = held.doubts.get(slot)!;
    this.goodUntil = Math.min(this.goodUntil, doubt.stamp);
    if (this.isGood(doubt) && this.walk(held.rows, slot, next, partition)) return true;
    // Also when only a parent is not good: that parent may be gone, and then only a fresh copy leads anywhere.
    if (this.waits) this.holder.waitFor(held, slot, this.waiter);
    return false;
  }

  private isGood({ held, slot, since }: Doubt): boolean {
    return (held.state.values[slot] & GRANTED) !== 0 && since > this.waiter.began;
  }

  private isClear({ parents, children }: Reach): boolean {
    for (const { reference, next } of parents) {
      const held = this.holder.copies[reference.to.index];
      if (held.doubts.size > DOUBTS_INSPECTED || !this.isClear(next)) return false;
      for (const doubt of held.doubts.values()) if (held.isReferenced(doubt.slot) && !this.isGood(doubt)) return false;
    }
    return children.every(({ next }) => this.isClear(next));
  }
}

function unlinkedSlots({ links, live, end }: Segment, { index }: ReferenceModel): number[] {
  const { values } = links[index];
  const slots: number[] = [];
  for (let slot = 1; slot < end; slot++) if (values[slot] === 0 && live.values[slot] === 1) slots.push(slot);
  return slots;
}
