import { invariant } from '../base/errors.ts';
import type { Task, WorkQueue } from '../cluster/work-queue.ts';
import type { ReferenceModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store, TableStore } from '../storage/store.ts';
import { setSlot } from '../storage/vector.ts';
import type { Holder } from './holder.ts';

export const ROWS_PER_STEP = 2048;
/** Past this many unsent acquires, linking in the background waits for the next tick. */
export const ACQUIRE_BACKLOG = 32_768;

/** Work on one partition, which yields after each step's worth of rows. */
type Job = Generator<void, void, void>;

/**
 * Keeps what a leader derives from its rows: links to copies and parents, counts of use, and secondary indexes. A
 * partition is linked in steps after it is taken over, and unlinked likewise before it is handed over.
 */
export class Linker {
  private readonly store: Store;
  private readonly holder: Holder;
  private readonly work: WorkQueue;
  /** Led partitions that are not wholly linked. Nothing reads or writes their rows meanwhile. */
  private readonly unlinked: Set<number> = new Set();
  /** Those of them that are being handed over. */
  private readonly leaving: Set<number> = new Set();
  /** Those of them in which only these published tables are being linked. The other tables are served meanwhile. */
  private readonly published: Map<number, readonly number[]> = new Map();
  private readonly jobs: Map<number, Job> = new Map();
  /** What waits for each partition's job. */
  private readonly hurried: Map<number, Task[]> = new Map();
  private readonly whenAllLinked: (() => void)[] = [];
  private stepping: boolean = false;
  private rowsThisStep: number = 0;

  constructor(store: Store, holder: Holder, work: WorkQueue) {
    this.store = store;
    this.holder = holder;
    this.work = work;
  }

  get isAllLinked(): boolean {
    return this.unlinked.size === 0;
  }

  /** For a partition that was taken over, or whose hand-over was called off. */
  takeUp(partition: number): void {
    this.leaving.delete(partition);
    if (!this.unlinked.has(partition) && this.store.segmentsOf(partition).length === 0) return;
    this.start(partition, this.linkPartition(partition));
  }

  /** For whole segments that were just stored in a linked partition. Other rows may be linked to them at once. */
  takeUpSegments(segments: readonly Segment[], arePublished: boolean = false): void {
    for (const segment of segments) segment.addLinks();
    const linking = segments.filter(({ table }) => table.references.length + table.indexes.length > 0);
    if (linking.length === 0) return;
    const tables = linking.map(({ table }) => table.index);
    this.start(linking[0].partition, this.linkSegments(linking));
    if (arePublished) this.published.set(linking[0].partition, tables);
  }

  putDown(partition: number, done: () => void): void {
    this.leaving.add(partition);
    this.start(partition, this.unlinkPartition(partition, done));
  }

  /** The partition was put down, and now has another leader. */
  forget(partition: number): void {
    invariant(this.leaving.delete(partition) && !this.jobs.has(partition), 'a partition is put down before it goes');
    this.unlinked.delete(partition);
  }

  tick(): void {
    this.runWaiting();
    if (this.stepping || this.jobs.size === 0) return;
    this.stepping = true;
    this.work.addAfterIo(() => this.step());
  }

  /** With `tables`, for a caller that writes no published row, and follows links and indexes of those tables alone. */
  isLinked(partition: number, tables?: readonly number[]): boolean {
    if (this.unlinked.size === 0 || !this.unlinked.has(partition)) return true;
    return tables !== undefined && this.published.get(partition)?.some((table) => tables.includes(table)) === false;
  }

  /** Puts a partition that is being linked ahead of the others, and runs the task once its steps are over. */
  hurry(partition: number, task: Task): void {
    const tasks = this.hurried.get(partition);
    if (tasks === undefined) this.hurried.set(partition, [task]);
    else tasks.push(task);
    this.tick();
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
    this.holder.use(this.holder.heldFor(reference), target);
    setSlot(segment.targetsOf(reference), slot, target);
  }

  unlink(segment: Segment, slot: number, reference: ReferenceModel): void {
    const target = this.targetOf(segment, slot, reference);
    if (target === 0) return;
    if (reference.to.kind === 'fact') return segment.disown(reference, slot, this.parentsOf(segment, reference));
    this.holder.heldFor(reference).unuse(target);
    segment.targetsOf(reference).values[slot] = segment.links[reference.index].values[slot] = 0;
  }

  targetOf(segment: Segment, slot: number, reference: ReferenceModel): number {
    return segment.targetsOf(reference).values[slot];
  }

  /** Links a stored row's reference, unless it is linked already. */
  attach(segment: Segment, slot: number, reference: ReferenceModel): void {
    if (this.targetOf(segment, slot, reference) === 0)
      this.link(segment, slot, reference, this.resolve(segment, slot, reference));
  }

  /** For a row that is being deleted: its write was checked before a pending reference had linked its children. */
  orphanChildren(parents: Segment, parent: number): void {
    if (parents.table.kind === 'dimension') return;
    for (const reference of parents.table.referrers) {
      const first = parents.firstChild[reference.referrerIndex];
      const children = this.store.tables[reference.from.index].segments[parents.partition];
      // `disown` may replace the array with a wider one.
      while (first.values[parent] !== 0) children!.disown(reference, first.values[parent], parents);
    }
  }

  isWorkingOn(partition: number): boolean {
    return this.jobs.has(partition);
  }

  private parentsOf({ partition }: Segment, { to }: ReferenceModel): Segment {
    return this.store.tables[to.index].segments[partition]!;
  }

  private start(partition: number, job: Job): void {
    const earlier = this.jobs.get(partition) ?? [];
    this.unlinked.add(partition);
    this.published.delete(partition);
    this.jobs.set(
      partition,
      (function* (): Job {
        yield* earlier;
        yield* job;
      })(),
    );
    this.tick();
  }

  /** Returns whether the partition's job is done. */
  private advance(partition: number): boolean {
    if (this.jobs.get(partition)!.next().done !== true) return false;
    this.jobs.delete(partition);
    if (!this.leaving.has(partition)) this.unlinked.delete(partition);
    for (const task of this.hurried.get(partition) ?? []) this.work.add(task);
    this.hurried.delete(partition);
    return true;
  }

  private *linkPartition(partition: number): Job {
    const segments = this.store.segmentsOf(partition);
    for (const segment of segments) segment.addLinks();
    yield* this.linkSegments(segments);
  }

  private *linkSegments(segments: readonly Segment[]): Job {
    for (const segment of segments) {
      const table = this.store.tables[segment.table.index];
      yield* this.eachRow(segment, (slot) => {
        for (const reference of segment.table.references) this.attach(segment, slot, reference);
        for (const index of table.indexes) index.add(segment, slot);
      });
    }
  }

  private *unlinkPartition(partition: number, done: () => void): Job {
    for (const segment of this.store.segmentsOf(partition)) {
      const table = this.store.tables[segment.table.index];
      yield* this.eachRow(segment, (slot) => {
        for (const index of table.indexes) index.remove(segment, slot);
        for (const reference of segment.table.references)
          if (reference.to.kind === 'dimension') this.unlink(segment, slot, reference);
      });
      segment.dropLinks();
    }
    done();
  }

  /** The schema may change between its steps. */
  private *eachRow(segment: Segment, visit: (slot: number) => void): Job {
    for (let slot = 1; slot < segment.end && segment.table.standing !== 'dropped'; slot++) {
      if (segment.live.values[slot] === 1) visit(slot);
      if (++this.rowsThisStep < ROWS_PER_STEP) continue;
      this.rowsThisStep = 0;
      yield;
    }
  }

  private resolve(segment: Segment, slot: number, reference: ReferenceModel): number {
    const key = segment.readReference(slot, reference.columns);
    if (key === undefined) return 0;
    const { keyPositions } = this.store.tables[reference.to.index].copies;
    if (reference.to.kind === 'dimension')
      return this.holder.entryFor(this.holder.heldFor(reference), key, keyPositions, false);
    const parent = this.store.tables[reference.to.index].segments[segment.partition]?.find(key, keyPositions) ?? 0;
    invariant(parent !== 0 || reference.standing === 'pending', 'a stored fact has its parent');
    return parent;
  }

  private step(): void {
    for (const partition of new Set([...this.hurried.keys(), ...this.jobs.keys()])) if (!this.advance(partition)) break;
    this.stepping = false;
    this.runWaiting();
    if (this.hurried.size > 0 || this.holder.asker.backlog < ACQUIRE_BACKLOG) this.tick();
  }

  private runWaiting(): void {
    if (this.isAllLinked) for (const task of this.whenAllLinked.splice(0)) task();
  }
}
