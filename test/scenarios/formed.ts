import { recover } from '../../sim/audit.ts';
import { SimCluster } from '../../sim/world/cluster.ts';
import { World } from '../../sim/world/world.ts';
import type { Schema } from '../../src/schema/index.ts';

interface Shape {
  nodes: number;
  partitions?: number;
  seed?: number;
}

/** Runs the script on a cluster that starts out whole, which is quicker than having its nodes join. */
export function onFormedCluster(
  schema: Schema,
  { nodes, partitions = 8, seed = 1 }: Shape,
  script: (stage: Awaited<ReturnType<typeof form>>) => Promise<void>,
) {
  const world = new World(seed);
  const cluster = new SimCluster(world, { partitions, backups: 1, zones: 0, machines: nodes });
  return world.run(async () => script(await form(cluster, schema)));
}

async function form(cluster: SimCluster, schema: Schema) {
  const { world } = cluster;
  cluster.form(schema);
  await world.sleep(500);
  const { grid, process } = await cluster.connect(schema);
  await recover(cluster);
  /** The machines whose nodes have been dropped since then. */
  const dropped = new Set<string | undefined>();
  cluster.mapWatchers.add(({ members }) => {
    for (const { id, state } of members) if (state === 'dropped') dropped.add(cluster.nodeById(id)?.machine);
  });
  return { world, cluster, grid, tables: grid.tables, client: process.machine, dropped };
}
