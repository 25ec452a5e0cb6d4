import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'chai';
import { sum } from '../../src/base/sum.ts';
import { Forecaster } from '../../src/forecast/forecast.ts';
import { planLayout } from '../../src/forecast/layout.ts';
import { readDataSet } from '../../src/forecast/read-folder.ts';
import { connect, type Grid } from '../../src/index.ts';
import { ROOT, startDev, succeed } from '../cli/built-package.ts';
import { until } from '../support/processes.ts';
import { DATA_SETS } from './data-sets.ts';

const SETTLING_MS = 15_000;

const rowsOf = (nodes) =>
  nodes.map(({ tables }) =>
    Object.entries<any>(tables).map(([table, { led, backedUp, copies }]) => ({ table, led, backedUp, copies })),
  );

for (const { name, flags = [] } of DATA_SETS) {
  describe(`the forecast for ${[name, ...flags].join(' ')}`, () => {
    const folder = join(ROOT, '../shared/data', name);
    let dev: Awaited<ReturnType<typeof startDev>>;
    let grid: Grid;

    before(async () => {
      dev = await startDev('--nodes', '3');
      await succeed(['schema', 'push', join(folder, 'schema.sql'), ...flags, '--url', dev.url]);
      await succeed(['import', folder, '--url', dev.url]);
      grid = await connect(dev.url);
    });
    after(async () => {
      await grid?.close();
      await dev?.end('SIGTERM');
    });

    it("has three real nodes' rows exactly, and their memory within a fifth", async () => {
      const forecaster = new Forecaster(await readDataSet(grid.schema.model, folder), 256);
      const realNodes = async () => (await grid.status()).nodes;
      const { nodes } = forecaster.forecast(planLayout({ nodes: await realNodes(), backups: 1, partitions: 256 }));
      const settled = async () => isDeepStrictEqual(rowsOf(await realNodes()), rowsOf(nodes));
      await until('the copies to settle', settled, SETTLING_MS).catch(() => {});

      const real = await realNodes();
      expect(rowsOf(nodes)).to.eql(rowsOf(real));
      const ratios = real.map(
        ({ tables }, at) => nodes[at].bytes / sum(Object.values(tables).map(({ bytes }) => bytes)),
      );
      console.log(`${name}: predicted over real memory, ${ratios.map((ratio) => ratio.toFixed(3)).join(' ')}`);
      for (const ratio of ratios) expect(ratio).to.be.within(0.8, 1.2);
    });
  });
}
