import { expect } from 'chai';
import { connectThrough } from '../../src/client/connect.ts';
import { defineSchema, fact, t } from '../../src/index.ts';
import { realHost } from '../../src/platform/host.ts';
import { guardedCluster, schema, tables, tokenFor } from '../access/fixture.ts';
import { expectRejection } from '../platform/rejection.ts';
import { until } from '../support/processes.ts';

describe('a client that a node once turned away', () => {
  it('forgets that when it is let in, though the greeting brings a newer map', async () => {
    let [nodeAheadMs, clientAheadMs] = [0, 0];
    const cluster = await guardedCluster(1, { now: () => Date.now() + nodeAheadMs });
    try {
      const clock = { ...realHost.clock, monotonic: () => realHost.clock.monotonic() + clientAheadMs };
      const token = () => tokenFor({ read: ['sale'], expiresIn: '1m' });
      const grid = cluster.keep(await connectThrough({ ...realHost, clock }, [cluster.url], { schema, token }));
      nodeAheadMs = 62_000;
      await until('the socket to end', () =>
        grid.tables.sale.get(1).then(
          () => false,
          () => true,
        ),
      );
      await expectRejection(grid.tables.sale.get(1), 'UNAUTHORIZED', /expired/);

      await cluster.grid.migrate(defineSchema({ ...tables, extra: fact({ columns: { id: t.int() }, key: ['id'] }) }));
      nodeAheadMs = 0;
      // Past any back-off.
      clientAheadMs = 1000;
      expect(await grid.tables.sale.get(1)).to.include({ id: 1 });
    } finally {
      await cluster.close();
    }
  });
});
