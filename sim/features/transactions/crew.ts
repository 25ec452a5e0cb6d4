import type { UntypedRow } from '../../../src/client/api.ts';
import { connectThrough } from '../../../src/client/connect.ts';
import { openRunner } from '../../../src/sql/runner.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { attemptIn } from '../../workload/attempt.ts';
import { type Deed, describeDeed, type Outcome } from '../../workload/calls.ts';
import type { SimClient, SimCluster } from '../../world/cluster.ts';
import { CLIENT_PREFIX } from '../../world/describe-frame.ts';
import type { Dice } from '../../world/dice.ts';
import { Violation } from '../../world/violation.ts';
import type { World } from '../../world/world.ts';
import type { Caller, Job } from './play.ts';

const DIED: Outcome = { code: 'OUTCOME_UNKNOWN', message: 'the client died' };

/** Runs jobs through the cluster's clients, and through others that it may kill. */
export class Crew {
  /** Calls that are open or about to start. */
  open: number = 0;
  calls: number = 0;
  private readonly cluster: SimCluster;
  private readonly world: World;
  private readonly dice: Dice;
  /** What ends each open call of a client that may be killed. */
  private readonly mortals: Map<SimClient, Set<(outcome: Outcome) => void>> = new Map();

  constructor(cluster: SimCluster, dice: Dice) {
    this.cluster = cluster;
    this.world = cluster.world;
    this.dice = dice;
  }

  get mortal(): SimClient | undefined {
    return this.mortals.keys().next().value;
  }

  async hireMortal(): Promise<SimClient> {
    const { world, cluster } = this;
    const { process, host } = world.spawn(`${CLIENT_PREFIX}${world.processes.length}`);
    const client = {
      process,
      grid: await connectThrough(host, cluster.urls, { timeoutMs: RECOVERY_MS, loadSql: openRunner }),
    };
    this.mortals.set(client, new Set());
    return client;
  }

  kill(client: SimClient): void {
    const calls = this.mortals.get(client);
    if (calls === undefined) return;
    const silently = this.dice.chance(0.3);
    this.world.trace.note(`${client.process.machine} ${silently ? 'loses power' : 'dies'}`);
    this.world.kill(client.process, silently);
    this.mortals.delete(client);
    for (const end of calls) end(DIED);
  }

  /** With a timeout of `RECOVERY_MS`, the cluster is taken to be healthy, and the job must get a definite answer. */
  async run(job: Job, timeoutMs: number, client: SimClient = this.dice.pick(this.cluster.clients)): Promise<Deed> {
    const { world } = this;
    const { process } = client;
    this.open++;
    this.calls++;
    // A call that starts in the very instant in which another ends would count as concurrent with it.
    await world.sleep(0.01);
    const start = world.now;
    world.trace.print?.(`${process.machine} calls ${job.text}`);
    const outcome = await new Promise<Outcome>((resolve) => {
      if (process.state === 'ended') return resolve(DIED);
      this.mortals.get(client)?.add(resolve);
      const call = (): Promise<unknown> => job.run(this.callerOf(client, timeoutMs));
      void attemptIn(world, process, job.isStepwise ? Infinity : timeoutMs, () => job.text, call).then(resolve);
    });
    const deed: Deed = { client: process.machine, text: job.text, start, end: world.now, outcome };
    world.trace.print?.(`a call ends: ${describeDeed(deed)}`);
    world.trace.mixNumber(outcome.code.length);
    if (outcome !== DIED) judge(job, deed, timeoutMs === RECOVERY_MS);
    job.ended?.(deed);
    this.open--;
    return deed;
  }

  private callerOf({ process, grid }: SimClient, timeoutMs: number): Caller {
    const { world, dice } = this;
    const options = { timeoutMs };
    const dally = async (): Promise<void> => {
      if (!dice.chance(0.3)) return;
      const restMs = Math.min(world.network.latency.typicalMs * dice.spread(1, 30), 50);
      await new Promise<void>((resolve) => process.after(restMs, resolve));
    };
    return {
      grid,
      tables: grid.tables,
      sql: grid.sql,
      options,
      dally,
      async transact(callback, idempotencyKey) {
        let runs = 0;
        return grid.transaction(
          async ({ tables, sql }) => {
            if (++runs === 2) world.reach('a callback runs again');
            // A transaction may drop what its callback threw, and run it again.
            return callback(tables, sql).catch((error: unknown) => {
              if (error instanceof Violation) world.scheduler.fail(error);
              throw error;
            });
          },
          idempotencyKey === undefined ? options : { ...options, idempotencyKey },
        );
      },
      async collect(rows) {
        const all: UntypedRow[] = [];
        for await (const row of rows) if (all.push(row) === 1) await dally();
        return all;
      },
    };
  }
}

function judge({ writes, earns = [] }: Job, deed: Deed, isHealthy: boolean): void {
  const { code } = deed.outcome;
  if (code === 'OK' || earns.includes(code)) return;
  if (code !== 'UNAVAILABLE' && code !== 'CONFLICT' && !(writes && code === 'OUTCOME_UNKNOWN')) {
    throw new Violation('exception', `a valid call failed\n  ${describeDeed(deed)}`);
  }
  if (isHealthy) throw new Violation('recovery', `with no fault, a call got no answer\n  ${describeDeed(deed)}`);
}
