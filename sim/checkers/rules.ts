import type { UntypedRow } from '../../src/client/api.ts';
import { oneLine } from '../world/describe-frame.ts';
import { Violation } from '../world/violation.ts';

/** Every transaction keeps these rules if it runs alone, so only write skew breaks one. */
export function checkRules(guards: readonly (UntypedRow | undefined)[], bookings: readonly UntypedRow[]): void {
  if (!guards.some((guard) => guard?.onDuty)) throw new Violation('write-skew', 'no guard is on duty');
  const taken = new Set<string>();
  for (const { day, guest, room } of bookings) {
    const uses = [`wing ${(room as UntypedRow).wing as number} on day ${day as number}`];
    if (guest !== null) uses.push(`guest ${guest as number}`);
    for (const use of uses) {
      if (taken.has(use)) throw new Violation('write-skew', `${use} has two bookings in ${oneLine(bookings)}`);
      taken.add(use);
    }
  }
}
