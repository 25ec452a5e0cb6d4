import { Queue } from '../base/queue.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Home } from '../connected/home.ts';
import type { Replication } from '../connected/replication.ts';
import { compileChecks } from '../engine/checks.ts';
import type { RowChecker } from '../engine/contract.ts';
import type { Store } from '../storage/store.ts';
import { Write, type WriteContext, type WriteRequest } from './write.ts';

/** Starts writes: a fact write at once, a dimension write when its partition's earlier ones have ended. */
export class Writes implements WriteContext {
  readonly store: Store;
  readonly replication: Replication;
  readonly stamps: Stamps;
  readonly work: WorkQueue;
  checkers: readonly (RowChecker | undefined)[] = [];
  /** The first of each is in progress. */
  private readonly turns: Map<Home, Queue<Write>> = new Map();

  constructor(store: Store, replication: Replication, stamps: Stamps, work: WorkQueue) {
    this.store = store;
    this.replication = replication;
    this.stamps = stamps;
    this.work = work;
  }

  define(): void {
    this.checkers = this.store.schema.tables.map(compileChecks);
  }

  /** For a partition that this node leads. */
  submit(partition: number, request: WriteRequest): void {
    const home = this.replication.homes[partition]!;
    const write = new Write(this, home, request);
    if (request.table.kind === 'fact') return write.resume();
    let turns = this.turns.get(home);
    if (turns === undefined) this.turns.set(home, (turns = new Queue()));
    turns.push(write);
    if (turns.length === 1) write.resume();
  }

  turnEnded(home: Home): void {
    const turns = this.turns.get(home)!;
    turns.shift();
    const next = turns.peek();
    if (next === undefined) this.turns.delete(home);
    else this.work.add(() => next.resume());
  }

  /** A write that waits for a home which has gone would otherwise never be woken. */
  mapChanged(): void {
    for (const [home, turns] of this.turns) if (home.leadership.ended) turns.peek()!.resume();
  }
}
