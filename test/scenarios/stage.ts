import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import { type ClusterShape, SimCluster } from '../../sim/world/cluster.ts';
import { World } from '../../sim/world/world.ts';
import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';

const SEEDS = [1, 2, 3];

export const schema = defineSchema({
  product: dimension({ columns: { id: t.int(), version: t.int().default(1) }, key: ['id'] }),
  order: fact({
    columns: { id: t.int(), productId: t.int().nullable(), n: t.int().default(0), expiresAt: t.timestamp().nullable() },
    key: ['id'],
    references: { product: { to: 'product', by: ['productId'], inverse: 'orders' } },
    indexes: [['n']],
    ttl: { column: 'expiresAt' },
  }),
});

export const range = (count: number) => Array.from({ length: count }, (_, at) => at);

/** `OK`, or the code that the call fails with. */
export const codeOf = (call: Promise<unknown>) =>
  call.then(
    () => 'OK',
    (error) => error.code ?? Promise.reject(error),
  );

type Shape = Partial<ClusterShape> & { nodes: number };

/** Runs the script, on a few seeds, against a cluster whose nodes have joined and which has no schema yet. */
export function bareScenario(
  title: string,
  { nodes, ...shape }: Shape,
  script: (cluster: SimCluster) => Promise<void>,
) {
  it(title, async () => {
    for (const seed of SEEDS) {
      const world = new World(seed);
      const cluster = new SimCluster(world, { partitions: 16, backups: 1, zones: 0, machines: nodes + 2, ...shape });
      await world.run(async () => {
        for (const _ of range(nodes)) cluster.start();
        expect(await world.until(() => cluster.nodes.every(({ phase }) => phase === 'serving'), 10_000)).to.equal(true);
        await script(cluster);
      });
    }
  });
}

/** The same, on a healthy cluster with the schema and a client. */
export function scenario(
  title: string,
  shape: Shape,
  script: (stage: Awaited<ReturnType<typeof stageOn>>) => Promise<void>,
) {
  bareScenario(title, shape, async (cluster) => script(await stageOn(cluster)));
}

async function stageOn(cluster: SimCluster) {
  const { grid, process } = await cluster.connect(schema);
  await recover(cluster);
  const locate = async (table: string, id: number) => {
    const { partition, leader, backups } = await grid.locate(table, id);
    return {
      partition,
      leader: cluster.nodeById(leader)!,
      backups: backups.map((backup) => cluster.nodeById(backup)!),
    };
  };
  return {
    cluster,
    world: cluster.world,
    grid,
    client: process.machine,
    order: grid.tables.order,
    product: grid.tables.product,
    locate,
    /** The lowest order id whose place passes the test. */
    orderWhere: async (passes: (place: Awaited<ReturnType<typeof locate>>) => boolean) => {
      for (const id of range(1000)) if (passes(await locate('order', id))) return id;
      throw new Error('no partition is placed as the scenario needs');
    },
  };
}
