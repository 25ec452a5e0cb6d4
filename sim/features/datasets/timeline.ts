import { Violation } from '../../world/violation.ts';

/** A publish or a rollback. Until it ends, and if its publisher dies, it may take effect at any time. */
export interface Swap {
  /** Undefined until a rollback has learned where it goes. */
  version: number | undefined;
  readonly start: number;
  end: number;
  outcome: 'done' | 'failed' | 'unknown';
}

/** Which versions a cluster may have served when. */
export class Timeline {
  private readonly swaps: Swap[] = [{ version: 0, start: -1, end: -1, outcome: 'done' }];

  begin(version: number | undefined, start: number): Swap {
    this.swaps.push({ version, start, end: Infinity, outcome: 'unknown' });
    return this.swaps.at(-1)!;
  }

  /** The versions that may have been served at some moment between the two times, leaving one swap aside. */
  possible(start: number, end: number, ignored?: Swap): number[] {
    const lastBegun = Math.max(
      ...this.swaps.map((each) => (each.outcome === 'done' && each.end < start ? each.start : -1)),
    );
    const standing = this.swaps.filter(
      (swap) => swap !== ignored && swap.outcome !== 'failed' && swap.start <= end && swap.end >= lastBegun,
    );
    return [...new Set(standing.flatMap(({ version }) => version ?? []))];
  }

  /** `shown` are the versions that something seen between the two times fits. */
  check(what: string, shown: readonly number[], start: number, end: number, ignored?: Swap): void {
    const possible = this.possible(start, end, ignored);
    if (shown.some((version) => possible.includes(version))) return;
    const problem = shown.length === 0 ? 'fits no one version' : `fits only version ${shown.join(' or ')}`;
    const when = `from ${start.toFixed(2)} to ${end.toFixed(2)} ms`;
    throw new Violation('datasets', `${what} ${problem}, but ${when} it should be ${possible.join(' or ')}`);
  }
}
