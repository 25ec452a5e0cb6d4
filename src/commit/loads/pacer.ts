import { Queue } from '../../base/queue.ts';
import type { Task, WorkQueue } from '../../cluster/work-queue.ts';

/** Runs a load's heavy tasks in order, each behind whatever else has come in, so that other calls never queue for all. */
export class Pacer {
  private readonly work: WorkQueue;
  private readonly tasks: Queue<Task> = new Queue();

  constructor(work: WorkQueue) {
    this.work = work;
  }

  add(task: Task): void {
    this.tasks.push(task);
    if (this.tasks.length === 1) this.work.add(() => this.runFirst());
  }

  private runFirst(): void {
    this.tasks.peek()!();
    this.tasks.shift();
    if (this.tasks.length > 0) this.work.add(() => this.runFirst());
  }
}
