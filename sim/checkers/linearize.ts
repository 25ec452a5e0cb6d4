import type { Call } from '../workload/calls.ts';
import type { Row } from '../workload/tables.ts';

/** A row's contents, or undefined while there is none. */
export type State = Row | undefined;

export const IMPOSSIBLE = Symbol('impossible');

/** What one call did to one row, or saw of it, at some moment between `start` and `end`. */
export interface Step {
  readonly start: number;
  /** Infinite for a write that may still apply. */
  readonly end: number;
  /** `maybe` is a write that may also have done nothing. */
  readonly kind: 'read' | 'write' | 'maybe';
  /** The state after it, if it can have had its outcome in this state. */
  readonly step: (state: State) => State | typeof IMPOSSIBLE;
}

export interface Operation extends Step {
  readonly call: Call;
}

/** Where the longest order that fits ends: no operation in `next` can follow, or lead any further. */
export interface DeadEnd<Each extends Step = Operation> {
  readonly state: State;
  readonly next: readonly Each[];
}

const SEARCH_LIMIT = 2_000_000;

/**
 * Looks for an order of one row's operations that respects real time and explains every outcome, by Wing and Gong's
 * search with Lowe's memory of failed branches. Returns undefined if there is one.
 */
export function findDeadEnd<Each extends Step>(unordered: readonly Each[]): DeadEnd<Each> | undefined {
  const operations = unordered.toSorted((left, right) => left.start - right.start);
  const done = new Uint8Array(operations.length);
  const failed = new Set<string>();
  let deepest = { deadline: -1, state: undefined as State, next: [] as number[] };
  let visits = 0;

  /** The operations that could come next, and the time by which one must. */
  const frontier = (from: number): { next: number[]; deadline: number } => {
    const next: number[] = [];
    let deadline = Infinity;
    for (let at = from; at < operations.length && operations[at].start <= deadline; at++) {
      if (done[at] === 1) continue;
      next.push(at);
      deadline = Math.min(deadline, operations[at].end);
    }
    return { next, deadline };
  };

  const search = (state: State, from: number): boolean => {
    if (++visits > SEARCH_LIMIT) throw new Error('a history has too many concurrent writes to check');
    const taken: number[] = [];
    let { next, deadline } = frontier(from);
    // A read that fits now loses nothing by going first.
    for (let before = -1; before < taken.length;) {
      before = taken.length;
      for (const at of next) {
        if (operations[at].kind !== 'read' || operations[at].step(state) === IMPOSSIBLE) continue;
        done[at] = 1;
        taken.push(at);
      }
      if (before < taken.length) ({ next, deadline } = frontier(next[0]));
    }
    if (deadline === Infinity) return true;
    if (deadline > deepest.deadline) deepest = { deadline, state, next };

    const position = (): string => `${next.join()}${JSON.stringify(state)}`;
    if (failed.size === 0 || !failed.has(position())) {
      // Those that must happen soonest are the likeliest to be next.
      for (const at of next.toSorted((left, right) => Math.sign(operations[left].end - operations[right].end) || 0)) {
        const { kind, step, end } = operations[at];
        if (kind === 'read') continue;
        const after = step(state);
        done[at] = 1;
        if (after !== IMPOSSIBLE && (kind === 'write' || after !== state) && search(after, next[0])) return true;
        if (kind === 'maybe' && end === deadline && search(state, next[0])) return true;
        done[at] = 0;
      }
      failed.add(position());
    }
    for (const at of taken) done[at] = 0;
    return false;
  };

  return search(undefined, 0) ? undefined : { state: deepest.state, next: deepest.next.map((at) => operations[at]) };
}
