import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { CompiledPlan } from '../../engine/contract.ts';
import { ASK, type Outcome, type Request } from '../../wire/requests.ts';
import { type Activity, bucketOf } from './activity.ts';

const SWEEP_MS = 10_000;
/** Clients use their lowest free ids, so as a rule each request has a place to itself. */
const PLACES = 256;

/** A socket's prepared plans. */
export interface Plans {
  readonly plans: readonly (CompiledPlan | GridError | undefined)[];
}

interface Waiting {
  readonly request: Request;
  readonly arrivedAt: number;
}

/**
 * Times each request of one socket, from the arrival of its frame to the sending of its reply. It reads the clock once
 * for a frame of replies.
 */
export class RequestTimer {
  private readonly activity: Activity;
  private readonly prepared: Plans;
  /** By the low bits of its id, each request until it is answered or displaced. A Map would cost as much as a get. */
  private readonly open: (Request | undefined)[] = Array.from({ length: PLACES });
  private readonly openSince: Float64Array = new Float64Array(PLACES);
  private readonly displaced: Map<number, Waiting> = new Map();
  /** Those whose replies have not been sent yet. */
  private readonly answered: (Request | undefined)[] = [];
  private readonly arrivals: number[] = [];
  private readonly outcomes: Outcome[] = [];
  private answeredCount: number = 0;
  private sweepAt: number = 0;

  constructor(activity: Activity, prepared: Plans) {
    this.activity = activity;
    this.prepared = prepared;
  }

  began(request: Request, arrivedAt: number): void {
    if (request[0] === ASK.prepare) return;
    const place = request[1] & (PLACES - 1);
    const earlier = this.open[place];
    if (earlier !== undefined) this.displaced.set(earlier[1], { request: earlier, arrivedAt: this.openSince[place] });
    this.open[place] = request;
    this.openSince[place] = arrivedAt;
  }

  ended(id: number, outcome: Outcome): void {
    const place = id & (PLACES - 1);
    const request = this.open[place];
    if (request !== undefined && request[1] === id) {
      this.open[place] = undefined;
      return this.note(request, this.openSince[place], outcome);
    }
    const waited = this.displaced.get(id);
    if (waited === undefined) return;
    this.displaced.delete(id);
    this.note(waited.request, waited.arrivedAt, outcome);
  }

  sent(): void {
    const { activity, answered, answeredCount } = this;
    if (answeredCount === 0) return;
    const now = activity.clock.monotonic();
    activity.advanceTo(now);
    if (now >= this.sweepAt) this.sweep(now);
    this.answeredCount = 0;
    for (let at = 0; at < answeredCount; at++) {
      const request = answered[at]!;
      const outcome = this.outcomes[at];
      const elapsedMs = now - this.arrivals[at];
      const tally = activity.tallies[request[0]];
      answered[at] = undefined;
      // What is no request at all may still be refused, before it closes its socket.
      if (tally === undefined) continue;
      tally.byOutcome[outcome]++;
      tally.byLatency[bucketOf(elapsedMs)]++;
      tally.totalMs += elapsedMs;
      if (elapsedMs >= activity.slowMs && tally.isQuery)
        activity.reportSlow({ request, plan: this.planOf(request), outcome, elapsedMs });
    }
  }

  private note(request: Request, arrivedAt: number, outcome: Outcome): void {
    const at = this.answeredCount++;
    this.answered[at] = request;
    this.arrivals[at] = arrivedAt;
    this.outcomes[at] = outcome;
  }

  /** A few requests are never answered, such as a duplicate that its client no longer waits for. */
  private sweep(now: number): void {
    this.sweepAt = now + SWEEP_MS;
    const oldest = now - LIMITS.timeoutMs;
    for (let place = 0; place < PLACES; place++) if (this.openSince[place] < oldest) this.open[place] = undefined;
    for (const [id, { arrivedAt }] of this.displaced) if (arrivedAt < oldest) this.displaced.delete(id);
  }

  private planOf(request: Request): CompiledPlan | undefined {
    if (request[0] !== ASK.get && request[0] !== ASK.read) return undefined;
    const plan = Number.isInteger(request[2]) ? this.prepared.plans[request[2]] : undefined;
    return plan instanceof GridError ? undefined : plan;
  }
}
