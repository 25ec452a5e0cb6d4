import type { Deed } from '../../workload/calls.ts';
import { Violation } from '../../world/violation.ts';

interface Tally {
  acknowledged: number;
  doubtful: number;
  /** What the acknowledged increments returned. */
  readonly results: Set<unknown>;
}

/** Counters that are only ever incremented, by clients of any schema. Each increment must count exactly once. */
export class Tallies {
  private readonly byName: Map<string, Tally> = new Map();

  /** A successful increment's value is the counter after it. */
  note(name: string, { outcome }: Deed): void {
    const tally = this.of(name);
    if (outcome.code === 'OUTCOME_UNKNOWN') tally.doubtful++;
    if (outcome.code !== 'OK') return;
    if (tally.results.has(outcome.value))
      throw new Violation('migrations', `two increments took ${name} to ${JSON.stringify(outcome.value)}`);
    tally.results.add(outcome.value);
    tally.acknowledged++;
  }

  /** For when no call is open. */
  check(name: string, increments: number): void {
    const { acknowledged, doubtful } = this.of(name);
    if (increments >= acknowledged && increments <= acknowledged + doubtful) return;
    const made = `${acknowledged} were acknowledged and ${doubtful} are in doubt`;
    throw new Violation('migrations', `${name} shows ${increments} increments, but ${made}`);
  }

  private of(name: string): Tally {
    if (!this.byName.has(name)) this.byName.set(name, { acknowledged: 0, doubtful: 0, results: new Set() });
    return this.byName.get(name)!;
  }
}
