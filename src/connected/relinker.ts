import type { Task, WorkQueue } from '../cluster/work-queue.ts';
import type { ReferenceModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store, TableStore } from '../storage/store.ts';
import type { Slots } from '../storage/vector.ts';
import { GRANTED, type Held } from './held.ts';
import type { Holder } from './holder.ts';
import { ACQUIRE_BACKLOG, type Linker, ROWS_PER_STEP } from './linker.ts';

/** It yields after each step, and yields true to be left until the next tick. */
type Job = Generator<boolean, void, void>;

/**
 * Builds the links and indexes that a migration adds, and undoes the links that it drops, in steps. Reads and writes
 * go on meanwhile: no query uses what is pending, and a write links its own rows.
 */
export class Relinker {
  /** The uses of copies and guards are not yet what the rows' references add up to. */
  isCounting: boolean = false;
  private readonly store: Store;
  private readonly holder: Holder;
  private readonly linker: Linker;
  private readonly work: WorkQueue;
  private readonly jobs: Job[] = [];
  /** Those of the jobs that must be done before a query may follow a new reference among the copies. */
  private copyJobs: Job[] = [];
  private readonly whenIdle: Task[] = [];
  private isStepping: boolean = false;

  constructor(store: Store, holder: Holder, linker: Linker, work: WorkQueue) {
    this.store = store;
    this.holder = holder;
    this.linker = linker;
    this.work = work;
  }

  get isIdle(): boolean {
    return this.jobs.length === 0;
  }

  /** Runs `change`, which gives the store another schema and returns the segments that it drops, and follows it. */
  follow(change: () => Segment[]): void {
    const { store, holder } = this;
    const before = new Map(
      store.schema.stored.flatMap((table) => table.references.map((each) => [each, each.standing])),
    );
    const dropped = change();
    holder.define(store);
    // Every leader had built them before they were published, so little can be left.
    this.finishCopies();
    for (const table of store.tables) {
      const { references, pendingIndexes } = table.table;
      const added = references.filter((each) => !before.has(each) && each.standing !== 'dropped');
      const gone = references.filter(
        (each) => each.standing === 'dropped' && before.has(each) && before.get(each) !== 'dropped',
      );
      const segments = [...table.segments, ...dropped].filter(
        (each): each is Segment => each?.table === table.table && each.isLinked,
      );
      for (const reference of gone.filter(({ to }) => to.kind === 'dimension'))
        this.jobs.push(
          this.release(
            holder.heldFor(reference),
            segments.map((segment) => segment.targetsOf(reference)),
          ),
        );
      if (added.length + pendingIndexes.length > 0) this.jobs.push(this.build(table, added));
      if (added.length + gone.length === 0) continue;
      this.isCounting = true;
      const copyJob = this.relinkCopies(holder.copies[table.table.index]);
      this.jobs.push(copyJob);
      if (added.length > 0) this.copyJobs.push(copyJob);
    }
    if (!store.schema.isMigrating) this.finishCopies();
    this.tick();
  }

  afterAll(task: Task): void {
    if (this.isIdle) task();
    else this.whenIdle.push(task);
  }

  tick(): void {
    if (this.isStepping || this.isIdle) return;
    this.isStepping = true;
    this.work.addAfterIo(() => this.step());
  }

  private step(): void {
    this.isStepping = false;
    let next = this.jobs[0].next();
    while (next.done === true && this.jobs.shift() && !this.isIdle) next = this.jobs[0].next();
    if (next.value !== true) this.tick();
    if (!this.isIdle) return;
    this.isCounting = false;
    for (const task of this.whenIdle.splice(0)) task();
  }

  private finishCopies(): void {
    for (const job of this.copyJobs.splice(0)) while (job.next().done !== true);
  }

  /** A partition that is taken up later is linked whole by the linker. */
  private *build(table: TableStore, references: readonly ReferenceModel[]): Job {
    const { store, linker, holder } = this;
    const { version } = store.schema;
    let rows = 0;
    for (const [partition, segment] of table.segments.entries()) {
      for (let slot = 1; segment !== undefined && slot < segment.end;) {
        if (store.schema.version !== version) return;
        if (!segment.isLinked || table.segments[partition] !== segment) break;
        if (linker.isWorkingOn(partition) || (references.length > 0 && holder.asker.backlog > ACQUIRE_BACKLOG)) {
          yield true;
          continue;
        }
        const indexes = table.indexes.filter(({ isPartial }) => isPartial);
        for (; slot < segment.end && rows < ROWS_PER_STEP; slot++, rows++) {
          if (segment.live.values[slot] === 0) continue;
          for (const reference of references) linker.attach(segment, slot, reference);
          for (const index of indexes) index.add(segment, slot);
        }
        if (rows < ROWS_PER_STEP) continue;
        rows = 0;
        yield false;
      }
    }
  }

  private *release(held: Held, vectors: readonly Slots[]): Job {
    let rows = 0;
    for (const vector of vectors) {
      for (let slot = 1; slot < vector.values.length; slot++) {
        if (vector.values[slot] !== 0) held.unuse(vector.values[slot]);
        vector.values[slot] = 0;
        if (++rows % (16 * ROWS_PER_STEP) === 0) yield false;
      }
    }
  }

  private *relinkCopies(held: Held): Job {
    for (let slot = 1; slot < held.rows.end; slot++) {
      if ((held.state.values[slot] & GRANTED) !== 0) this.holder.linkParents(held, slot, false);
      if (slot % ROWS_PER_STEP === 0) yield false;
    }
  }
}
