import type { Cancel, Clock } from '../../src/base/host.ts';
import type { Dice } from './dice.ts';
import type { Scheduler, Task } from './scheduler.ts';

/** The true wall time at which every run begins. */
export const WALL_START = Date.UTC(2030, 0, 1);
const STALL_MS = 5;

/** One run of a program on a simulated machine, with its own clocks. All that reaches it goes through `run`. */
export class Process implements Clock {
  /** The machine's name, which a restarted program shares with the one before it. */
  readonly machine: string;
  state: 'running' | 'paused' | 'ended' = 'running';
  /** True time spent in pauses that are over. */
  pausedMs: number = 0;
  /** The furthest ahead of true wall time that this process has seen its clock. */
  greatestLeadMs: number = 0;
  /** The share of looks at the monotonic clock that find time spent since the last, so that long work has to yield. */
  stallRate: number = 0;
  private readonly scheduler: Scheduler;
  private readonly dice: Dice;
  private readonly rate: number;
  private readonly monotonicStart: number;
  private wallOffset: number = 0;
  private pausedAt: number = 0;
  private heldTimers: Task[] = [];
  private heldInput: Task[] = [];

  /** With a `drift` of 0.01 the clocks gain one part in a hundred. */
  constructor(machine: string, scheduler: Scheduler, dice: Dice, drift: number) {
    this.machine = machine;
    this.scheduler = scheduler;
    this.dice = dice;
    this.rate = 1 + drift;
    this.monotonicStart = dice.spread(1, 1e7) - scheduler.now * this.rate;
    this.setSkew(0);
  }

  now(): number {
    const elapsed = this.scheduler.now * this.rate + this.wallOffset;
    this.greatestLeadMs = Math.max(this.greatestLeadMs, elapsed - this.scheduler.now);
    return WALL_START + Math.floor(elapsed);
  }

  monotonic(): number {
    if (this.stallRate > 0 && this.dice.chance(this.stallRate)) this.scheduler.now += this.dice.between(0, STALL_MS);
    return this.monotonicStart + this.scheduler.now * this.rate;
  }

  after(delayMs: number, task: Task): Cancel {
    let cancelled = false;
    const fire = (): void => {
      if (cancelled || this.state === 'ended') return;
      if (this.state === 'paused') this.heldTimers.push(fire);
      else task();
    };
    const event = this.scheduler.after(Math.max(delayMs, 0) / this.rate + this.dice.between(0.01, 1), fire);
    return () => {
      cancelled = true;
      event.task = undefined;
    };
  }

  defer(task: Task): void {
    this.scheduler.defer(() => this.run(task));
  }

  yieldThen(task: Task): void {
    this.scheduler.after(this.dice.spread(0.01, 2), () => this.run(task));
  }

  /** Runs `task` now, after the pause if there is one, and never once the process has ended. */
  run(task: Task): void {
    if (this.state === 'running') task();
    else if (this.state === 'paused') this.heldInput.push(task);
  }

  /** Makes the wall clock jump to this far ahead of true time. */
  setSkew(skewMs: number): void {
    this.wallOffset = skewMs - this.scheduler.now * (this.rate - 1);
  }

  pause(): void {
    if (this.state !== 'running') return;
    this.state = 'paused';
    this.pausedAt = this.scheduler.now;
  }

  /** Overdue timers may run before the input that waited, or after it. */
  resume(): void {
    if (this.state !== 'paused') return;
    this.state = 'running';
    this.pausedMs += this.scheduler.now - this.pausedAt;
    const held = this.dice.shuffled([this.heldTimers, this.heldInput]).flat();
    this.heldTimers = [];
    this.heldInput = [];
    for (const task of held) this.scheduler.next(() => this.run(task));
  }
}
