import { Violation } from '../world/violation.ts';

export interface Totals {
  readonly cash?: number;
  readonly gold?: number;
  readonly silver?: number;
}

/** What a read `found`, and what its own transaction has `inHand`, must be all the money that there is. */
export function checkTotals(read: string, found: Totals, inHand: Totals, all: Required<Totals>): void {
  for (const currency of Object.keys(found) as (keyof Totals)[]) {
    const expected = all[currency] - (inHand[currency] ?? 0);
    if (found[currency] === expected) continue;
    throw new Violation('totals', `a read by ${read} finds ${found[currency]} ${currency}, not ${expected}`);
  }
}
