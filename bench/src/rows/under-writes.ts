import { Cluster } from '../firngrid/cluster.ts';
import { profile } from '../firngrid/profiles.ts';
import type { ShopTables } from '../firngrid/shop-client.ts';
import { formatNumber, type Result, timedFigure, timesTheCost, type TimeUnit } from '../measure/figure.ts';
import { driveDuring, driveFor, IN_FLIGHT, interleave, sample, type Sample } from '../measure/timing.ts';
import { STAR_QUERIES } from '../workload/star.ts';
import type { Workload } from '../workload/workload.ts';
import { row, type Row } from './row.ts';
import { using } from './stores.ts';

const NODES = 2;

interface Reader {
  readonly name: string;
  readonly inFlight: number;
  readonly unit: TimeUnit;
  readonly read: () => Promise<unknown>;
}

/** One write follows another for as long as the reads go on. `count` is how many there have been. */
interface Writer {
  readonly name: string;
  readonly write?: (count: number) => Promise<unknown>;
}

function writers({ order, product, region }: ShopTables, workload: Workload, hottest: number): Writer[] {
  const nextId = workload.orderIds();
  return [
    { name: 'quiet' },
    { name: 'orders are updated', write: (count) => order.update(nextId(), { status: `step ${count % 4}` }) },
    { name: "the best seller's price changes", write: (count) => product.update(hottest, { price: `${count}.00` }) },
    {
      name: "the best seller's category changes",
      write: (count) => product.update(hottest, { categoryId: 1 + (count % 20) }),
    },
    { name: "a region's name changes", write: (count) => region.update(1, { name: `Region ${count}` }) },
  ];
}

/** What showing one moment costs a read while its rows change, against the same read on quiet data. */
export const underWrites: Row = row([], (_, { options, workload }) =>
  using(Cluster.start(NODES, 0), async ({ client, nodes }) => {
    await client.load(workload.dataset());
    const [{ productId }] = await client.tables.line.aggregate({
      groupBy: ['productId'],
      select: { lines: { count: true } },
      orderBy: { lines: 'desc' },
      limit: 1,
    });
    const nextCustomer = workload.customerIds();
    const readers: Reader[] = [
      { name: 'star aggregate', inFlight: 1, unit: 'ms', read: () => client.star(STAR_QUERIES[0]) },
      { name: 'latest 20 orders', inFlight: IN_FLIGHT, unit: '/s', read: () => client.latest(nextCustomer()) },
    ];
    const all = writers(client.tables, workload, productId);
    const results: Result[] = [];
    for (const { name, inFlight, unit, read } of readers) {
      const counts = all.map(() => 0);
      const time = (writer: Writer): Promise<Sample> => {
        const { write } = writer;
        const reading = (): Promise<Sample> => sample(nodes, () => driveFor(read, inFlight, options.seconds));
        return write ? driveDuring(() => write(++counts[all.indexOf(writer)]), 1, reading) : reading();
      };
      await interleave(all, 1, time);
      counts.fill(0);
      const samples = await interleave(all, options.rounds, time);
      const quiet = timedFigure('firngrid, quiet', samples[0], unit);
      for (const [at, writer] of [...all.entries()].slice(1)) {
        const perSecond = (1e6 * counts[at]) / samples[at].reduce((sum, { wallMicros }) => sum + wallMicros, 0);
        const operation = `${name} while ${writer.name} ${formatNumber(perSecond)} times a second`;
        results.push(timesTheCost(operation, timedFigure('firngrid', samples[at], unit), quiet));
        if (options.profile) await profile(options.profile, `${name} ${at}`, nodes, () => time(writer));
      }
    }
    return results;
  }),
);
