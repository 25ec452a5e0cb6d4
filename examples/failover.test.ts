import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defineSchema, dimension, fact, type Grid, t } from 'firngrid';
import { simulate } from 'firngrid/sim';

const schema = defineSchema({
  wallet: dimension({ columns: { id: t.int(), owner: t.text() }, key: ['id'] }),
  payment: fact({
    columns: { walletId: t.int(), no: t.int(), cents: t.int() },
    key: ['walletId', 'no'],
    partitionBy: ['walletId'],
    references: { wallet: { to: 'wallet', by: ['walletId'] } },
  }),
});

/** The app's own code, which knows nothing of the simulator. */
async function pay({ tables }: Grid<typeof schema>, walletId: number, no: number, cents: number): Promise<void> {
  await tables.payment.insert({ walletId, no, cents }, { idempotencyKey: `${walletId}/${no}` });
}

for (const seed of [1, 2, 3]) {
  await test(`each payment is stored once while its leader crashes, pauses and is cut off (seed ${seed})`, () =>
    simulate(schema, { seed, nodes: 5, partitions: 32 }, async (cluster) => {
      const { grid } = cluster;
      await grid.tables.wallet.insert({ id: 1, owner: 'Ada' });
      const faults = [
        (node: string) => cluster.crash(node),
        (node: string) => cluster.pause(node),
        (node: string) => cluster.cutOff(node),
      ];
      for (const [no, fault] of faults.entries()) {
        const leader = await cluster.leaderOf('payment', { walletId: 1, no });
        const paying = pay(grid, 1, no, 100);
        await cluster.sleep(0.4);
        fault(leader);
        await paying;
        await cluster.untilHealthy();
        await pay(grid, 1, no, 100);
      }
      const payments = await grid.tables.payment.find({ orderBy: { no: 'asc' }, with: { wallet: true } });
      assert.deepEqual(
        payments.map(({ no, wallet }) => `${no} ${wallet.owner}`),
        ['0 Ada', '1 Ada', '2 Ada'],
      );
    }));
}
