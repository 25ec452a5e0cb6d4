import type { Grid } from '../../src/client/api.ts';
import type { Schema } from '../../src/schema/index.ts';
import { SimCluster } from '../world/cluster.ts';
import { World } from '../world/world.ts';
import type { Settings } from './settings.ts';

let isRunning = false;

/** Forms a cluster in a new world, connects a client, and advances time until `script` ends or its time is up. */
export async function launch<S extends Schema, Result>(
  schema: S,
  settings: Settings,
  script: (cluster: SimCluster, grid: Grid<S>) => Promise<Result>,
): Promise<Result> {
  if (isRunning) throw new Error('one simulation runs at a time: await the last before starting the next');
  const { seed, nodes, zones, backups, partitions, latencyMs, bandwidthMbps, limitMs } = settings;
  const world = new World(seed);
  world.network.latency = { ...world.network.latency, typicalMs: latencyMs };
  world.network.bytesPerMs = (bandwidthMbps * 1000) / 8;
  world.coordinator.latencyMs = latencyMs;
  // The nodes' timers never run out, so only a limit can tell that the script is stuck.
  world.scheduler.at(limitMs, () => {
    const causes = 'it awaits something that never happens, or a real timer, file or socket, or needs a higher limit';
    throw new Error(`the simulation with seed ${seed} had not ended after ${limitMs} simulated ms: ${causes}`);
  });
  const cluster = new SimCluster(world, { machines: nodes, zones, backups, partitions });
  let result!: Result;
  isRunning = true;
  try {
    await world.run(async () => {
      cluster.form(schema);
      await world.until(() => cluster.nodes.every(({ phase }) => phase === 'serving'), Infinity, latencyMs);
      result = await script(cluster, (await cluster.connect(schema)).grid as unknown as Grid<S>);
    });
  } finally {
    isRunning = false;
  }
  return result;
}
