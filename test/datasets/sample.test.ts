import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { buildDataset, listDatasets, publishDataset } from '../../src/datasets/index.ts';
import { openDataset, openGrid } from '../../src/index.ts';
import { scratchFolder } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';
import { FILES, schema } from './fixture.ts';

/** Version 1 is `FILES` in two partitions. Version 2 was made from one change: product a costs 9.00. */
const SAMPLE = join(import.meta.dirname, 'sample');

describe('the stored sample of a dataset', () => {
  it('is published, and opened with no cluster', async () => {
    await using grid = await openGrid({ schema, partitions: 2 });
    await publishDataset(grid, SAMPLE);
    await using first = await openDataset(SAMPLE, { schema, version: 1 });
    const prices = [];
    for (const { tables } of [first, grid]) {
      const reply = await tables.reply.get(1, { with: { review: { with: { product: { with: { maker: true } } } } } });
      expect(reply).to.deep.nested.include({ text: 'thanks', 'review.product.maker.name': 'Acme' });
      prices.push((await tables.product.getBy('code', 'A1'))!.price);
    }
    expect(prices).to.deep.equal(['1.50', '9.00']);
  });

  it('has the very segments that a build makes today, and loses old versions on request', async () => {
    const copy = scratchFolder();
    cpSync(SAMPLE, copy, { recursive: true });
    const files = { ...FILES, 'product.csv': FILES['product.csv'].replace('1.50', '9.00') };
    expect(await buildDataset(folderOf(files), copy, { keep: 1 })).to.deep.include({ version: 3, written: 0 });
    expect((await listDatasets(copy)).map(({ version }) => version)).to.deep.equal([3]);
    await using kept = await openDataset(copy, { schema });
    expect(await kept.tables.product.count()).to.equal(4);
  });
});
