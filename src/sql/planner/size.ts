import { LIMITS } from '../../base/limits.ts';
import { partsOf, type Term } from '../../engine/terms.ts';

const MOST_TERMS = LIMITS.queryTerms / 4;

/** Whether it should stay with the client, since a node might refuse a plan that has it. */
export function isOversized(whole: Term): boolean {
  let terms = 0;
  const exceeds = (term: Term, depth: number): boolean => {
    const inner = term.kind === 'related' ? [term.where, ...(term.of === undefined ? [] : [term.of])] : [];
    return (
      ++terms > MOST_TERMS ||
      depth > 2 * LIMITS.queryDepth ||
      [...partsOf(term), ...inner].some((part) => exceeds(part, depth + 1))
    );
  };
  return exceeds(whole, 0);
}
