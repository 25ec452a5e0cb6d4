import { expect } from 'chai';
import { SimCluster, type ClusterShape, type SimClient } from '../../sim/world/cluster.ts';
import { World } from '../../sim/world/world.ts';
import { defineSchema, dimension, fact, type Grid, type Schema, t } from '../../src/index.ts';

export const schema = defineSchema({
  region: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  nation: dimension({
    columns: { id: t.int(), name: t.text(), regionId: t.int() },
    key: ['id'],
    references: { region: { to: 'region', by: ['regionId'], inverse: 'nations' } },
  }),
  customer: dimension({
    columns: { id: t.int(), name: t.text(), email: t.text().nullable(), nationId: t.int() },
    key: ['id'],
    unique: { email: ['email'] },
    history: { keep: '1d' },
    references: { nation: { to: 'nation', by: ['nationId'], inverse: 'customers' } },
  }),
  order: fact({
    columns: {
      id: t.int(),
      customerId: t.int(),
      total: t.int(),
      weight: t.float().default(0),
      note: t.text().default(''),
    },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders' } },
  }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), qty: t.int() },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
    references: { order: { to: 'order', by: ['orderId'], inverse: 'lines', onDelete: 'cascade' } },
  }),
  ticket: fact({ columns: { id: t.int(), queue: t.int() }, key: ['id'], partitionBy: ['queue'] }),
});

export type Shop = Grid<typeof schema>;

export const range = (count: number) => Array.from({ length: count }, (_, at) => at);

/** Customer i is in nation i % 4 and region i % 2; order i is customer i % 8's, and its total is i. */
export async function fill({ tables }: Shop, orders = 16) {
  await tables.region.insertMany(range(2).map((id) => ({ id, name: `region ${id}` })));
  await tables.nation.insertMany(range(4).map((id) => ({ id, name: `nation ${id}`, regionId: id % 2 })));
  await tables.customer.insertMany(range(8).map((id) => ({ id, name: `customer ${id}`, nationId: id % 4 })));
  await tables.order.insertMany(range(orders).map((id) => ({ id, customerId: id % 8, total: id })));
}

export interface Scene<G = Shop> {
  readonly world: World;
  readonly cluster: SimCluster;
  readonly grid: G;
  readonly client: SimClient;
  /** Long enough for streams, and too short for a result to be read afresh. */
  readonly settle: () => Promise<void>;
  readonly healthy: () => Promise<void>;
}

/** Real nodes and a real client, in virtual time. */
export function simulate<G = Shop>(
  { nodes, using = schema, ...shape }: Partial<ClusterShape> & { nodes: number; using?: Schema },
  script: (scene: Scene<G>) => Promise<void>,
) {
  const world = new World(1);
  return world.run(async () => {
    const cluster = new SimCluster(world, { partitions: 8, backups: 1, machines: nodes, zones: 0, ...shape });
    cluster.form(using);
    await world.until(() => cluster.nodes.every(({ phase }) => phase === 'serving'), 30_000);
    const client = await cluster.connect(using);
    const healthy = async () => {
      expect(await world.until(async () => (await client.grid.status()).healthy, 30_000), 'healthy').to.equal(true);
    };
    await healthy();
    await script({ world, cluster, client, grid: client.grid as G, healthy, settle: () => world.sleep(80) });
  });
}

/** A listener that keeps its calls. */
export function recorder() {
  const calls: { rows: readonly any[]; changes: readonly any[] }[] = [];
  const listen = (rows: readonly any[], changes: readonly any[]) => void calls.push({ rows, changes });
  /** The changes since it was last asked, as text. */
  const take = () =>
    calls.splice(0).flatMap(({ changes }) => changes.map(({ type, key }) => `${type} ${JSON.stringify(key)}`));
  return { calls, listen, take };
}

export const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    () => expect.fail('it should have failed'),
    (error) => error,
  );
