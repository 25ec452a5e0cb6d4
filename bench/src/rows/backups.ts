import { Cluster } from '../firngrid/cluster.ts';
import { profile } from '../firngrid/profiles.ts';
import { atMost, figure, type Result, timedFigure, timesBetter } from '../measure/figure.ts';
import { driveDuring, IN_FLIGHT, type Sample, sample } from '../measure/timing.ts';
import { scratchDirectory } from '../processes/child.ts';
import { range } from '../workload/workload.ts';
import { checkJoined } from './reads.ts';
import { row, type Row, slowRounds } from './row.ts';
import { using } from './stores.ts';
import { checkCounts, wholeDataset } from './writes.ts';

const STALL_TARGET_MS = 25;

/** One node in memory. The bucket is a folder, unless `FIRNGRID_BUCKET` and its variables name another. */
export const backups: Row = row([], async (_, { options, workload }) => {
  const flags = ['--bucket', process.env.FIRNGRID_BUCKET ?? scratchDirectory(), '--backup-name', `bench-${Date.now()}`];
  const start = (): Promise<Cluster> => Cluster.start(1, 0, 'memory', flags);
  const rounds = range(slowRounds(options));
  const timed = async (name: string, { nodes }: Cluster, work: () => Promise<unknown>): Promise<Sample> => {
    let measured!: Sample;
    const measure = async (): Promise<void> => {
      measured = await sample(nodes, () => work().then(() => workload.rowCount));
    };
    await (options.profile ? profile(options.profile, name, nodes, measure) : measure());
    return measured;
  };

  const full: Sample[] = [];
  const unchanged: Sample[] = [];
  const restores: Sample[] = [];
  let version = 0;
  const [loading, stallMs] = await using(start(), async (cluster) => {
    const { client, nodes } = cluster;
    const data = wholeDataset(workload);
    const loaded = await timed('load', cluster, () => client.load(data));
    for (const _round of rounds) {
      full.push(await timed('backup', cluster, () => client.grid.backups.take({ full: true })));
      unchanged.push(
        await timed('backup-unchanged', cluster, async () => ({ version } = await client.grid.backups.take())),
      );
    }
    const nextOrder = workload.newOrders();
    await driveDuring(
      () => client.insert(nextOrder()),
      IN_FLIGHT,
      async () => {
        await nodes[0].watchStalls();
        await client.grid.backups.take({ full: true });
      },
    );
    return [loaded, nodes[0].stalls.loopMs] as const;
  });
  for (const _round of rounds) {
    await using(start(), async (cluster) => {
      const { client } = cluster;
      restores.push(await timed('restore', cluster, () => client.grid.backups.restore({ version })));
      await checkCounts((table) => client.tables[table].count(), workload);
      await checkJoined(client, workload);
    });
  }

  const bulk = timedFigure("the client's bulk load", [loading], '/s');
  const rate = (operation: string, samples: readonly Sample[]): Result =>
    timesBetter(operation, timedFigure('firngrid', samples, '/s'), bulk);
  return [
    rate('full backup, rows', full),
    rate('backup with nothing changed, rows', unchanged),
    rate('restore, rows loaded and linked', restores),
    atMost('longest stall during a backup under inserts', figure('firngrid', [stallMs], 'ms'), STALL_TARGET_MS),
  ];
});
