import { routinesOf } from '../../../src/node/code/routines.ts';
import { checkAppliedOnce, checkCensus, checkRates, type Repricing, type Ticket } from '../../checkers/procedures.ts';
import type { Deed } from '../../workload/calls.ts';
import { Violation } from '../../world/violation.ts';
import type { Feature, Stage } from '../feature.ts';
import { featureOf } from '../transactions/activity.ts';
import { GAVE_UP, type Job, loading, type Play, type Race } from '../transactions/play.ts';
import * as module from './module.ts';

const START = 100;
const ROUTINES = routinesOf([{ exports: module }]);

export const CODE: Feature = featureOf('code', 0.12, (stage) => new BoxOffice(stage));

/** Procedures sell tickets, while transactions move coins and change rates, and jobs count it all. */
class BoxOffice implements Play {
  readonly tables: Play['tables'] = module.TABLES;
  private readonly stage: Stage;
  private readonly patrons: readonly number[];
  private readonly tariffs: readonly number[];
  private readonly purchases: Map<number, Deed[]> = new Map();
  /** By tariff, the highest rate that has been acknowledged. */
  private readonly rates: number[];

  constructor(stage: Stage) {
    stage.cluster.routines = ROUTINES;
    this.stage = stage;
    this.patrons = [...Array(stage.dice.int(3, 8)).keys()];
    this.tariffs = [...Array(stage.dice.int(1, 3)).keys()];
    this.rates = this.tariffs.map(() => 0);
  }

  load(): Job {
    const patrons = this.patrons.map((id) => ({ id, visits: 0 }));
    const tariffs = this.tariffs.map((id) => ({ id, rate: 0 }));
    const jars = this.patrons.map((patronId) => ({ patronId, coins: START, sold: 0 }));
    return loading(async ({ tables, options }) => {
      await Promise.all([tables.patron.insertMany(patrons, options), tables.tariff.insertMany(tariffs, options)]);
      await tables.jar.insertMany(jars, options);
    });
  }

  drawRace(): Race {
    const { dice } = this.stage;
    const [hot, ...others] = dice.shuffled(this.patrons);
    const tariff = dice.pick(this.tariffs);
    let repeated: Job | undefined;
    const rivals = [
      () => this.buy(hot, tariff, false),
      () => this.buy(hot, tariff, false),
      () => this.buy(dice.pick(others), tariff, false),
      () => (repeated ??= this.buy(hot, tariff, true)),
      () => this.raise(tariff),
    ];
    return {
      transaction: () => (dice.chance(0.65) ? this.reprice(hot, tariff) : this.pour(dice.shuffled([hot, others[0]]))),
      rival: () => dice.pick(rivals)(),
      // One follows a write at once, which is when a purchase is most likely to meet a stale copy.
      witness: () => (dice.chance(0.5) ? this.count(true) : this.buy(hot, tariff, false)),
    };
  }

  audit(): Job[] {
    const inspect: Job = {
      text: 'read the tickets',
      writes: false,
      run: async ({ tables, options }) => {
        const tickets = (await tables.ticket.find(options)) as Ticket[];
        checkAppliedOnce(this.purchases, tickets);
        checkRates((await tables.repricing.find(options)) as Repricing[], tickets);
      },
    };
    return [inspect, this.count(false)];
  }

  private buy(patron: number, tariffId: number, isKeyed: boolean): Job {
    const { dice } = this.stage;
    const call = this.purchases.size;
    const purchase = { call, tariffId, isVisit: dice.chance(0.3), joins: dice.chance(0.4), givesUp: dice.chance(0.1) };
    const deeds: Deed[] = [];
    this.purchases.set(call, deeds);
    const text = `patron ${patron} buys ${JSON.stringify(purchase)}${isKeyed ? ' under a key' : ''}`;
    return {
      text,
      writes: true,
      earns: purchase.givesUp ? [GAVE_UP] : [],
      run: async ({ grid, options }) => {
        const least = isKeyed ? 0 : this.rates[tariffId];
        const terms = isKeyed ? { ...options, idempotencyKey: `purchase ${call}` } : options;
        const ticket = await grid.module<typeof module>().procedures.buy(patron, purchase, terms);
        if (ticket.rate >= least) return ticket;
        throw new Violation('linearizable', `${text} at the rate ${ticket.rate}, after ${least} was acknowledged`);
      },
      ended: (deed) => deeds.push(deed),
    };
  }

  private raise(id: number): Job {
    return {
      text: `raise tariff ${id}`,
      writes: true,
      run: async ({ tables, options }) => {
        const { rate } = await tables.tariff.update(id, { rate: { increment: 1 } }, options);
        this.rates[id] = Math.max(this.rates[id], rate);
      },
    };
  }

  /** It reads what a purchase writes, and writes what a purchase reads. */
  private reprice(patronId: number, tariffId: number): Job {
    return {
      text: `reprice tariff ${tariffId}, looking at patron ${patronId}`,
      writes: true,
      run: async (caller) => {
        const acknowledged = await caller.transact(async ({ jar, tariff, repricing }) => {
          const { sold } = (await jar.get(patronId))!;
          const { rate } = await tariff.update(tariffId, { rate: { increment: 1 } });
          await repricing.insert({ tariffId, rate, patronId, sold });
          return rate as number;
        });
        this.rates[tariffId] = Math.max(this.rates[tariffId], acknowledged);
      },
    };
  }

  private pour([from, to]: number[]): Job {
    return {
      text: `pour a coin from jar ${from} into ${to}`,
      writes: true,
      run: (caller) =>
        caller.transact(async ({ jar }) => {
          await Promise.all([
            jar.update(from, { coins: { decrement: 1 } }),
            jar.update(to, { coins: { increment: 1 } }),
          ]);
        }),
    };
  }

  private count(mayUseAnalytics: boolean): Job {
    const { length } = this.patrons;
    const { world, cluster, dice } = this.stage;
    // There are some only in seeds with that feature. They may leave at any time, or lack the first rows.
    const reads = mayUseAnalytics && cluster.map.analytics?.length && dice.chance(0.7) ? 'analytics' : 'serving';
    return {
      text: `run the census job on ${reads} nodes`,
      earns: reads === 'analytics' ? ['UNAVAILABLE', 'CONFLICT'] : [],
      writes: false,
      isStepwise: true,
      run: async ({ grid, options }) => {
        if (reads === 'analytics') await grid.analytics.catchUp(options);
        const onProgress = ({ attempt }: { attempt: number }): void => {
          if (attempt > 1) world.reach('a job starts again');
        };
        const found = await grid.module<typeof module>().jobs.census(undefined, { ...options, onProgress, reads });
        if (reads === 'analytics') world.reach('a job runs on analytics nodes');
        checkCensus(found, length, length * START);
      },
    };
  }
}
