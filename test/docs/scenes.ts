// What each page's examples take for granted. The runner calls a scene anew for each example, in an empty folder.
import { strict as assert } from 'node:assert';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, defineSchema, dimension, fact, type Grid, openBackups, openGrid, t } from 'firngrid';
import type { Schema } from 'firngrid';
import shopSchema from 'firngrid/schema/shop';
import { generateShop } from 'firngrid/schema/shop-data';
import { WebSocket } from 'ws';
import { SimCluster } from '../../dist/sim/world/cluster.js';
import { World } from '../../dist/sim/world/world.js';
import { MemoryCoordinator } from '../../dist/src/platform/memory-coordinator.js';
import { serveNode } from '../../dist/src/platform/serve.js';

const history = { keep: '30d' } as const;
const id = { columns: { id: t.int() }, key: ['id'] } as const;

export const schema = defineSchema({
  region: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  customer: dimension({
    columns: { id: t.int(), name: t.text(), email: t.text().nullable(), regionId: t.int().default(1) },
    key: ['id'],
    unique: { email: ['email'] },
    history,
    references: { region: { to: 'region', by: ['regionId'] } },
  }),
  product: dimension({ columns: { id: t.text(), name: t.text() }, key: ['id'] }),
  order: fact({
    columns: {
      id: t.int(),
      customerId: t.int(),
      status: t.text().default('open'),
      paid: t.decimal(12, 2).default('0'),
      placedAt: t.timestamp().defaultNow(),
    },
    key: ['id'],
    history,
    indexes: [['customerId', 'placedAt']],
    references: { customer: { to: 'customer', by: ['customerId'], inverse: 'orders' } },
  }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), productId: t.text(), qty: t.int(), price: t.decimal(12, 2) },
    key: ['orderId', 'no'],
    references: {
      order: { to: 'order', by: ['orderId'], inverse: 'lines', onDelete: 'cascade' },
      product: { to: 'product', by: ['productId'] },
    },
  }),
  account: fact({ columns: { id: t.int(), balance: t.int() }, key: ['id'] }),
  store: dimension({
    columns: { id: t.int(), managerId: t.int() },
    key: ['id'],
    references: { manager: { to: 'staff', by: ['managerId'] } },
  }),
  staff: dimension({
    columns: { id: t.int(), storeId: t.int() },
    key: ['id'],
    references: { store: { to: 'store', by: ['storeId'] } },
  }),
  passenger: dimension(id),
  ticket: fact({
    columns: { id: t.int(), passengerId: t.int(), flightId: t.int(), row: t.int(), letter: t.text() },
    key: ['id'],
    unique: { seat: ['flightId', 'row', 'letter'] },
    references: { passenger: { to: 'passenger', by: ['passengerId'] } },
  }),
});

export const stage = {
  /** Takes the place of each address in an example, so that none is dialled. */
  url: '',
  scope: {} as object,
  endings: [] as (() => Promise<void>)[],
};

async function served<S extends Schema>(of: S): Promise<Grid<S>> {
  const node = await serveNode({ port: 0, coordinator: new MemoryCoordinator(), partitions: 4, bucket: './bucket' });
  const grid = await connect((stage.url = node.url), { schema: of });
  stage.endings.push(
    () => grid.close(),
    () => node.close(),
  );
  return grid;
}

/** With `isEmpty`, the customer and the order that the examples speak of are yet to be made. */
async function store(isEmpty = false) {
  const grid = await served(schema);
  const { region, product, customer, order, account } = grid.tables;
  await region.insert({ id: 1, name: 'EUROPE' });
  await product.insert({ id: 'p1', name: 'Rope' });
  await account.insertMany([1, 2].map((each) => ({ id: each, balance: 100 })));
  if (!isEmpty) {
    await customer.insert({ id: 7, name: 'Ada' });
    await order.insert({ id: 1, customerId: 7, lines: [{ no: 1, productId: 'p1', qty: 6, price: '9.99' }] });
  }
  const secrets = { token: undefined, secret: undefined, ca: undefined };
  return { ...grid.tables, ...secrets, grid, schema, connect, openGrid, openBackups, fact, dimension, t };
}

async function shop() {
  const grid = await openGrid({ schema: shopSchema, partitions: 4, analytics: 1 });
  stage.endings.push(() => grid.close());
  for (const [name, rows] of Object.entries(generateShop({ users: 10, products: 10, orders: 20 })))
    await grid.tables[name as 'user'].insertMany(rows);
  return { ...grid.tables, grid, schema: shopSchema };
}

function writeFolder(folder: string, name: string, text: string): void {
  mkdirSync(folder);
  writeFileSync(`${folder}/${name}`, text);
}

export const scenes = {
  default: shop,
  // The node here has no certificate.
  operations: async () => ({
    ...(await store()),
    connect: ((urls, { tls: _tls, ...options } = {}) => connect(urls, options)) as typeof connect,
  }),
  sql: () => store(),
  transactions: async () => ({ ...(await store()), from: 1, to: 2, amount: 10 }),
  schemas: async () => ({
    ...(await store()),
    ddl: 'create table orders (id int primary key); create table lineitem (id int primary key references orders)',
  }),
  async queries() {
    const scope = await store();
    const [from, to] = [new Date(0), new Date() as Date | undefined];
    const send = async (row: unknown) => assert.ok(row);
    return { ...scope, from, to, send, where: { status: 'open' }, yesterday: new Date(Date.now() - 86_400_000) };
  },
  async writes(code: string) {
    const scope = await store(code.includes('customer.insert('));
    if (code.includes("if: { status: 'paid' }")) await scope.order.update(1, { status: 'paid' });
    if (code.includes('none: {}')) await scope.line.deleteMany({ where: {} });
    return { ...scope, rows: [{ id: 8, name: 'Björk' }], cutoff: new Date(0), payment: { id: 'payment 1' } };
  },
  async live() {
    Object.assign(globalThis, { WebSocket });
    const scope = await store();
    const writing = setInterval(() => void scope.order.update(1, { paid: { increment: '1' } }).catch(() => {}), 20);
    stage.endings.unshift(async () => clearInterval(writing));
    const note = async (table: string, row: unknown) => assert.ok(table && row);
    return {
      ...scope,
      mirror: { put: note, delete: note },
      loadCursor: async (): Promise<string | undefined> => undefined,
      saveCursor: (_cursor: string) => scope.grid.close(),
      useSyncExternalStore: <T>(_subscribe: (changed: () => void) => () => void, snapshot: () => T): T => snapshot(),
    };
  },
  async backups(code: string) {
    const scope = await store();
    await scope.grid.backups.take({ name: 'before-import' });
    if (code.includes('restore(')) await served(schema);
    return scope;
  },
  async datasets() {
    const catalogue = defineSchema({ product: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }) });
    writeFolder('exports', 'product.csv', 'id,name\n1,Rope\n');
    writeFolder('changes', 'product.csv', 'id,name\n2,Tent\n');
    return { grid: await served(catalogue), schema: catalogue };
  },
  simulation: async () => ({ World, SimCluster, seed: 1, schema: defineSchema({ product: dimension(id) }) }),
  async studies() {
    const orders = defineSchema({ order: fact(id) });
    return {
      schema: orders,
      placeOrder: (grid: Grid<typeof orders>, key: number) => grid.tables.order.insert({ id: key }),
    };
  },
};
