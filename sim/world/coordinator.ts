import type { Coordinator, Versioned } from '../../src/base/coordinator.ts';
import type { Dice } from './dice.ts';
import type { Process } from './process.ts';
import type { Scheduler, Task } from './scheduler.ts';

export interface Proposal {
  readonly expected: number;
  readonly text: string;
  readonly machine: string;
  /** Its proposer has been told that the outcome is unknown. */
  timedOut: boolean;
}

const TIMEOUT_MS = 2000;

/** The register that holds the map, as a service across a network. */
export class VirtualCoordinator {
  stored: Versioned = { version: 0, text: '' };
  /** Swaps on their way to the register. */
  readonly proposals: Set<Proposal> = new Set();
  readonly watchers: Set<(landed: Proposal) => void> = new Set();
  /** Each way takes between half of this and twice this. */
  latencyMs: number = 1;
  /** The share of swaps that time out, and reach the register all the same: before that, or up to a second after. */
  swapTimeoutRate: number = 0;
  private readonly scheduler: Scheduler;
  private readonly dice: Dice;
  private readonly outages: Set<{ readonly machines: readonly string[] | undefined }> = new Set();

  constructor(scheduler: Scheduler, dice: Dice) {
    this.scheduler = scheduler;
    this.dice = dice;
  }

  /** Fails the calls of these machines, or of all. Returns what ends the outage. */
  interrupt(machines?: readonly string[]): Task {
    const outage = { machines };
    this.outages.add(outage);
    return () => void this.outages.delete(outage);
  }

  clientFor(process: Process): Coordinator {
    return { read: () => this.read(process), swap: (expected, text) => this.swap(process, expected, text) };
  }

  private read(process: Process): Promise<Versioned> {
    return new Promise((resolve, reject) => {
      if (this.isOut(process)) return this.timeOut(process, reject);
      this.scheduler.after(this.delay(), () => this.answer(process, this.stored, resolve, reject));
    });
  }

  private swap(process: Process, expected: number, text: string): Promise<boolean> {
    return new Promise((resolve, reject) => {
      if (this.isOut(process)) return this.timeOut(process, reject);
      const proposal: Proposal = { expected, text, machine: process.machine, timedOut: false };
      this.proposals.add(proposal);
      if (!this.dice.chance(this.swapTimeoutRate)) {
        this.scheduler.after(this.delay(), () => this.answer(process, this.land(proposal), resolve, reject));
        return;
      }
      const land = (): void => void this.land(proposal);
      const late = this.dice.chance(0.5);
      if (!late) this.scheduler.after(this.delay(), land);
      this.timeOut(process, (error) => {
        proposal.timedOut = true;
        if (late) this.scheduler.after(this.dice.spread(1, 1000), land);
        reject(error);
      });
    });
  }

  /** Applies a swap at once. */
  land(proposal: Proposal): boolean {
    this.proposals.delete(proposal);
    if (proposal.expected !== this.stored.version) return false;
    this.stored = { version: proposal.expected + 1, text: proposal.text };
    for (const watcher of this.watchers) watcher(proposal);
    return true;
  }

  private answer<T>(process: Process, value: T, resolve: (value: T) => void, reject: (error: Error) => void): void {
    if (this.isOut(process)) return this.timeOut(process, reject);
    this.scheduler.after(this.delay(), () => process.run(() => resolve(value)));
  }

  private timeOut(process: Process, reject: (error: Error) => void): void {
    this.scheduler.after(this.dice.spread(2, TIMEOUT_MS), () =>
      process.run(() => reject(new Error('the coordinator did not answer'))),
    );
  }

  private isOut({ machine, state }: Process): boolean {
    for (const { machines } of this.outages) if (machines?.includes(machine) ?? true) return true;
    return state === 'ended';
  }

  private delay(): number {
    return this.latencyMs * this.dice.between(0.5, 2);
  }
}
