import { Queue } from '../../base/queue.ts';
import { sum } from '../../base/sum.ts';
import type { Task, WorkQueue } from '../../cluster/work-queue.ts';
import type { Part } from '../../wire/transactions.ts';

/** About what a few milliseconds store: of changed rows, and of whole segments. */
const ROWS_PER_TURN = 2048;
const BYTES_PER_TURN = 2 * 1024 * 1024;

/** Runs a load's heavy tasks in turns, each behind whatever else has come in, so that other calls never queue for all. */
export class Pacer {
  private readonly work: WorkQueue;
  private readonly tasks: Queue<readonly [task: Task, turns: number]> = new Queue();

  constructor(work: WorkQueue) {
    this.work = work;
  }

  /** A task takes a turn to itself, unless it only stores a `part` that is small enough to share one. */
  add(task: Task, part?: Part): void {
    this.tasks.push([task, part === undefined ? 1 : turnsFor(part)]);
    if (this.tasks.length === 1) this.work.add(() => this.takeTurn());
  }

  private takeTurn(): void {
    for (let spent = 0; spent < 1 && this.tasks.length > 0; this.tasks.shift()) {
      const [task, turns] = this.tasks.peek()!;
      task();
      spent += turns;
    }
    if (this.tasks.length > 0) this.work.add(() => this.takeTurn());
  }
}

function turnsFor([changes, , , , load]: Part): number {
  const rows = sum(changes.map(([, puts, deletes]) => puts.length + deletes.length));
  return rows / ROWS_PER_TURN + sum(load!.segments.map(([, bytes]) => bytes.length)) / BYTES_PER_TURN;
}
