import type { Task, WorkQueue } from '../cluster/work-queue.ts';

/**
 * A row that is written without a break is never out of doubt here, and a procedure needs all its copies to be so at
 * once. So it may have this node put off invalidations for a moment, which to their homes is just a slow message.
 */
export class Lull {
  private readonly work: WorkQueue;
  private readonly wanting: Set<object> = new Set();
  /** Each waits only for those who wanted a lull when it came, so a stream of them cannot starve it. */
  private delayed: { readonly task: Task; readonly behind: Set<object> }[] = [];

  constructor(work: WorkQueue) {
    this.work = work;
  }

  /** The caller must end it soon, whatever happens: what it waits for may be waiting behind another node's lull. */
  begin(wanter: object): void {
    this.wanting.add(wanter);
  }

  end(wanter: object): void {
    if (!this.wanting.delete(wanter)) return;
    for (const { behind } of this.delayed) behind.delete(wanter);
    const due = this.delayed.filter(({ behind }) => behind.size === 0);
    this.delayed = this.delayed.filter(({ behind }) => behind.size > 0);
    for (const { task } of due) this.work.addUrgent(task);
  }

  after(task: Task): void {
    if (this.wanting.size === 0) task();
    else this.delayed.push({ task, behind: new Set(this.wanting) });
  }
}
