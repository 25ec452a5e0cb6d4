import { expect } from 'chai';
import { connectThrough } from '../../src/client/connect.ts';
import { loadSql } from '../../src/embed/load-sql.ts';
import { LocalCluster } from '../../src/embed/local-cluster.ts';
import { defineSchema, dimension, fact, type Grid, type Schema, t } from '../../src/index.ts';

export const range = (count: number) => Array.from({ length: count }, (_, at) => at);

const FIRST: Record<string, any> = {
  region: { kind: dimension, columns: { id: t.int(), name: t.text() }, key: ['id'] },
  customer: {
    kind: dimension,
    columns: { id: t.int(), email: t.text().nullable(), regionId: t.int().nullable() },
    key: ['id'],
  },
  order: {
    kind: fact,
    columns: { id: t.int(), customerId: t.int(), total: t.int(), status: t.enum(['open', 'paid']).default('open') },
    key: ['id'],
  },
  line: {
    kind: fact,
    columns: { orderId: t.int(), no: t.int(), qty: t.int() },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
  },
};

const defined = (object: object) => Object.entries(object).filter(([, value]) => value !== null);

/** The first schema with these tables' options merged in. A null takes a table or a column out. */
export function shop(edits: Record<string, any> = {}): Schema {
  const tables = defined({ ...FIRST, ...edits }).map(([name, edit]) => {
    const { kind, like = name, ...options } = { ...FIRST[edit.like ?? name], ...edit };
    const columns = Object.fromEntries(defined({ ...FIRST[like]?.columns, ...edit.columns }));
    return [name, kind({ ...options, columns })];
  });
  return defineSchema(Object.fromEntries(tables)) as Schema;
}

export const REFERENCES = {
  customer: { references: { region: { to: 'region', by: ['regionId'] } } },
  order: { references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders' } } },
  line: { references: { order: { to: 'order', by: ['orderId'], inverse: 'lines', onDelete: 'cascade' } } },
};

export const ORDERS = 60;

export async function fill({ tables }: Grid) {
  await tables.region.insertMany(range(2).map((id) => ({ id, name: `region ${id}` })));
  await tables.customer.insertMany(range(10).map((id) => ({ id, email: `c${id}@example.com`, regionId: id % 2 })));
  await tables.order.insertMany(range(ORDERS).map((id) => ({ id, customerId: id % 10, total: id })));
  await tables.line.insertMany(range(2 * ORDERS).map((at) => ({ orderId: at >> 1, no: at % 2, qty: 1 })));
}

/** Gives each test a filled cluster, a client that migrates it, and one that keeps the first schema. */
export function useCluster() {
  const stage = {} as { grid: Grid; old: Grid; connect(schema?: Schema): Promise<Grid> };
  let cluster: LocalCluster;
  const grids: Grid[] = [];
  beforeEach(async () => {
    cluster = new LocalCluster({ nodes: 2, partitions: 8 });
    await cluster.start();
    stage.connect = async (schema) => {
      grids.push(await connectThrough(cluster.host, cluster.urls, { schema, loadSql }));
      return grids.at(-1)!;
    };
    [stage.grid, stage.old] = [await stage.connect(shop()), await stage.connect(shop())];
    await fill(stage.old);
  });
  afterEach(async () => {
    await Promise.all(grids.splice(0).map((grid) => grid.close()));
    await cluster.stop();
  });
  return stage;
}

export async function expectFailure(call: Promise<unknown>, code: string, message: RegExp) {
  const error = await call.then(
    () => expect.fail('it succeeded'),
    (caught) => caught,
  );
  expect([error.code, error.message.match(message) !== null], error.stack).to.deep.equal([code, true]);
}
