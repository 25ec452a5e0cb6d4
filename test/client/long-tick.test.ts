import { expect } from 'chai';
import { connectThrough } from '../../src/client/connect.ts';
import type { Grid } from '../../src/index.ts';
import { realHost } from '../../src/platform/host.ts';
import { guardedCluster, schema, tokenFor } from '../access/fixture.ts';

describe('a call that follows another and much synchronous work in one tick', () => {
  const TIMEOUT_MS = 20_000;
  let aheadMs = 0;
  let cluster: Awaited<ReturnType<typeof guardedCluster>>;
  let grid: Grid<typeof schema>;

  before(async () => {
    cluster = await guardedCluster(1);
    const clock = { ...realHost.clock, monotonic: () => realHost.clock.monotonic() + aheadMs };
    const options = { schema, token: tokenFor({ admin: ['*'], read: ['*'], write: ['*'] }), timeoutMs: TIMEOUT_MS };
    grid = cluster.keep(await connectThrough({ ...realHost, clock }, [cluster.url], options));
  });
  after(() => cluster.close());

  const calls: Record<string, () => Promise<unknown>> = {
    get: () => grid.tables.sale.get(1),
    find: () => grid.tables.sale.find(),
    update: () => grid.tables.sale.update(1, { total: 1 }),
    transaction: () =>
      grid.transaction(async (tx) => {
        await new Promise((resolve) => setTimeout(resolve, 5));
        return tx.tables.sale.get(1);
      }),
    status: async () => expect((await grid.status()).healthy).to.equal(true),
  };
  for (const [name, call] of Object.entries(calls)) {
    it(`has its whole timeout: ${name}`, async () => {
      const first = grid.tables.sale.get(1);
      aheadMs += 2 * TIMEOUT_MS;
      await Promise.all([first, call()]);
    });
  }
});
