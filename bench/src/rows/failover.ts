import { strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster, NodeProcess } from '../firngrid/cluster.ts';
import { atMost, figure } from '../measure/figure.ts';
import { driveDuring, IN_FLIGHT } from '../measure/timing.ts';
import type { NewOrder } from '../workload/shop.ts';
import { row, slowRounds, type Row } from './row.ts';

const TARGET_MS = 2500;
const STEADY_MS = 300;

async function ordersLedBy(leader: NodeProcess, { client }: Cluster, nextOrder: () => NewOrder): Promise<NewOrder[]> {
  const leaderId = (await client.grid.status()).nodes.find((node) => node.pid === leader.pid)!.id;
  const orders: NewOrder[] = [];
  while (orders.length < IN_FLIGHT) {
    const order = nextOrder();
    if ((await client.grid.locate('order', order.id)).leader === leaderId) orders.push(order);
  }
  return orders;
}

/** From the kill until the last of a set of writes to the dead node's partitions is acknowledged. */
async function killLeader(cluster: Cluster, nextOrder: () => NewOrder): Promise<number> {
  const { client } = cluster;
  const [victim] = cluster.nodes;
  const orphans = await ordersLedBy(victim, cluster, nextOrder);
  let expected = await client.tables.order.count();
  const insert = async (order: NewOrder): Promise<void> => {
    await client.insert(order);
    expected++;
  };
  const outageMs = await driveDuring(
    () => insert(nextOrder()),
    IN_FLIGHT,
    async () => {
      await sleep(STEADY_MS);
      const killedAt = performance.now();
      await cluster.removeNode(victim, 'SIGKILL');
      await Promise.all(orphans.map(insert));
      return performance.now() - killedAt;
    },
  );
  strictEqual(await client.tables.order.count(), expected, 'The orders stored are not those acknowledged');
  return outageMs;
}

export const failover: Row = row(['threeNodes'], async ({ threeNodes }, { options, workload }) => {
  const nextOrder = workload.newOrders();
  const outages: number[] = [];
  for (let round = 0; round < slowRounds(options); round++) {
    if (round > 0) await threeNodes.addNode();
    outages.push(await killLeader(threeNodes, nextOrder));
  }
  return [atMost('writes resume after kill -9 of a leader', figure('firngrid', outages, 'ms'), TARGET_MS)];
});
