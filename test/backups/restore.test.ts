import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { buildDataset, publishDataset, rollbackDataset } from '../../src/datasets/index.ts';
import { connect, defineSchema, dimension, fact, openBackups, openDataset, openGrid, t } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode } from '../../src/platform/serve.ts';
import { runCommand, scratchFolder, until } from '../support/processes.ts';
import { failureOf } from './ledger.ts';

const schema = defineSchema({
  product: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  sale: fact({
    columns: { id: t.int(), productId: t.int() },
    key: ['id'],
    references: { product: { to: 'product', by: ['productId'] } },
  }),
});

describe('a bucket with a dataset, and a backup of a cluster that serves it', () => {
  const bucket = scratchFolder();
  const build = (rows: string) => {
    const files = scratchFolder();
    writeFileSync(join(files, 'product.csv'), `id,name\n${rows}`);
    return buildDataset(files, bucket, { schema, name: 'catalogue', partitions: 4 });
  };

  before(async () => {
    await build('1,tea\n2,jam\n3,rye\n4,oats\n');
    const grid = await openGrid({ schema, partitions: 4, bucket });
    await publishDataset(grid, bucket);
    await grid.tables.sale.insert({ id: 1, productId: 2 });
    await grid.backups.take({ keep: 1 }).finally(() => grid.close());
    await build('2,marmalade\n');
  });

  for (const partitions of [4, 7]) {
    it(`is restored into ${partitions} partitions of a node with no bucket, still published`, async () => {
      const served = await serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions });
      try {
        await openBackups({ url: served.url, bucket }).restore();
        const grid = await connect(served.url, { schema });
        try {
          const { product, sale } = grid.tables;
          const sold = async () => (await sale.get(1, { with: { product: true } }))!.product.name;
          expect([await sold(), await product.count()]).to.eql(['jam', 4]);
          expect((await failureOf(product.put({ id: 9, name: 'new' }))).code).to.equal('READ_ONLY');
          expect(await publishDataset(grid, bucket)).to.include({ version: 2, previous: 1 });
          expect([await sold(), await product.count()]).to.eql(['marmalade', 1]);
        } finally {
          await grid.close();
        }
      } finally {
        await served.close();
      }
    });
  }

  it('says why a restore over a dataset fails, and where a rollback looked', async () => {
    const grid = await openGrid({ schema, partitions: 4, bucket });
    try {
      for (const version of [1, 2]) await publishDataset(grid, bucket, { version });
      expect((await failureOf(grid.backups.restore())).message).to.contain('a restore needs an empty cluster');
      const elsewhere = scratchFolder();
      const { code, message } = await failureOf(rollbackDataset(grid, { bucket: elsewhere }));
      expect([code, message]).to.eql(['NOT_FOUND', `${elsewhere}: the bucket has no dataset named catalogue`]);
    } finally {
      await grid.close();
    }
  });

  it('opens the one that is named, and offers no table that the dataset lacks', async () => {
    expect((await failureOf(openDataset(bucket))).message).to.match(/the dataset catalogue, the backup main: say/);
    const dataset = await openDataset(bucket, { schema, kind: 'dataset', version: 1 });
    expect(await dataset.tables.product.count().finally(() => dataset.close())).to.equal(4);
    expect(() => dataset.tables.sale).to.throw(/does not hold the table sale/);
  });
});

describe('nodes that each have a folder of their own', () => {
  it('make no backup', async () => {
    const coordinator = new MemoryCoordinator();
    const buckets = [scratchFolder(), scratchFolder()];
    const nodes = await Promise.all(
      buckets.map((bucket) => serveNode({ coordinator, port: 0, partitions: 8, bucket })),
    );
    const grid = await connect(nodes[0].url, { schema });
    try {
      await until('a healthy cluster', async () => (await grid.status()).healthy);
      await grid.tables.product.insertMany(Array.from({ length: 100 }, (_, id) => ({ id, name: 'tea' })));
      expect((await failureOf(grid.backups.take())).message).to.match(/a folder must be shared/);
      for (const bucket of buckets) expect(await openBackups({ bucket }).list()).to.eql([]);
    } finally {
      await Promise.all([grid, ...nodes].map((each) => each.close()));
    }
  });
});

describe('firngrid backup list', () => {
  it('reads a bucket with no cluster', async () => {
    const program = runCommand(['backup', 'list', '--bucket', fileURLToPath(new URL('sample', import.meta.url))]);
    expect(await program.exited).to.equal(0);
    expect(program.output).to.match(/^main +1 .* 2 +4 .*\nmain +2 .* 2 +6 /m);
  });
});
