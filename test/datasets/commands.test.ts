import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import type { Grid } from '../../src/client/api.ts';
import { buildDataset, publishDataset, rollbackDataset } from '../../src/datasets/index.ts';
import { connect } from '../../src/embed/connect.ts';
import { run, startDev, succeed } from '../cli/built-package.ts';
import { scratchFolder, until } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';
import { refusal, schema } from './fixture.ts';

const ROWS = 300;
const IDS = [...Array(ROWS).keys()];

/** Every row tells its version, and reviews refer to other products in each. */
function filesOf(version: number): string {
  const lines = (header: string, line: (id: number) => unknown[]) => [header, ...IDS.map(line)].join('\n');
  return folderOf({
    'maker.csv': lines('id,name', (id) => [id, version]),
    'product.csv': lines('id,price,makerId', (id) => [id, version, (id + version) % ROWS]),
    'review.csv': lines('id,productId,stars', (id) => [id, (id + 7 * version) % ROWS, version]),
  });
}

/** Each read gives every sign of a version that its answer has. */
function readsOf({ tables: { product, review, order } }: Grid<typeof schema>) {
  const joined = { with: { product: { with: { maker: true } } } } as const;
  const signs = (row: { stars?: number; product: { price: string; maker: { name: string } } }) =>
    [row.stars ?? row.product.price, row.product.price, row.product.maker.name].map(Number);
  return {
    get: async (id: number) => signs((await review.get(id, joined))!),
    liveJoin: async () => (await order.find(joined)).flatMap(signs),
    children: async (id: number) => {
      const { price, reviews } = (await product.get(String(id), { with: { reviews: true } }))!;
      return [Number(price), reviews[0].stars, reviews.length * reviews[0].stars];
    },
    aggregate: async () => {
      const [sums] = await review.aggregate({ select: { stars: { sum: 'stars' }, price: { sum: 'product.price' } } });
      return [sums.stars / ROWS, Number(sums.price) / ROWS];
    },
    scan: async () => {
      const seen = [];
      for await (const row of review.scan(joined)) seen.push(...signs(row));
      return [...seen, (seen[0] * seen.length) / (3 * ROWS)];
    },
  };
}

describe('datasets on real processes', () => {
  const location = join(scratchFolder(), 'catalogue');
  let dev: Awaited<ReturnType<typeof startDev>>;
  let grid: Grid<typeof schema>;
  const command = (...args: string[]) => succeed(args, { FIRNGRID_URL: dev.url });

  before(async () => {
    const schemaPath = join(scratchFolder(), 'schema.json');
    writeFileSync(schemaPath, JSON.stringify(schema));
    const building = succeed(['build', filesOf(1), location, '--schema', schemaPath, '--partitions', '12']);
    dev = await startDev('--nodes', '3', '--partitions', '12');
    expect(await building).to.contain('review: 300 rows\nbuilt version 1 of catalogue; wrote 36 of 36 segments');
    await buildDataset(filesOf(2), location, { from: 'latest' });
  });
  after(async () => {
    await grid?.close();
    await dev?.end('SIGTERM');
  });

  it('publishes a local folder to a cluster that has neither a schema nor a bucket', async () => {
    expect(await command('publish', location, '1')).to.contain('published version 1 of catalogue: 900 rows changed');
    const [status, listed, refused] = await Promise.all([
      command('status'),
      command('datasets', location),
      run(['rollback', '--url', dev.url]),
    ]);
    expect(status).to.contain('published: version 1 of catalogue (maker, product, review)');
    expect(listed).to.match(/catalogue +2 .* 12 +900/);
    expect([refused.code, refused.stderr]).to.satisfy(
      ([code, text]: [number, string]) => code === 1 && /before 1/.test(text),
    );
    grid = await connect(dev.url, { schema });
    await grid.tables.order.insertMany(IDS.slice(0, 50).map((id) => ({ id, productId: String(id) })));
  });

  it('shows readers no error and never two versions, through publishes and rollbacks', async () => {
    let isSwapping = true;
    const readers = Object.entries(readsOf(grid)).map(async ([name, read]) => {
      const versions = [1];
      for (let turn = 0; isSwapping; turn++) {
        const signs = [...new Set(await read((turn * 31) % ROWS))];
        expect(signs, name).to.have.length(1);
        if (signs[0] !== versions.at(-1)) versions.push(signs[0]);
        await sleep(turn % 8);
      }
      return versions;
    });
    const swap = async () => {
      expect(await command('publish', location)).to.contain('published version 2 of catalogue in place of 1');
      expect(await command('rollback')).to.contain('rolled back to version 1 of catalogue in place of 2');
      for (let round = 0; round < 3; round++) {
        await publishDataset(grid, location);
        expect(await readsOf(grid).get(round)).to.deep.equal([2, 2, 2]);
        await rollbackDataset(grid);
        expect(await readsOf(grid).get(round)).to.deep.equal([1, 1, 1]);
      }
    };
    const [, ...seen] = await Promise.all([swap().finally(() => (isSwapping = false)), ...readers]);
    for (const versions of seen) expect(versions.slice(0, 3)).to.deep.equal([1, 2, 1]);
  });

  it('publishes through the death of the deciding node, and stays read-only', async () => {
    const { nodes } = await grid.status();
    const primary = await until('a key of partition 0', async () => {
      for (const id of IDS) if ((await grid.locate('order', id)).partition === 0) return grid.locate('order', id);
      return undefined;
    });
    const publishing = publishDataset(grid, location);
    await sleep(15);
    process.kill(nodes.find(({ id }) => id === primary.leader)!.pid, 'SIGKILL');
    expect(await publishing).to.deep.include({ version: 2, previous: 1 });
    expect(new Set(await readsOf(grid).scan())).to.deep.equal(new Set([2]));
    for (const id of IDS.slice(0, 40)) expect(await refusal(grid.tables.maker.delete(id))).to.contain('READ_ONLY');
    await until('the status', async () => (await grid.status()).datasets[0]?.version === 2);
  });
});
