import { progress, type Options } from '../options.ts';
import type { Child } from '../processes/child.ts';
import { formatValue, timedFigure, type Figure, type TimeUnit } from './figure.ts';
import { driveFor, interleave, sample, type Sample } from './timing.ts';

/** One way to reach a store: a driver, a number of connections, a form of the query. */
export interface Tuning<Client> {
  readonly name: string;
  readonly client: Client;
}

export interface Entrant<Client> {
  readonly name: string;
  readonly servers: readonly Child[];
  readonly tunings: readonly Tuning<Client>[];
}

export interface Contest<Client> {
  readonly entrants: readonly Entrant<Client>[];
  readonly inFlight: number;
  readonly unit: TimeUnit;
  /** Throws unless the client's answers are right. */
  check(client: Client): Promise<void>;
  call(client: Client): unknown;
}

const TRIAL_ROUNDS = 2;
/** A trial's length, as a share of a round's. */
const TRIAL_SHARE = 0.3;

const PATIENCE_SECONDS = 10;

class Stuck extends Error {}

/** A peer's driver can lose a reply, and must then fail its row instead of hanging the run. */
function unlessStuck(round: Promise<number>, seconds: number): Promise<number> {
  return new Promise((resolve, reject) => {
    const stuck = new Stuck(`A call went unanswered for ${PATIENCE_SECONDS} s; run this row again`);
    const timer = setTimeout(reject, (seconds + PATIENCE_SECONDS) * 1000, stuck);
    void round.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export function entrant<Client>(name: string, servers: readonly Child[], client: Client): Entrant<Client> {
  return { name, servers, tunings: [{ name: '', client }] };
}

/** Checks every tuning's answers, keeps each entrant's fastest tuning, then times the entrants in turn. */
export async function runContest<Client>(contest: Contest<Client>, { rounds, seconds }: Options): Promise<Figure[]> {
  const { entrants, inFlight, unit } = contest;
  const time = (servers: readonly Child[], client: Client, length: number): Promise<Sample> =>
    sample(servers, () =>
      unlessStuck(
        driveFor(() => contest.call(client), inFlight, length),
        length,
      ),
    );

  const finalists: { name: string; servers: readonly Child[]; client: Client }[] = [];
  for (const { name, servers, tunings } of entrants) {
    for (const tuning of tunings) {
      await contest.check(tuning.client).catch((cause: unknown) => {
        throw new Error(`${name} ${tuning.name} failed its check`, { cause });
      });
    }
    let [best] = tunings;
    if (tunings.length > 1) {
      const trials = await interleave(tunings, TRIAL_ROUNDS, ({ client }) =>
        // A tuning that gets stuck only loses its trial.
        time(servers, client, seconds * TRIAL_SHARE).catch((error: unknown) => {
          if (error instanceof Stuck) return { operations: 0, wallMicros: 1, clientMicros: 0, serverMicros: 0 };
          throw error;
        }),
      );
      const rates = trials.map((samples) =>
        samples.some(({ operations }) => operations === 0) ? 0 : timedFigure(name, samples, '/s').highest,
      );
      progress(
        `  ${name}: ${tunings.map((tuning, index) => `${tuning.name} ${formatValue(rates[index], '/s')}`).join('; ')}`,
      );
      best = tunings[rates.indexOf(Math.max(...rates))];
    }
    await time(servers, best.client, seconds);
    finalists.push({ name: best.name ? `${name} (${best.name})` : name, servers, client: best.client });
  }
  const samples = await interleave(finalists, rounds, ({ servers, client }) => time(servers, client, seconds));
  return finalists.map(({ name }, index) => timedFigure(name, samples[index], unit));
}
