import { Queue } from '../base/queue.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import { clash, type Locks } from '../partition/locks.ts';

/** A write as its lane sees it. */
export interface Waiting {
  isQueued: boolean;
  readonly isOver: boolean;
  readonly wanted: Locks | 'all' | undefined;
  resume(): void;
}

/** The writes that wait in one partition: for their turn at its dimension rows, or for a transaction's locks. */
export class Lane {
  readonly blocked: Set<Waiting> = new Set();
  /** Rises as turns end. */
  moves: number = 0;
  /** The first has the turn. */
  private readonly turns: Queue<Waiting> = new Queue();
  private readonly work: WorkQueue;

  constructor(work: WorkQueue) {
    this.work = work;
  }

  get isIdle(): boolean {
    return this.turns.length === 0;
  }

  join(write: Waiting): void {
    write.isQueued = this.turns.length > 0;
    this.turns.push(write);
  }

  /** For a write that is over, whether or not it had the turn. */
  leave(write: Waiting): void {
    this.blocked.delete(write);
    if (this.turns.peek() !== write) return;
    this.moves++;
    while (this.turns.peek()?.isOver) this.turns.shift();
    const next = this.turns.peek();
    if (next === undefined) return;
    next.isQueued = false;
    this.work.add(() => next.resume());
  }

  /** Without this, overlapping readers of a row could keep its writer waiting for ever. */
  isWantedAhead(locks: Locks): boolean {
    for (const { wanted } of this.blocked) if (wanted === 'all' || clash(locks, wanted!) !== 0) return true;
    return false;
  }

  /** For when what they wait for may never come: the leadership has ended, or a transaction has lost its primary. */
  wake(): void {
    for (const write of [this.turns.peek(), ...this.blocked]) write?.resume();
  }
}
