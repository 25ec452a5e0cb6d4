import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster } from '../firngrid/cluster.ts';
import { profile } from '../firngrid/profiles.ts';
import type { ShopClient } from '../firngrid/shop-client.ts';
import { atMost, type Figure, figure, formatNumber, type Result } from '../measure/figure.ts';
import { driveDuring, IN_FLIGHT } from '../measure/timing.ts';
import { progress } from '../options.ts';
import { cycle } from '../workload/random.ts';
import { STAR_QUERIES } from '../workload/star.ts';
import { Workload } from '../workload/workload.ts';
import { checkJoined } from './reads.ts';
import { row, type Row } from './row.ts';
import { using } from './stores.ts';

const TARGET_MS = 25;
/** The scale at which the workload has just over 10 million rows. */
const FULL_SCALE = 7.1;
/** The steady phase lasts this many times a row's timed rounds: 10 seconds by default. */
const STEADY_FACTOR = 4;
const AGGREGATE_PAUSE_MS = 1000;

/** Runs `work` under keyed reads, lists and inserts, with a star aggregate every second or so. */
function underLoad(client: ShopClient, workload: Workload): (work: () => Promise<void>) => Promise<void> {
  const [nextOrderId, nextCustomerId, nextOrder] = [workload.orderIds(), workload.customerIds(), workload.newOrders()];
  const nextCall = cycle([
    ...Array.from({ length: 18 }, () => () => client.joined(nextOrderId())),
    () => client.latest(nextCustomerId()),
    () => client.insert(nextOrder()),
  ]);
  const nextQuery = cycle(STAR_QUERIES);
  const aggregate = (): Promise<void> => client.star(nextQuery()).then(() => sleep(AGGREGATE_PAUSE_MS));
  return (work) => driveDuring(aggregate, 1, () => driveDuring(() => nextCall()(), IN_FLIGHT, work));
}

export const stall: Row = row([], (_, { options }) =>
  using(Cluster.start(1, 1), async (cluster) => {
    const workload = new Workload(FULL_SCALE * Math.min(options.scale, 1), options.seed);
    const loaded = underLoad(cluster.client, workload);
    const results: Result[] = [];

    const watch = async (phase: string, work: () => Promise<void>): Promise<void> => {
      const nodes = [...cluster.nodes];
      const watched = async (): Promise<void> => {
        await Promise.all(nodes.map((node) => node.watchStalls()));
        await work();
        const stalls = [...new Set([...nodes, ...cluster.nodes])].map((node) => node.stalls);
        const each = stalls.map(({ loopMs, ownMs, gcMs }) => [loopMs, ownMs, gcMs].map(formatNumber).join(' / '));
        progress(`  ${phase}: longest stall / without waits for a core / collection, ms: ${each.join('; ')}`);
        const longest = (kind: 'loopMs' | 'ownMs'): Figure =>
          figure('firngrid', [Math.max(...stalls.map((seen) => seen[kind]))], 'ms');
        const operation = `longest stall at ${formatNumber(workload.rowCount)} rows, ${phase}`;
        results.push(atMost(operation, longest('loopMs'), TARGET_MS), {
          operation: `${operation}, less its waits for a core`,
          firngrid: longest('ownMs'),
        });
      };
      await (options.profile ? profile(options.profile, `stall ${phase}`, nodes, watched) : watched());
    };
    const grow = (): Promise<void> => loaded(() => cluster.addNode((node) => node.watchStalls()));
    const drain = async (): Promise<void> => {
      await cluster.removeNode(cluster.nodes[0], 'SIGTERM');
      await cluster.balanced();
    };

    await watch('while loading them', () => cluster.client.load(workload.dataset()));
    await watch('under load', () => loaded(() => sleep(STEADY_FACTOR * options.rounds * options.seconds * 1000)));
    await watch('as a second node joins', grow);
    await watch('as a third node joins', grow);
    await watch('as the first node drains', () => loaded(drain));
    await checkJoined(cluster.client, workload);
    return results;
  }),
);
