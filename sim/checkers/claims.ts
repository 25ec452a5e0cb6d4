import { type Deed, describeDeed } from '../workload/calls.ts';
import { Violation } from '../world/violation.ts';
import { findDeadEnd, IMPOSSIBLE, type State, type Step } from './linearize.ts';

/**
 * A call about one unique value. `claim` takes it if nobody else has it, `seize` takes it from anybody, `release` gives
 * it up if the claimant has it, and `look` resolves to its holder.
 */
export interface Move {
  readonly kind: 'claim' | 'seize' | 'release' | 'look';
  readonly claimant: number;
  readonly deed: Deed;
}

/** There must be an order of the moves, true to their times, in which the value never has two holders. */
export function checkClaims(moves: readonly Move[]): void {
  if (findDeadEnd(moves.flatMap(stepsOf)) === undefined) return;
  const story = moves.map(({ deed }) => `\n  ${describeDeed(deed)}`);
  throw new Violation('unique', `no order of its calls gives a value one holder at a time${story.join('')}`);
}

function stepsOf({ kind, claimant, deed: { start, end, outcome } }: Move): Step[] {
  const seeing = (holds: (state: State) => boolean): Step[] => [
    { start, end, kind: 'read', step: (state) => (holds(state) ? state : IMPOSSIBLE) },
  ];
  const isOthers = (state: State): boolean => state !== undefined && state.claimant !== claimant;
  if (kind === 'look') return outcome.code === 'OK' ? seeing((state) => state?.claimant === outcome.value) : [];
  if (outcome.code === 'DUPLICATE_KEY') return seeing((state) => state !== undefined);
  const step: Step['step'] = (state) => {
    if (kind === 'release') return isOthers(state) ? state : undefined;
    return kind === 'claim' && isOthers(state) ? IMPOSSIBLE : { claimant };
  };
  if (outcome.code === 'OUTCOME_UNKNOWN') return [{ start, end: Infinity, kind: 'maybe', step }];
  return outcome.code === 'OK' ? [{ start, end, kind: 'write', step }] : [];
}
