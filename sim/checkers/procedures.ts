import { type Deed, describeDeed } from '../workload/calls.ts';
import { Violation } from '../world/violation.ts';

export interface Ticket {
  readonly patronId: number;
  readonly no: number;
  readonly call: number;
  readonly tariffId: number;
  readonly rate: number;
}

export interface Repricing {
  readonly tariffId: number;
  readonly rate: number;
  readonly patronId: number;
  readonly sold: number;
}

/** `calls` has the attempts at each purchase, which are several only under an idempotency key. */
export function checkAppliedOnce(calls: ReadonlyMap<number, readonly Deed[]>, tickets: readonly Ticket[]): void {
  for (const [call, deeds] of calls) {
    const made = tickets.filter((ticket) => ticket.call === call).map(({ no, rate }) => ({ no, rate }));
    const mayHaveApplied = deeds.some(({ outcome }) => outcome.code === 'OK' || outcome.code === 'OUTCOME_UNKNOWN');
    const isAsAnswered = deeds.every(
      ({ outcome }) => outcome.code !== 'OK' || JSON.stringify(outcome.value) === JSON.stringify(made[0]),
    );
    if (made.length <= Number(mayHaveApplied) && isAsAnswered) continue;
    const story = deeds.map(describeDeed).join('\n  ');
    throw new Violation('exactly-once', `a procedure left the tickets ${JSON.stringify(made)}\n  ${story}`);
  }
}

/** In a serial order, a ticket has the new rate exactly if the repricing did not see it. */
export function checkRates(repricings: readonly Repricing[], tickets: readonly Ticket[]): void {
  for (const repricing of repricings) {
    const { patronId, tariffId, sold, rate } = repricing;
    const misplaced = tickets.find(
      (each) => each.patronId === patronId && each.tariffId === tariffId && each.no > sold !== each.rate >= rate,
    );
    if (misplaced === undefined) continue;
    const [ticket, change] = [misplaced, repricing].map((row) => JSON.stringify(row));
    throw new Violation('serializable', `the ticket ${ticket} is both before and after the repricing ${change}`);
  }
}

export function checkCensus(found: readonly { key: unknown; value: number }[], jars: number, coins: number): void {
  const counts = new Map(found.map(({ key, value }) => [key, value]));
  const shown = JSON.stringify(Object.fromEntries(counts));
  if (found.length !== jars + 2 || [...Array(jars).keys()].some((id) => counts.get(`jar ${id}`) !== 1))
    throw new Violation('each-row-once', `a job over ${jars} jars counted ${shown}`);
  if (counts.get('coins') !== coins || counts.get('unexplained visits') !== 0)
    throw new Violation('snapshot', `a job should find ${coins} coins and no unexplained visit, but counted ${shown}`);
}
