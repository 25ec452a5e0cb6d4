import { expect } from 'chai';
import { GridError } from '../../src/base/errors.ts';
import { Series } from '../../src/persistence/objects/series.ts';
import { openBucket } from '../../src/platform/buckets.ts';
import { buildModel } from '../../src/schema/build-model.ts';
import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';
import { decodeSegment } from '../../src/storage/segment-format.ts';
import { partitionOf } from '../../src/wire/hash.ts';

/** All but `order` come from files. */
export const TABLES = {
  maker: dimension({
    columns: { id: t.int(), name: t.text(), ownerId: t.int().nullable() },
    key: ['id'],
    references: { owner: { to: 'maker', by: ['ownerId'] } },
  }),
  product: dimension({
    columns: { id: t.text(), code: t.text().nullable(), price: t.decimal(8, 2), makerId: t.int() },
    key: ['id'],
    unique: { code: ['code'] },
    indexes: [['price']],
    checks: { priced: { price: { gt: 0 } } },
    references: { maker: { to: 'maker', by: ['makerId'], inverse: 'products' } },
  }),
  review: fact({
    columns: { id: t.int(), productId: t.text(), stars: t.int().default(3) },
    key: ['id'],
    references: { product: { to: 'product', by: ['productId'], inverse: 'reviews' } },
  }),
  reply: fact({
    columns: { id: t.int(), reviewId: t.int(), text: t.text() },
    key: ['id'],
    partitionBy: ['reviewId'],
    references: { review: { to: 'review', by: ['reviewId'], inverse: 'replies' } },
  }),
  order: fact({
    columns: { id: t.int(), productId: t.text() },
    key: ['id'],
    references: { product: { to: 'product', by: ['productId'], inverse: 'orders' } },
  }),
};

export const schema = defineSchema(TABLES);

export const PARTITIONS = 4;

export const FILES = {
  'maker.csv': 'id,name,ownerId\n1,Acme,2\n2,Børs,1\n3,Cog,\n',
  'product.csv': 'id,code,price,makerId\na,A1,1.50,1\nb,B1,2.00,2\nc,,3.25,2\nd,,4.00,3\n',
  'review.csv': 'id,productId\n1,a\n2,a\n3,b\n',
  'reply.csv': 'id,reviewId,text\n1,1,thanks\n2,3,"sorry,\ntruly"\n',
};

export async function seriesAt(location: string): Promise<Series> {
  return Series.choose(await openBucket(location), ['dataset'], undefined);
}

/** Each table's rows as cells, sorted as text. Every row must lie where its hash says. */
export async function storedRows(location: string, version?: number): Promise<Record<string, unknown[]>> {
  const series = await seriesAt(location);
  const manifest = await series.manifest(version);
  const model = buildModel(manifest.schema);
  const tables = Object.fromEntries(manifest.tables.map((name): [string, unknown[]] => [name, []]));
  for (const stored of manifest.segments) {
    const segment = decodeSegment(model, await series.download(stored));
    for (const row of segment.liveSlots().map((slot) => segment.read(slot))) {
      expect(partitionOf(row, segment.table.partitionBy, manifest.partitions)).to.equal(stored.partition);
      tables[stored.table].push(row);
    }
  }
  for (const rows of Object.values(tables)) rows.sort((left, right) => (String(left) < String(right) ? -1 : 1));
  return tables;
}

/** The code and message of the error that the call must end in. */
export async function refusal(call: Promise<unknown>): Promise<string> {
  const error = await call.then(
    () => undefined,
    (thrown: unknown) => thrown,
  );
  if (!(error instanceof GridError)) throw error ?? new Error('the call succeeded');
  return `${error.code} ${error.message.replaceAll(/\S*firngrid-tests-\w+\/\w+\//g, '')}`;
}
