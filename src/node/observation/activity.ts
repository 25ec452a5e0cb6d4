import type { Clock } from '../../base/host.ts';
import type { CompiledPlan } from '../../engine/contract.ts';
import { LATENCY_BOUNDS_MS, RECENT_SECONDS, type Second } from '../../wire/inspect.ts';
import { ASK, OUTCOME, type Outcome, type Request } from '../../wire/requests.ts';

const BUCKETS = LATENCY_BOUNDS_MS.length + 1;
const SECOND_MS = 1000;
const READS: readonly number[] = [ASK.get, ASK.read];
const WRITES: readonly number[] = [ASK.write, ASK.call];

/** The requests of one kind that a node has answered since it started. */
export class Tally {
  /** Reads and writes. The other kinds are housekeeping, or take long by design. */
  readonly isQuery: boolean;
  readonly byOutcome: Float64Array = new Float64Array(Object.keys(OUTCOME).length);
  readonly byLatency: Float64Array = new Float64Array(BUCKETS);
  totalMs: number = 0;

  constructor(ask: number) {
    this.isQuery = READS.includes(ask) || WRITES.includes(ask);
  }
}

export interface SlowRequest {
  readonly request: Request;
  /** Of a read. */
  readonly plan: CompiledPlan | undefined;
  readonly outcome: Outcome;
  readonly elapsedMs: number;
}

/** Counts what a node's clients ask of it. It outlasts incarnations, and needs no timer. */
export class Activity {
  /** By `ASK`. */
  readonly tallies: Tally[] = [];
  readonly clock: Clock;
  readonly slowMs: number;
  readonly reportSlow: (slow: SlowRequest) => void;
  /** The running totals at the end of each of the last seconds. */
  private readonly totals: Second[] = [];
  private secondEndsAt: number = -Infinity;

  constructor(clock: Clock, slowMs: number, reportSlow: (slow: SlowRequest) => void) {
    this.clock = clock;
    this.slowMs = slowMs;
    this.reportSlow = reportSlow;
    for (const ask of Object.values(ASK)) this.tallies[ask] = new Tally(ask);
  }

  /** Call before counting anything at this time. */
  advanceTo(now: number): void {
    if (now < this.secondEndsAt) return;
    const ended = Math.min(Math.floor((now - this.secondEndsAt) / SECOND_MS) + 1, RECENT_SECONDS + 1);
    const total = { reads: this.latenciesOf(READS), writes: this.latenciesOf(WRITES) };
    for (let second = 0; second < ended; second++) this.totals.push(total);
    this.totals.splice(0, this.totals.length - RECENT_SECONDS - 1);
    this.secondEndsAt = (Math.floor(now / SECOND_MS) + 1) * SECOND_MS;
  }

  recent(): Second[] {
    this.advanceTo(this.clock.monotonic());
    return this.totals.slice(1).map((total, at) => {
      const added = (kind: keyof Second): number[] =>
        total[kind].map((count, bucket) => count - this.totals[at][kind][bucket]);
      return { reads: added('reads'), writes: added('writes') };
    });
  }

  private latenciesOf(asks: readonly number[]): number[] {
    return Array.from({ length: BUCKETS }, (_, bucket) =>
      asks.reduce((count, ask) => count + this.tallies[ask].byLatency[bucket], 0),
    );
  }
}

export function bucketOf(elapsedMs: number): number {
  let bucket = 0;
  while (bucket < LATENCY_BOUNDS_MS.length && elapsedMs > LATENCY_BOUNDS_MS[bucket]) bucket++;
  return bucket;
}
