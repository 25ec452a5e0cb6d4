import { expect } from 'chai';
import { converge, LINGER_MS, recover } from '../../sim/audit.ts';
import { findStrayRows } from '../../sim/checkers/stores.ts';
import { t } from '../../src/index.ts';
import { bareScenario } from '../scenarios/stage.ts';
import { expectFailure, fill, ORDERS, range, shop } from './fixture.ts';

describe('rows are rewritten during a migration that would drop their history and add a column', () => {
  bareScenario(
    'once it fails, leaders and backups have the same history',
    { nodes: 2, partitions: 8 },
    async (cluster) => {
      const first = shop({ order: { history: { keep: '1d' } } });
      const [{ grid }, { grid: writer }] = [await cluster.connect(first), await cluster.connect(first)];
      await fill(grid);
      await recover(cluster);
      const raise = (id: number) => writer.tables.order.update(id, { total: { increment: 1 } });
      await Promise.all(range(ORDERS).map(raise));

      const next = shop({
        order: { columns: { memo: t.text().default('none') } },
        line: { unique: { qty: ['qty'] } },
      });
      let hasEnded = false;
      const failing = expectFailure(grid.migrate(next, { allowDrop: true }), 'DUPLICATE_KEY', /qty/).finally(
        () => (hasEnded = true),
      );
      let total = 1;
      for (; !hasEnded; total++) await raise(0);
      await failing;

      // It compares every backup's rows with its leader's.
      await converge(cluster, LINGER_MS, findStrayRows);
      const versions = await grid.tables.order.history(0);
      expect(versions.map(({ row }) => row!.total)).to.deep.equal(range(total + 1));
    },
  );
});
