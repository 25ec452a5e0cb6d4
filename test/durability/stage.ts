import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import { type ClusterShape, SimCluster, type SimNode } from '../../sim/world/cluster.ts';
import { World } from '../../sim/world/world.ts';
import { range, schema } from '../scenarios/stage.ts';

export const LOG_FILE_BYTES = 16_384;
export const ORDERS = 300;

/** Runs the script against a healthy simulated cluster on disks, which holds `ORDERS` orders of ten products. */
export function diskScenario(
  title: string,
  { nodes, ...shape }: Partial<ClusterShape> & { nodes: number },
  script: (stage: Awaited<ReturnType<typeof stageOn>>) => Promise<void>,
) {
  it(title, async () => {
    const world = new World(1);
    const cluster = new SimCluster(world, { partitions: 8, backups: 1, zones: 0, machines: nodes + 1, ...shape });
    cluster.fitDisks({ logFileBytes: LOG_FILE_BYTES, latencyMs: 1 });
    await world.run(async () => {
      for (const _ of range(nodes)) cluster.start();
      await script(await stageOn(cluster));
    });
  });
}

async function stageOn(cluster: SimCluster) {
  const { world } = cluster;
  const serving = async () => {
    expect(await world.until(() => cluster.nodes.every(({ phase }) => phase === 'serving'), 20_000)).to.equal(true);
  };
  await serving();
  const { grid } = await cluster.connect(schema);
  const { order, product } = grid.tables;
  await product.insertMany(range(10).map((id) => ({ id })));
  await order.insertMany(range(ORDERS).map((id) => ({ id, productId: id % 10 })));
  await recover(cluster);
  return {
    cluster,
    world,
    grid,
    order,
    serving,
    /** Starts the machines, and waits until all is as it should be. */
    restart: async (...ended: Pick<SimNode, 'machine'>[]) => {
      for (const { machine } of ended) cluster.start(machine);
      await serving();
      await recover(cluster);
    },
    /** Why the machine's node will not start. */
    refusalOf: async (machine: string) => {
      const { node } = cluster.start(machine);
      await node.stopped;
      return node.failure?.message;
    },
    expectOrders: async (count = ORDERS) => {
      const rows = await order.find({ with: { product: true }, orderBy: { id: 'asc' } });
      expect(rows.map((row) => [row.id, row.product.id])).to.eql(range(count).map((id) => [id, id % 10]));
    },
    addOrder: (id: number, timeoutMs?: number) => order.insert({ id, productId: id % 10 }, { timeoutMs }),
  };
}
