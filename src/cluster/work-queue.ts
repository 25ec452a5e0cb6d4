import type { Clock } from '../base/host.ts';
import { Queue } from '../base/queue.ts';

const SLICE_MS = 3;

export type Task = () => void;

/**
 * Runs a node's tasks one after another, never one inside another, and gives the event loop a turn after each few
 * milliseconds of work. Peers' work goes first, since backups and copies are what clients' work waits for.
 */
export class WorkQueue {
  readonly clock: Clock;
  /** When the running task began, which is near enough to now for most purposes, and costs nothing. */
  taskBegan: number = 0;
  private readonly urgent: Queue<Task> = new Queue();
  private readonly ordinary: Queue<Task> = new Queue();
  private state: 'idle' | 'running' | 'resting' | 'stopped' = 'idle';
  private busyMs: number = 0;

  constructor(clock: Clock) {
    this.clock = clock;
  }

  /** If nothing is running or waiting, the task runs before this returns. */
  add(task: Task): void {
    this.ordinary.push(task);
    if (this.state === 'idle') this.run();
  }

  addUrgent(task: Task): void {
    this.urgent.push(task);
    if (this.state === 'idle') this.run();
  }

  /** Runs once the current event is over, so that all it produced goes out together. */
  addDeferred(task: Task): void {
    this.clock.defer(() => this.addUrgent(task));
  }

  /** For the next step of long work. */
  addAfterIo(task: Task): void {
    this.clock.yieldThen(() => this.add(task));
  }

  addAfter(delayMs: number, task: Task): void {
    this.clock.after(delayMs, () => this.add(task));
  }

  /** Whether the running task has used up the slice, and should leave the rest of its work to another. */
  get isSliceOver(): boolean {
    return this.clock.monotonic() - this.taskBegan >= SLICE_MS;
  }

  stop(): void {
    this.state = 'stopped';
  }

  private run(): void {
    this.state = 'running';
    this.taskBegan = this.clock.monotonic();
    while (this.state === 'running') {
      const task = this.urgent.shift() ?? this.ordinary.shift();
      if (task === undefined) {
        this.state = 'idle';
        return;
      }
      task();
      const after = this.clock.monotonic();
      this.busyMs += after - this.taskBegan;
      this.taskBegan = after;
      if (this.busyMs >= SLICE_MS && this.state === 'running') this.rest();
    }
  }

  private rest(): void {
    this.state = 'resting';
    this.busyMs = 0;
    this.clock.yieldThen(() => {
      if (this.state === 'resting') this.run();
    });
  }
}
