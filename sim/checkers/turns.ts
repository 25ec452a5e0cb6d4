import type { Deed } from '../workload/calls.ts';
import { Violation } from '../world/violation.ts';

export type List = readonly number[];

/** What one run of a callback, or one plain call, did with lists. */
export class Turn {
  /** By name, without its own elements. A list that it added to without looking was empty. */
  readonly saw: Map<string, List> = new Map();
  readonly added: Map<string, List> = new Map();

  /** Each look at a list must show the same, followed by what the turn has added. */
  see(name: string, list: List): void {
    if (!this.saw.has(name) && !this.added.has(name)) this.saw.set(name, list);
    const expected = this.left(name);
    if (list.join() === expected.join()) return;
    throw new Violation('snapshot', `one moment shows ${name} as [${expected.join()}], and then as [${list.join()}]`);
  }

  /** Returns the whole list. */
  add(name: string, element: number): List {
    this.added.set(name, [...(this.added.get(name) ?? []), element]);
    return this.left(name);
  }

  /** The list as the turn leaves it. */
  left(name: string): List {
    return [...(this.saw.get(name) ?? []), ...(this.added.get(name) ?? [])];
  }
}

export interface Run {
  readonly deed: Deed;
  readonly turn: Turn;
  readonly fate: 'committed' | 'aborted' | 'unknown';
}

/** Only the `candidates` among a call's turns can have taken effect: as a rule, the last. */
export function settle(deed: Deed, turns: readonly Turn[], candidates: readonly Turn[] = turns.slice(-1)): Run[] {
  const { code } = deed.outcome;
  const fate = code === 'OK' ? 'committed' : code === 'OUTCOME_UNKNOWN' ? 'unknown' : 'aborted';
  return turns.map((turn) => ({ deed, turn, fate: candidates.includes(turn) ? fate : 'aborted' }));
}
