import type { Host } from '../../src/base/host.ts';
import { VirtualCoordinator } from './coordinator.ts';
import { describeFrame } from './describe-frame.ts';
import { Dice } from './dice.ts';
import { VirtualNetwork } from './network.ts';
import { Process } from './process.ts';
import { Scheduler } from './scheduler.ts';
import { Trace } from './trace.ts';

/** Time, machines, a network and a coordinator, all decided by one seed. Only one world may run at a time. */
export class World {
  readonly dice: Dice;
  readonly trace: Trace;
  readonly scheduler: Scheduler;
  readonly network: VirtualNetwork;
  readonly coordinator: VirtualCoordinator;
  readonly processes: Process[] = [];
  /** How often each situation worth knowing about came up. */
  readonly reached: Record<string, number> = {};
  /** The bounds within which the clocks of new processes differ from true time. */
  clocks: { readonly skewMs: number; readonly drift: number } = { skewMs: 0, drift: 0 };

  constructor(seed: number, print?: (line: string) => void) {
    this.dice = new Dice(seed);
    this.trace = new Trace(print && ((text) => print(`${this.now.toFixed(2).padStart(9)} ${text}`)));
    this.scheduler = new Scheduler(this.trace);
    this.network = new VirtualNetwork(this.scheduler, this.dice.fork(), this.trace);
    this.coordinator = new VirtualCoordinator(this.scheduler, this.dice.fork());
    if (print !== undefined) this.network.watchers.add((from, frame) => this.trace.print!(describeFrame(from, frame)));
  }

  get now(): number {
    return this.scheduler.now;
  }

  /** Starts a process, and gives the `Host` on which product code runs inside it. */
  spawn(machine: string): { process: Process; host: Host } {
    const { skewMs, drift } = this.clocks;
    const dice = this.dice.fork();
    const process = new Process(machine, this.scheduler, dice, drift * dice.pick([-1, 1, dice.between(-1, 1)]));
    process.setSkew(dice.between(-skewMs, skewMs));
    this.processes.push(process);
    const host: Host = {
      clock: process,
      network: { dial: (url, events) => this.network.dial(process, url, events) },
      random: dice.fork(),
    };
    return { process, host };
  }

  /** Ends a process at once. With `silently` its sockets are not closed, as when a machine loses power. */
  kill(process: Process, silently: boolean): void {
    process.state = 'ended';
    this.network.abandon(process, silently);
  }

  reach(situation: string): void {
    this.reached[situation] = (this.reached[situation] ?? 0) + 1;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.scheduler.after(ms, resolve));
  }

  /** Looks every `everyMs` until `holds`, and says whether it did within `limitMs`. */
  async until(holds: () => boolean | Promise<boolean>, limitMs: number, everyMs: number = 20): Promise<boolean> {
    const deadline = this.now + limitMs;
    while (!(await holds())) {
      if (this.now >= deadline) return false;
      await this.sleep(everyMs);
    }
    return true;
  }

  /** Runs `script`, which may wait only for things of this world. */
  run(script: () => Promise<void>): Promise<void> {
    return this.scheduler.run(script);
  }
}
