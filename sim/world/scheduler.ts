import type { Trace } from './trace.ts';
import { Violation } from './violation.ts';

export type Task = () => void;

export interface Event {
  readonly time: number;
  readonly order: number;
  /** Cleared to cancel the event. */
  task: Task | undefined;
}

/** Node reports unhandled rejections, and runs its own timers, only between turns of its event loop. */
const STEPS_PER_TURN = 4096;
/** Far more than any run needs between two milliseconds: past it, something spins. */
const STEPS_PER_MILLISECOND = 200_000;
const SETTLED = Promise.resolve();

/** Virtual time. Runs one task at a time, and lets every promise reaction that it caused finish before the next. */
export class Scheduler {
  /** True time, in milliseconds since the run began. A task that adds to it makes later events run late. */
  now: number = 0;
  private readonly trace: Trace;
  private readonly heap: Event[] = [];
  private readonly deferred: Task[] = [];
  private scheduled: number = 0;
  private steps: number = 0;
  private spinCheckedAt: number = -1;
  private ending: { readonly error: unknown } | 'done' | undefined = undefined;

  constructor(trace: Trace) {
    this.trace = trace;
  }

  /** No timer, frame or answer is left to come. */
  get isIdle(): boolean {
    return this.heap.every(({ task }) => task === undefined);
  }

  at(time: number, task: Task): Event {
    const event: Event = { time, order: this.scheduled++, task };
    const heap = this.heap;
    let at = heap.length;
    for (let parent = (at - 1) >> 1; at > 0 && heap[parent].time > time; parent = (at - 1) >> 1) {
      heap[at] = heap[parent];
      at = parent;
    }
    heap[at] = event;
    return event;
  }

  after(delayMs: number, task: Task): Event {
    return this.at(this.now + delayMs, task);
  }

  /** Ahead of every event that is waiting, overdue ones too, but after earlier calls to this. */
  next(task: Task): void {
    this.at(0, task);
  }

  defer(task: Task): void {
    this.deferred.push(task);
  }

  /** Ends the run with this error, unless it has one already. */
  fail(error: unknown): void {
    if (typeof this.ending !== 'object') this.ending = { error };
  }

  /** Advances time until `script` ends. Rejects with the first error that it, a task or a stray promise throws. */
  async run(script: () => Promise<void>): Promise<void> {
    const fail = (error: unknown): void => this.fail(error);
    const listeners = process.listeners('unhandledRejection');
    process.removeAllListeners('unhandledRejection').on('unhandledRejection', fail);
    this.defer(() => void script().then(() => (this.ending ??= 'done'), fail));
    while (this.ending === undefined) await this.turn();
    process.off('unhandledRejection', fail);
    for (const listener of listeners) process.on('unhandledRejection', listener);
    if (this.ending !== 'done') throw this.ending.error;
  }

  private turn(): Promise<void> {
    return new Promise((resolve) => {
      // A tick queued from a promise reaction runs only once no reaction is left, and costs far less than a turn.
      const queueStep = (): void => process.nextTick(step);
      const step = (): void => {
        if (this.ending !== undefined || ++this.steps % STEPS_PER_TURN === 0) return void setImmediate(resolve);
        try {
          this.step();
        } catch (error) {
          this.fail(error);
        }
        void SETTLED.then(queueStep);
      };
      void SETTLED.then(queueStep);
    });
  }

  private step(): void {
    if (this.steps % STEPS_PER_MILLISECOND === 1) {
      if (this.now < this.spinCheckedAt + 1)
        throw new Violation('recovery', 'tasks keep running while time stands still');
      this.spinCheckedAt = this.now;
    }
    if (this.deferred.length > 0) return this.deferred.shift()!();
    while (this.heap.length > 0) {
      const { time, task } = this.takeEarliest();
      if (task === undefined) continue;
      if (time > this.now) this.now = time;
      this.trace.mixNumber(time);
      return task();
    }
    throw new Violation('recovery', 'the run waits for something, and nothing is left to happen');
  }

  private takeEarliest(): Event {
    const heap = this.heap;
    const earliest = heap[0];
    const moved = heap.pop()!;
    if (moved === earliest) return earliest;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (precedes(moved, heap[child])) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = moved;
    return earliest;
  }
}

function precedes(left: Event, right: Event): boolean {
  return left.time < right.time || (left.time === right.time && left.order < right.order);
}
