import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { Grid } from '../../src/client/api.ts';
import {
  buildDataset,
  type DatasetVersion,
  listDatasets,
  publishDataset,
  rollbackDataset,
  unpublishDataset,
} from '../../src/datasets/index.ts';
import { openGrid } from '../../src/embed/open-grid.ts';
import { defineSchema, dimension, fact, schemaFromJSON, t } from '../../src/schema/index.ts';
import { scratchFolder, until } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';
import { FILES, PARTITIONS, refusal, schema, TABLES } from './fixture.ts';

/** Version 2 reprices a, moves b's code to the new e, and loses b with its review and that one's reply. */
const CHANGES = {
  'product.csv': 'id,code,price,makerId\na,A1,9.00,3\ne,B1,5.00,1\n',
  'product.deletes.csv': 'id\nb\n',
  'review.csv': 'id,productId,stars\n4,e,5\n',
  'review.deletes.csv': 'id\n3\n',
  'reply.csv': 'id,reviewId,text\n1,4,moved\n',
  'reply.deletes.csv': 'id\n2\n',
};
const CONTENTS = {
  1: ['a 1.50 Acme 1:thanks 2:', 'b 2.00 Børs 3:sorry,\ntruly', 'c 3.25 Børs', 'd 4.00 Cog'],
  2: ['c 3.25 Børs', 'd 4.00 Cog', 'e 5.00 Acme 4:moved', 'a 9.00 Cog 1: 2:'],
};

type Shop = Grid<typeof schema>;

async function contents({ tables }: Shop): Promise<string[]> {
  const products = await tables.product.find({
    orderBy: { price: 'asc' },
    with: { maker: true, reviews: { with: { replies: true } } },
  });
  return products.map(({ id, price, maker, reviews }) =>
    [id, price, maker.name, ...reviews.map((each) => `${each.id}:${each.replies.map(({ text }) => text).join()}`)].join(
      ' ',
    ),
  );
}

async function served(grid: Shop): Promise<string[]> {
  return (await grid.status()).datasets.map(({ name, version }) => `${name} ${version}`);
}

describe('publishing a dataset', () => {
  const location = join(scratchFolder(), 'catalogue');
  const opened: { close(): Promise<void> }[] = [];
  const open = async (options: object = {}): Promise<Shop> => {
    const grid = await openGrid({ schema, nodes: 3, partitions: PARTITIONS, ...options });
    opened.push(grid);
    return grid;
  };
  const serving = async (version: number, options?: object): Promise<Shop> => {
    const grid = await open(options);
    await publishDataset(grid, location, { version });
    return grid;
  };

  before(async () => {
    await buildDataset(folderOf(FILES), location, { schema, partitions: PARTITIONS });
    await buildDataset(folderOf(CHANGES), location, { from: 1 });
  });
  afterEach(() => Promise.all(opened.splice(0).map((grid) => grid.close())));

  it('serves each version to joins with live rows, and swaps back', async () => {
    const grid = await serving(1);
    const { order, product, reply } = grid.tables;
    const ordered = async () => (await order.get(1, { with: { product: { with: { maker: true } } } }))!.product;
    await order.insert({ id: 1, productId: 'a' });
    expect(await contents(grid)).to.deep.equal(CONTENTS[1]);
    expect(await ordered()).to.deep.nested.include({ price: '1.50', 'maker.name': 'Acme' });

    const [, second] = (await listDatasets(location)) as DatasetVersion[];
    const published = await publishDataset(grid, location);
    expect(published).to.deep.include({ version: 2, previous: 1, sentSegments: second.written });
    expect(published.sentBytes).to.equal(second.writtenBytes).and.to.be.below(second.bytes);
    expect(await contents(grid)).to.deep.equal(CONTENTS[2]);
    expect(await ordered()).to.deep.nested.include({ price: '9.00', 'maker.name': 'Cog' });
    expect((await product.getBy('code', 'B1'))!.id).to.equal('e');
    expect((await reply.get(1))!.reviewId).to.equal(4);
    expect((await grid.status()).datasets).to.have.length(1);
    expect((await grid.status()).datasets[0]).to.deep.include({
      version: 2,
      location,
      tables: ['maker', 'product', 'review', 'reply'],
    });
    expect(await publishDataset(grid, location)).to.deep.include({ changedRows: 0, sentBytes: 0 });

    expect(await rollbackDataset(grid)).to.deep.include({ version: 1, previous: 2 });
    expect(await contents(grid)).to.deep.equal(CONTENTS[1]);
    expect((await product.getBy('code', 'B1'))!.id).to.equal('b');
    expect(await refusal(rollbackDataset(grid))).to.contain('NOT_FOUND the cluster knows of no version');
  });

  it('refuses every kind of write until it is unpublished', async () => {
    const grid = await serving(1);
    const { maker, product, review, order } = grid.tables;
    const writes = [
      () => maker.insert({ id: 1, name: 'x', ownerId: null }),
      () => maker.putMany([{ id: 9, name: 'x', ownerId: null }]),
      () => maker.delete(99),
      () => maker.updateMany({ where: { id: 1 }, set: { name: 'x' } }),
      () => review.update(1, { stars: { increment: 1 } }),
      () => review.deleteMany({ where: { id: 2 } }),
      () => product.update('a', { code: 'new' }),
      () =>
        grid.transaction(async ({ tables }) => {
          await tables.order.insert({ id: 1, productId: 'a' });
          await tables.review.update(1, { stars: 1 });
        }),
    ];
    for (const write of writes) {
      expect(await refusal(write())).to.match(/^READ_ONLY .*is read-only: it is published from the dataset catalogue/);
    }
    expect(await contents(grid)).to.deep.equal(CONTENTS[1]);
    expect(await order.count()).to.equal(0);

    await unpublishDataset(grid);
    expect(await served(grid)).to.deep.equal([]);
    expect(await contents(grid)).to.deep.equal(CONTENTS[1]);
    expect((await review.update(1, { stars: 1 })).stars).to.equal(1);
  });

  it('refuses a version that would orphan a live row, by name, and changes nothing', async () => {
    const grid = await serving(1);
    await grid.tables.order.insert({ id: 1, productId: 'b' });
    expect(await refusal(publishDataset(grid, location))).to.equal(
      'STILL_REFERENCED version 2 of catalogue was not published: it lacks product "b", which a live row of order refers to',
    );
    expect([await served(grid), await contents(grid)]).to.deep.equal([['catalogue 1'], CONTENTS[1]]);
    await grid.tables.order.update(1, { productId: 'c' });
    await publishDataset(grid, location);
    await grid.tables.order.insert({ id: 2, productId: 'e' });
    expect(await refusal(rollbackDataset(grid))).to.contain('it lacks product "e"');
    expect(await refusal(grid.tables.order.insert({ id: 3, productId: 'b' }))).to.contain('MISSING_REFERENCE');
  });

  it('is held back by a live dimension too, and never cascades into a live fact', async () => {
    const own = defineSchema({
      pick: dimension({
        columns: { id: t.int(), productId: t.text() },
        key: ['id'],
        references: { product: { to: 'product', by: ['productId'] } },
      }),
      vote: fact({
        columns: { id: t.int() },
        key: ['id'],
        references: { review: { to: 'review', by: ['id'], onDelete: 'cascade' } },
      }),
      ...TABLES,
    });
    const grid = (await serving(1, { schema: own })) as unknown as Grid<typeof own>;
    await grid.tables.vote.insert({ id: 3 });
    expect(await refusal(publishDataset(grid, location))).to.contain('lacks review 3, which a live row of vote refers');
    await grid.tables.vote.delete(3);
    await grid.tables.pick.insert({ id: 1, productId: 'b' });
    expect(await refusal(publishDataset(grid, location))).to.match(/lacks product "b", which a live row of .*pick/);
  });

  it('loses live rows, or a table, only when told to', async () => {
    const grid = await open();
    await grid.tables.maker.insertMany([1, 7].map((id) => ({ id, name: 'Live', ownerId: null })));
    expect(await refusal(publishDataset(grid, location))).to.contain('maker has live rows');
    await publishDataset(grid, location, { allowDrop: true });
    expect([await contents(grid), await grid.tables.maker.count()]).to.deep.equal([CONTENTS[2], 3]);

    const other = scratchFolder();
    const makers = folderOf({ 'maker.csv': FILES['maker.csv'] });
    for (const name of ['catalogue', 'makers'])
      await buildDataset(makers, other, { schema, partitions: PARTITIONS, name });
    expect(await refusal(publishDataset(grid, other))).to.contain('say which');
    expect(await refusal(publishDataset(grid, other, { name: 'makers' }))).to.contain('from the dataset catalogue');
    expect(await refusal(publishDataset(grid, other, { name: 'catalogue' }))).to.contain(
      'lacks product, review, reply',
    );
    await publishDataset(grid, other, { name: 'catalogue', allowDrop: true });
    expect(await contents(grid)).to.deep.equal([]);
    await rollbackDataset(grid);
    expect(await contents(grid)).to.deep.equal(CONTENTS[2]);
  });

  it('refuses a cluster that it was not built for', async () => {
    const altered = (change: (text: string) => string) => schemaFromJSON(JSON.parse(change(JSON.stringify(schema))));
    const outcome = async (options: object) => refusal(publishDataset(await open({ nodes: 1, ...options }), location));
    expect(await outcome({ schema: altered((text) => text.replace('"scale":2', '"scale":3')) })).to.contain(
      "differs from the cluster in product's columns",
    );
    expect(await outcome({ schema: altered((text) => text.replace('"priced"', '"dear"')) })).to.contain('check dear');
  });

  it('changes nothing if a segment is damaged, or the earlier version was built anew', async () => {
    const copy = join(scratchFolder(), 'catalogue');
    cpSync(location, copy, { recursive: true });
    const grid = await open();
    await publishDataset(grid, copy, { version: 1 });
    const segments = join(copy, 'datasets/catalogue/segments');
    for (const file of readdirSync(segments)) writeFileSync(join(segments, file), 'rotten');
    expect(await refusal(publishDataset(grid, copy))).to.match(/^DATA_DAMAGED .* was not published: .*checksum/);
    expect(await contents(grid)).to.deep.equal(CONTENTS[1]);

    await publishDataset(grid, location);
    rmSync(copy, { recursive: true });
    await buildDataset(folderOf(FILES), copy, { schema, partitions: PARTITIONS });
    expect(await refusal(rollbackDataset(grid))).to.contain('is not the one that was published');
    expect(await rollbackDataset(grid, { bucket: location })).to.deep.include({ version: 1 });
  });

  it('lets one of two publishers win whole, and a cluster of another shape go its own way', async () => {
    const [grid, other] = [await open(), await serving(1, { nodes: 1, partitions: 7 })];
    const outcomes = await Promise.allSettled([1, 2].map((version) => publishDataset(grid, location, { version })));
    const won = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []));
    const lost = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? outcome.reason.code : []));
    const last = won.find(({ previous }) => previous !== undefined) ?? won[0];
    expect(lost).to.deep.equal(won.length === 1 ? ['CONFLICT'] : []);
    expect(await served(grid)).to.deep.equal([`catalogue ${last.version}`]);
    expect(await contents(grid)).to.deep.equal(CONTENTS[last.version as 1 | 2]);
    await publishDataset(other, location);
    expect(await contents(other)).to.deep.equal(CONTENTS[2]);
    await rollbackDataset(other);
    expect(await contents(other)).to.deep.equal(CONTENTS[1]);
  });

  it('sends nothing that the nodes have in their own bucket, and is kept by a backup', async () => {
    const bucket = scratchFolder();
    cpSync(location, bucket, { recursive: true });
    const grid = await open({ bucket });
    const [first] = (await listDatasets(bucket)) as DatasetVersion[];
    expect(await publishDataset(grid, bucket, { version: 1 })).to.deep.include({
      sentBytes: 0,
      fetchedBytes: first.bytes,
    });
    await publishDataset(grid, bucket);
    await grid.backups.take();

    const restored = await open({ bucket, nodes: 2 });
    await restored.backups.restore();
    expect([await served(restored), await contents(restored)]).to.deep.equal([['catalogue 2'], CONTENTS[2]]);
    expect(await refusal(restored.tables.maker.delete(1))).to.contain('READ_ONLY');
    await rollbackDataset(restored);
    expect(await contents(restored)).to.deep.equal(CONTENTS[1]);
  });

  it('is kept through a restart', async () => {
    const dir = scratchFolder();
    const grid = await serving(1, { dir, nodes: 1 });
    await publishDataset(grid, location);
    await grid.close();
    const reopened = await open({ dir, nodes: 1 });
    expect([await served(reopened), await contents(reopened)]).to.deep.equal([['catalogue 2'], CONTENTS[2]]);
    expect(await refusal(reopened.tables.maker.delete(1))).to.contain('READ_ONLY');
    await rollbackDataset(reopened);
    expect(await contents(reopened)).to.deep.equal(CONTENTS[1]);
  });

  it('reaches live queries and the change feed', async () => {
    const grid = await open();
    const live = grid.tables.product.watch({ orderBy: { price: 'asc' } }, () => {});
    await live.ready;
    const seen: string[] = [];
    const feed = grid.changes({ tables: ['product'] });
    await feed.ready;
    const following = (async () => {
      for await (const { key } of feed) if (seen.push(String(key)) === 7) break;
    })();
    for (const [version, ids] of [
      [1, 'abcd'],
      [2, 'cdea'],
    ] as const) {
      await publishDataset(grid, location, { version });
      await until(`version ${version}`, () => live.current.map(({ id }) => id).join('') === ids);
    }
    await following;
    expect(seen.sort().join('')).to.equal('aabbcde');
    await live.close();
  });
});
