import { BUSY_CUSTOMERS, type Changed, ORDERS_EACH, WatchedShop } from '../firngrid/watched-shop.ts';
import { profile } from '../firngrid/profiles.ts';
import { entrant, runContest } from '../measure/contest.ts';
import { type Figure, figure, formatNumber, type Result, timesTheCost } from '../measure/figure.ts';
import { driveFor, IN_FLIGHT, interleave, median } from '../measure/timing.ts';
import type { Options } from '../options.ts';
import { DRIVERS, ValkeyChannel } from '../peers/valkey-channel.ts';
import { ValkeyServer } from '../peers/valkey-server.ts';
import { row, type Row } from './row.ts';
import { type Closable, using } from './stores.ts';

const FEW_ORDERS = 100_000;
const MANY_ORDERS = 1_000_000;
const MANY_SUBSCRIPTIONS = 10_000;
/** How much dearer a change may be, and its cost still count as flat. */
const FLAT = 1.5;
const WARM_UP_ROUNDS = 3;

/** Sends one message, and resolves to the time at which it was heard. */
type Sender = () => Promise<number>;

async function medianMicros(send: Sender, seconds: number): Promise<number> {
  const times: number[] = [];
  const call = async (): Promise<void> => {
    const start = performance.now();
    times.push(((await send()) - start) * 1000);
  };
  await driveFor(call, 1, seconds);
  return median(times);
}

async function latencies(senders: Readonly<Record<string, Sender>>, { rounds, seconds }: Options): Promise<Figure[]> {
  const samples = await interleave(Object.values(senders), WARM_UP_ROUNDS + rounds, (send) =>
    medianMicros(send, seconds),
  );
  return Object.keys(senders).map((name, at) => figure(name, samples[at].slice(WARM_UP_ROUNDS), 'µs'));
}

async function usingAll<Store extends Closable, T>(
  [open, ...others]: readonly (() => Promise<Store>)[],
  work: (stores: Store[]) => Promise<T>,
): Promise<T> {
  if (open === undefined) return work([]);
  return using(open(), (store) => usingAll(others, (rest) => work([store, ...rest])));
}

function sized(count: number, { scale }: Options, least: number): number {
  return Math.max(least, Math.round(count * scale));
}

function latencyRow(nodes: number, operation: string, target?: number): Row {
  return row([], (_, { name, options }) =>
    using(WatchedShop.open(nodes, sized(FEW_ORDERS, options, BUSY_CUSTOMERS * ORDERS_EACH), BUSY_CUSTOMERS), (shop) =>
      using(ValkeyServer.start(), (valkey) =>
        usingAll(
          DRIVERS.map((driver) => () => ValkeyChannel.open(valkey, driver)),
          async (channels) => {
            const send: Sender = () => shop.change('order');
            const peers = channels.map((channel) => [
              `Valkey PUBLISH (${channel.name})`,
              () => channel.publish(shop.sample),
            ]);
            const [ours, ...theirs] = await latencies({ firngrid: send, ...Object.fromEntries(peers) }, options);
            await shop.check();
            if (options.profile) await profile(options.profile, name, shop.cluster.nodes, () => driveFor(send, 1, 3));
            const best = theirs.reduce((left, right) => (right.value < left.value ? right : left));
            return [timesTheCost(operation, ours, best, target)];
          },
        ),
      ),
    ),
  );
}

export const liveLatency: Row = latencyRow(1, 'write to live callback, joined, p50', 2);
export const liveLatencyOnThreeNodes: Row = latencyRow(3, 'the same on three nodes with one backup');

export const liveCost: Row = row([], (_, { options }) => {
  const subscriptions = sized(MANY_SUBSCRIPTIONS, options, BUSY_CUSTOMERS);
  const [few, many] = [FEW_ORDERS, MANY_ORDERS].map((count) => sized(count, options, subscriptions * ORDERS_EACH));
  const sizes = [
    [few, BUSY_CUSTOMERS],
    [few, subscriptions],
    [many, subscriptions],
  ] as const;
  const names = sizes.map(([orders, count]) => `${formatNumber(count)} subscriptions, ${formatNumber(orders)} rows`);
  const measure = async (shops: readonly WatchedShop[], changed: Changed, operation: string): Promise<Result[]> => {
    const entrants = shops.map((shop, at) => entrant(names[at], shop.cluster.nodes, shop));
    const call = (shop: WatchedShop): Promise<number> => shop.change(changed);
    const [base, watched, large] = await runContest(
      { entrants, inFlight: IN_FLIGHT, unit: 'µs', check: (shop) => shop.check(), call },
      options,
    );
    for (const shop of shops) await shop.check();
    return [
      timesTheCost(`${operation}: ${formatNumber(subscriptions)} subscriptions`, watched, base, FLAT),
      timesTheCost(`${operation}: ${formatNumber(many)} rows`, large, watched, FLAT),
    ];
  };
  return usingAll(
    sizes.map(
      ([orders, count]) =>
        () =>
          WatchedShop.open(1, orders, count),
    ),
    async (shops) => [
      ...(await measure(shops, 'order', 'a live change to a fact')),
      ...(await measure(shops, 'customer', `a live change to a dimension row that ${ORDERS_EACH} facts reach`)),
    ],
  );
});
