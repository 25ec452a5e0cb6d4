import type { Version } from '../../storage/past.ts';
import type { Segment } from '../../storage/segment.ts';
import { versionIn, type Viewpoint } from '../../storage/viewpoint.ts';
import { keepSlots, restoreBatch, selectRange, setBatchAside, SLOTS } from '../batch.ts';
import { type Context, SLICE_WORK } from '../context.ts';
import type { Sight } from '../contract.ts';
import type { Kernels } from '../kernels.ts';
import { sift } from '../sieve.ts';
import type { Sink } from '../sink.ts';
import { Changes } from './changes.ts';
import { columnsAt } from './columns.ts';
import { Detour } from './detour.ts';
import { Stage } from './stage.ts';

export const STAGED_ROW_WORK = 800;
const STAGED_TOGETHER = 128;
const CHECK_WORK = 10;
const DETOUR_WORK = 50;

interface Diverted {
  readonly version: Version;
  readonly partition: number;
}

/**
 * The rows of a traversal that compiled code cannot read where they are stored, since they or something that they
 * reach is not in the version wanted. It takes them through the stage to the same sink.
 */
export class Diversion {
  /** How many of its rows have reached the sink. */
  passed: number = 0;
  private readonly sight: Sight;
  private readonly viewpoint: Viewpoint;
  private readonly kernels: Kernels;
  private readonly context: Context;
  private readonly changes: Changes;
  private stage: Stage | undefined = undefined;
  /** Null if the plan cannot take one. */
  private detour: Detour | null | undefined = undefined;
  private readonly queue: Diverted[] = [];
  /** Until their dimension rows have come. */
  private waiting: Diverted[] = [];
  /** Versions kept from this one on were still stored when the traversal picked its rows, so it will meet their slots. */
  private firstLate: number | undefined = undefined;

  constructor(sight: Sight, kernels: Kernels, context: Context) {
    this.sight = sight;
    this.viewpoint = sight.viewpoint;
    this.kernels = kernels;
    this.context = context;
    this.changes = new Changes(sight, kernels.valid.reach, context);
  }

  get backlog(): number {
    return this.queue.length + this.waiting.length;
  }

  get isBlocked(): boolean {
    return this.waiting.length > 0;
  }

  get reachDiffers(): boolean {
    return this.changes.areAny();
  }

  /** The traversal has its rows, and will not look for others. */
  picked(): void {
    this.firstLate ??= this.viewpoint.store.keeper.serial;
  }

  mayDifferIn({ table, partition, lastStamp }: Segment): boolean {
    return lastStamp > this.viewpoint.stamp || this.viewpoint.isOverlaidIn(table.index, partition);
  }

  /** Narrows the batch, which may have slots that are no longer live, to the rows that are stored as they are wanted. */
  keepShown(segment: Segment, count: number): number {
    const { viewpoint } = this;
    const { past, partition } = segment;
    let kept = 0;
    for (let at = 0; at < count; at++) {
      const slot = SLOTS[at];
      if (viewpoint.shows(segment, slot)) {
        SLOTS[kept++] = slot;
      } else if (past !== undefined) {
        for (const version of viewpoint.among(segment, past.inSlot(slot))) {
          if (version.serial >= this.firstLate!) this.queue.push({ version, partition });
        }
      }
    }
    this.context.work += 2 * count;
    return kept;
  }

  /** Narrows a batch of admitted rows to those that reach nothing changed, and takes the others. */
  keepUnchanged(segment: Segment, count: number, sink: Sink): number {
    const { changes } = this;
    if (!changes.areAnyIn(segment.partition)) return count;
    const suspects = changes.suspectsIn(segment, count);
    const changed: number[] = [];
    let kept = 0;
    for (let at = 0; at < count; at++) {
      const slot = SLOTS[at];
      if (suspects[at] === 0 || changes.isUnchanged(segment, slot)) SLOTS[kept++] = slot;
      else changed.push(slot);
    }
    this.context.work += count * CHECK_WORK;
    if (changed.length === 0) return kept;
    const saved = setBatchAside(kept);
    for (const slot of this.leftAfterDetour(segment, changed, sink)) this.take(segment, slot);
    restoreBatch(saved, kept);
    return kept;
  }

  /** A row that the gate has turned away need not wait for copies that it would not be read with. */
  takesRefused(segment: Segment, slot: number): boolean {
    if (this.sight.waitsForCopies && (!this.changes.areAny() || this.changes.isUnchanged(segment, slot))) return false;
    this.take(segment, slot);
    return true;
  }

  /** Those of the partitions in which the plan's own table differs. */
  differing(partitions: readonly number[]): readonly number[] {
    const { viewpoint } = this;
    const { table } = this.kernels.valid;
    return viewpoint.differs(table) ? partitions.filter((partition) => viewpoint.differsIn(table, partition)) : [];
  }

  /** Adds a partition's rows that had no slot to be met in when the traversal picked. It yields after each batch. */
  *takeUnstored(partition: number): Generator<void, void, void> {
    const { viewpoint, context, queue } = this;
    const { valid, ownSieves, batchRows } = this.kernels;
    for (const version of viewpoint.overlays[valid.table.index]?.putsIn(partition) ?? [])
      queue.push({ version, partition });
    const segment = viewpoint.store.tables[valid.table.index].segments[partition];
    for (const version of segment === undefined ? [] : viewpoint.among(segment, segment.past?.versions)) {
      if (version.serial < this.firstLate!) queue.push({ version, partition });
    }
    yield;
    const history = viewpoint.historyOf(valid.table);
    const kept = history?.segment(partition);
    for (let from = 1; kept !== undefined && from < kept.end; from += batchRows) {
      const selected = selectRange(from, Math.min(from + batchRows, kept.end));
      const included = keepSlots(selected, (slot) => history!.includes(kept, slot));
      const count = sift(ownSieves, kept, context, included);
      for (let at = 0; at < count; at++) queue.push({ version: history!.versionIn(kept, SLOTS[at]), partition });
      context.work += 5 * selected + (count * STAGED_ROW_WORK) / 2;
      yield;
    }
  }

  /** Call after each pause. */
  resume(): void {
    for (const diverted of this.waiting) this.queue.push(diverted);
    this.waiting = [];
  }

  /** Goes on until it is time to rest, or no row is left that is ready. */
  feed(sink: Sink): void {
    const { context, queue } = this;
    if (queue.length === 0) return;
    const stage = (this.stage ??= new Stage(this.sight));
    const { memos } = context;
    sink.settle();
    // A memo knows nothing of the slots that the stage borrows.
    context.memos = [];
    try {
      while (queue.length > 0 && context.work < SLICE_WORK && !sink.isFull) {
        this.feedBatch(stage, queue.splice(-STAGED_TOGETHER), sink);
        stage.clear();
      }
    } finally {
      stage.clear();
      context.memos = memos;
    }
  }

  /** Only groups take a whole batch at once, and keep nothing of where its rows were. */
  private leftAfterDetour(segment: Segment, slots: readonly number[], sink: Sink): readonly number[] {
    const { context, kernels } = this;
    const { plan, table, reach } = kernels.valid;
    const stage = (this.stage ??= new Stage(this.sight));
    if (this.detour === undefined) {
      const isPossible = plan.kind === 'groups' && table.kind === 'fact' && Detour.suits(reach);
      this.detour = isPossible ? new Detour(this.viewpoint, stage, reach) : null;
    }
    const { detour } = this;
    if (detour === null) return slots;
    const { memos } = context;
    const left: number[] = [];
    let ready = 0;
    context.memos = [];
    try {
      for (const slot of slots) {
        if (stage.size < STAGED_TOGETHER && detour.add(segment, slot)) SLOTS[ready++] = slot;
        else left.push(slot);
      }
      detour.perform(() => {
        const count = sift(kernels.joinSieves, segment, context, ready);
        if (count > 0) this.passed += sink.take(segment, count);
      });
      context.work += ready * DETOUR_WORK + stage.size * STAGED_ROW_WORK;
    } finally {
      detour.clear();
      context.memos = memos;
    }
    return left;
  }

  private take(segment: Segment, slot: number): void {
    this.queue.push({
      version: versionIn(segment, slot, columnsAt(this.kernels.valid.reach)),
      partition: segment.partition,
    });
    this.context.work += STAGED_ROW_WORK / 2;
  }

  private feedBatch(stage: Stage, batch: readonly Diverted[], sink: Sink): void {
    const { context, kernels } = this;
    const segment = stage.segmentOf(kernels.valid.table);
    const bySlot = new Map(batch.map((diverted) => [stage.add(segment, diverted.version), diverted]));
    SLOTS.set([...bySlot.keys()]);
    const ready = keepSlots(sift(kernels.ownSieves, segment, context, batch.length), (slot) => {
      const diverted = bySlot.get(slot)!;
      const isTooMuch = stage.size > 8 * STAGED_TOGETHER;
      if (!isTooMuch && stage.link(segment, slot, diverted.version.cells, kernels.valid.reach, diverted.partition))
        return true;
      (isTooMuch ? this.queue : this.waiting).push(diverted);
      return false;
    });
    stage.perform(() => {
      const count = sift(kernels.joinSieves, segment, context, ready);
      const taken = count === 0 ? 0 : sink.take(segment, count);
      for (let at = taken; at < count; at++) this.queue.push(bySlot.get(SLOTS[at])!);
      this.passed += taken;
      sink.settle();
    });
    context.work += stage.size * STAGED_ROW_WORK;
  }
}
