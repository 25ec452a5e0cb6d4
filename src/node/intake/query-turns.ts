import { LIMITS } from '../../base/limits.ts';
import { Queue } from '../../base/queue.ts';
import type { Task, WorkQueue } from '../../cluster/work-queue.ts';

/**
 * Runs one connection's queries, a slice at a time. Only a few long ones run side by side, since each holds its
 * result so far, and if all shared the node then none would end before its deadline.
 */
export class QueryTurns {
  /** The query that is being started has waited too long, and is to be refused. */
  isLate: boolean = false;
  private readonly work: WorkQueue;
  private readonly waiting: Queue<Task> = new Queue();
  private readonly waitingSince: Queue<number> = new Queue();
  /** Refusing one of these would waste what other nodes have done for it. */
  private readonly partlyAnswered: Queue<Task> = new Queue();
  private readonly resting: Queue<Task> = new Queue();
  /** Those in `resting`, and those on their way there. */
  private running: number = 0;
  private isDue: boolean = false;
  private hasJustStarted: boolean = false;

  constructor(work: WorkQueue) {
    this.work = work;
  }

  /** For a query's first slice. */
  start(task: Task, isPartlyAnswered: boolean = false): void {
    if (isPartlyAnswered) {
      this.partlyAnswered.push(task);
    } else {
      this.waiting.push(task);
      this.waitingSince.push(this.work.taskBegan);
    }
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
    return this.waiting.length + this.partlyAnswered.length > 0 && this.running < LIMITS.runningQueries;
  }

  private askForTurn(): void {
    if (this.isDue || !(this.mayStart || this.resting.length > 0)) return;
    this.isDue = true;
    this.work.add(this.turn);
  }

  /** The last one is never late, so that the node does not stand idle while the others are sent again. */
  private startNext(): void {
    const { waiting, waitingSince, partlyAnswered, work } = this;
    this.isLate = true;
    while (
      waiting.length + Math.min(partlyAnswered.length, 1) > 1 &&
      work.taskBegan - waitingSince.peek()! > LIMITS.waitMs
    )
      this.takeWaiting()();
    this.isLate = false;
    (partlyAnswered.shift() ?? this.takeWaiting())();
  }

  private takeWaiting(): Task {
    this.waitingSince.shift();
    return this.waiting.shift()!;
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
