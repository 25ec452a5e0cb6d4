import { LIMITS } from '../../base/limits.ts';
import { Queue } from '../../base/queue.ts';
import type { Task, WorkQueue } from '../../cluster/work-queue.ts';

/** Once the oldest query has waited this long, not all will be served. */
const BEHIND_MS = LIMITS.waitMs / 5;

interface Waiting {
  readonly task: Task;
  readonly since: number;
  readonly rank: number;
}

/**
 * Runs one connection's queries, a slice at a time. Only a few long ones run side by side, since each holds its
 * result so far, and if all shared the node then none would end before its deadline.
 */
export class QueryTurns {
  /** The query that is being started has waited too long, and is to be refused. */
  isLate: boolean = false;
  private readonly work: WorkQueue;
  /** Oldest first. */
  private readonly waiting: Waiting[] = [];
  private readonly resting: Queue<Task> = new Queue();
  /** Those in `resting`, and those on their way there. */
  private running: number = 0;
  private isDue: boolean = false;
  private hasJustStarted: boolean = false;

  constructor(work: WorkQueue) {
    this.work = work;
  }

  /** For a query's first slice. */
  start(task: Task, rank: number = 0): void {
    this.waiting.push({ task, since: this.work.taskBegan, rank });
    this.askForTurn();
  }

  /** For the next slice of one that has rested. */
  proceed(task: Task): void {
    this.running++;
    this.work.addAfterIo(() => {
      this.resting.push(task);
      this.askForTurn();
    });
  }

  private get mayStart(): boolean {
    return this.waiting.length > 0 && this.running < LIMITS.runningQueries;
  }

  private askForTurn(): void {
    if (this.isDue || !(this.mayStart || this.resting.length > 0)) return;
    this.isDue = true;
    this.work.add(this.turn);
  }

  /** The last one is never late, so that the node does not stand idle while the others are sent again. */
  private startNext(): void {
    const { waiting } = this;
    const now = this.work.taskBegan;
    this.isLate = true;
    while (waiting.length > 1 && now - waiting[0].since > LIMITS.waitMs) waiting.shift()!.task();
    this.isLate = false;
    (now - waiting[0].since > BEHIND_MS ? this.takeLowest() : waiting.shift()!).task();
  }

  /** A query needs every node. If each took the oldest that it could, they would seldom take the same. */
  private takeLowest(): Waiting {
    const { waiting } = this;
    let lowest = 0;
    for (let at = 1; at < waiting.length && waiting[lowest].rank > 0; at++)
      if (waiting[at].rank < waiting[lowest].rank) lowest = at;
    return waiting.splice(lowest, 1)[0];
  }

  /** New and running queries alternate, so that neither kind starves. */
  private readonly turn: Task = () => {
    this.hasJustStarted = this.mayStart && !(this.hasJustStarted && this.resting.length > 0);
    if (this.hasJustStarted) {
      this.startNext();
    } else if (this.resting.length > 0) {
      this.running--;
      this.resting.shift()!();
    }
    this.isDue = false;
    this.askForTurn();
  };
}
