import { invariant } from '../base/errors.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { ReferenceModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store, TableStore } from '../storage/store.ts';
import type { Holder } from './holder.ts';

const ROWS_PER_STEP = 16_384;
/** Past this many unsent acquires, linking in the background waits for the next tick. */
const ACQUIRE_BACKLOG = 32_768;

/**
 * Keeps what a leader derives from its rows: links to copies and parents, counts of use, and secondary indexes.
 * A partition that was just taken over is linked in the background, or at once when a request needs it.
 */
export class Linker {
  private readonly store: Store;
  private readonly holder: Holder;
  private readonly work: WorkQueue;
  private readonly unlinked: Set<number> = new Set();
  private readonly whenAllLinked: (() => void)[] = [];
  private stepping: boolean = false;

  constructor(store: Store, holder: Holder, work: WorkQueue) {
    this.store = store;
    this.holder = holder;
    this.work = work;
  }

  get isAllLinked(): boolean {
    return this.unlinked.size === 0;
  }

  began(partition: number): void {
    if (this.store.segmentsOf(partition).length === 0) return;
    this.unlinked.add(partition);
    this.tick();
  }

  ended(partition: number): void {
    if (this.unlinked.delete(partition)) return;
    for (const segment of this.store.segmentsOf(partition)) {
      const { indexes } = this.store.tables[segment.table.index];
      const toDimensions = segment.table.references.filter(({ to }) => to.kind === 'dimension');
      for (const slot of segment.liveSlots()) {
        for (const index of indexes) index.remove(segment, slot);
        for (const reference of toDimensions) this.unlink(segment, slot, reference);
      }
      segment.dropLinks();
    }
  }

  tick(): void {
    this.runWaiting();
    if (this.stepping || this.isAllLinked) return;
    this.stepping = true;
    this.work.addAfterIo(() => this.step());
  }

  /** Returns the number of rows that it had to link. */
  ensureLinked(partition: number): number {
    if (this.unlinked.size === 0 || !this.unlinked.delete(partition)) return 0;
    const segments = this.store.segmentsOf(partition);
    for (const segment of segments) segment.addLinks();
    for (const segment of segments) this.linkSegment(segment);
    return segments.reduce((sum, { size }) => sum + size, 0);
  }

  /** Tasks run in the order given. */
  afterAllLinked(task: () => void): void {
    this.whenAllLinked.push(task);
    this.runWaiting();
  }

  /** For a linked partition. */
  segmentFor(table: TableStore, partition: number): Segment {
    const known = table.segments[partition];
    if (known !== undefined) return known;
    const segment = table.segmentFor(partition);
    segment.addLinks();
    return segment;
  }

  /** Points an unlinked reference at a parent fact, a copy or a guard. */
  link(segment: Segment, slot: number, reference: ReferenceModel, target: number): void {
    if (target === 0) return;
    if (reference.to.kind === 'fact') return segment.adopt(reference, slot, this.parentsOf(segment, reference), target);
    this.holder.heldFor(reference).use(target);
    // A dimension row's links are for the copies that a read borrows; its guards are found again by key.
    if (reference.from.kind === 'fact') segment.links[reference.index].values[slot] = target;
  }

  /** Call while the row still has the cells that it was linked with. */
  unlink(segment: Segment, slot: number, reference: ReferenceModel): void {
    const target = this.targetOf(segment, slot, reference);
    if (target === 0) return;
    if (reference.to.kind === 'fact') return segment.disown(reference, slot, this.parentsOf(segment, reference));
    this.holder.heldFor(reference).unuse(target);
    segment.links[reference.index].values[slot] = 0;
  }

  targetOf(segment: Segment, slot: number, reference: ReferenceModel): number {
    if (reference.from.kind === 'fact') return segment.links[reference.index].values[slot];
    const key = segment.readColumns(slot, reference.columns);
    return key.includes(null) ? 0 : this.holder.heldFor(reference).findKey(key);
  }

  private parentsOf({ partition }: Segment, { to }: ReferenceModel): Segment {
    return this.store.tables[to.index].segments[partition]!;
  }

  private linkSegment(segment: Segment): void {
    const slots = segment.liveSlots();
    for (const reference of segment.table.references) {
      const positions = reference.columns.map((_, position) => position);
      for (const slot of slots) {
        const key = segment.readColumns(slot, reference.columns);
        if (key.includes(null)) continue;
        const target =
          reference.to.kind === 'fact'
            ? this.parentsOf(segment, reference).find(key, positions)
            : this.holder.entryFor(this.holder.heldFor(reference), key, positions, false);
        invariant(target !== 0, 'a stored fact has its parent');
        this.link(segment, slot, reference, target);
      }
    }
    for (const index of this.store.tables[segment.table.index].indexes)
      for (const slot of slots) index.add(segment, slot);
  }

  private step(): void {
    let rows = 0;
    for (const partition of this.unlinked) if ((rows += this.ensureLinked(partition)) >= ROWS_PER_STEP) break;
    this.stepping = false;
    this.runWaiting();
    if (this.holder.asker.backlog < ACQUIRE_BACKLOG) this.tick();
  }

  private runWaiting(): void {
    if (this.isAllLinked) for (const task of this.whenAllLinked.splice(0)) task();
  }
}
