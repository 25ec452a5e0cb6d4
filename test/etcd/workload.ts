import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { defineSchema, dimension, fact, type Grid, t } from '../../src/index.ts';
import { until } from '../support/processes.ts';

export const schema = defineSchema({
  region: dimension({ columns: { id: t.int(), version: t.int() }, key: ['id'] }),
  product: dimension({ columns: { id: t.int(), version: t.int() }, key: ['id'] }),
  customer: dimension({
    columns: { id: t.int(), version: t.int(), regionId: t.int() },
    key: ['id'],
    references: { region: { to: 'region', by: ['regionId'] } },
  }),
  counter: fact({ columns: { id: t.int(), count: t.int() }, key: ['id'] }),
  order: fact({
    columns: { id: t.int(), customerId: t.int() },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'] } },
  }),
  line: fact({
    columns: { orderId: t.int(), no: t.int(), productId: t.int() },
    key: ['orderId', 'no'],
    partitionBy: ['orderId'],
    references: {
      order: { to: 'order', by: ['orderId'], inverse: 'lines' },
      product: { to: 'product', by: ['productId'] },
    },
  }),
});

const SIZES = { region: 5, product: 60, customer: 40, counter: 30 };
const JOINS = { with: { customer: { with: { region: true } }, lines: { with: { product: true } } } } as const;
const PAUSE_MS = 5;
const MOST_STEPS = 100_000;

const range = (count: number) => Array.from({ length: count }, (_, index) => index);
const customerOf = (orderId: number) => (orderId * 7) % SIZES.customer;
const linesOf = (orderId: number) =>
  range(1 + (orderId % 4)).map((no) => ({ no, productId: (orderId * 11 + no * 17) % SIZES.product }));
/** Every update moves a customer to another region, so the second hop of the join changes too. */
const regionOf = (customerId: number, version: number) => (customerId + version) % SIZES.region;

type Table = keyof typeof SIZES;
/** For each row, a number that only rises: its version or its count. */
type Tally = Record<Table, number[]>;

const zeroTally = () =>
  Object.fromEntries(Object.entries(SIZES).map(([table, size]) => [table, Array(size).fill(0)])) as Tally;

/**
 * Steady writes and joined reads, checked against the client's own record. Every call is given longer than any fault
 * lasts, so each must succeed, and the record is exact.
 */
export class Workload {
  private readonly tables: Grid<typeof schema>['tables'];
  private readonly sent = zeroTally();
  private readonly acknowledged = zeroTally();
  private readonly storedOrders: number[] = [];
  private ordersSent = 0;
  private loops: { steps: number; done: Promise<void> }[] = [];
  private running = false;
  private failure: unknown;
  private seed = 1;

  constructor(grid: Grid<typeof schema>) {
    this.tables = grid.tables;
  }

  async load() {
    const { region, product, customer, counter } = this.tables;
    await region.insertMany(range(SIZES.region).map((id) => ({ id, version: 0 })));
    await product.insertMany(range(SIZES.product).map((id) => ({ id, version: 0 })));
    await customer.insertMany(range(SIZES.customer).map((id) => ({ id, version: 0, regionId: regionOf(id, 0) })));
    await counter.insertMany(range(SIZES.counter).map((id) => ({ id, count: 0 })));
    await this.insertOrder();
  }

  start() {
    const { region, product, customer } = this.tables;
    const several = [() => this.insertOrder(), () => this.increment(), () => this.readOrder()];
    const steps = [
      ...range(4).flatMap(() => several),
      () => this.revise('region', (id, version) => region.update(id, { version })),
      () => this.revise('product', (id, version) => product.update(id, { version })),
      () => this.revise('customer', (id, version) => customer.update(id, { version, regionId: regionOf(id, version) })),
      () => this.countOrders(),
    ];
    this.running = true;
    this.loops = steps.map((step) => {
      const loop = { steps: 0, done: Promise.resolve() };
      const repeat = async () => {
        for (; this.running && loop.steps < MOST_STEPS; loop.steps++) await step().then(() => sleep(PAUSE_MS));
      };
      loop.done = repeat().catch((error: unknown) => void (this.failure ??= error));
      return loop;
    });
  }

  /** Waits until every loop has finished some more calls. */
  async progress() {
    const goals = this.loops.map((loop) => loop.steps + 20);
    await until('calls to succeed', () => this.failure ?? this.loops.every((loop, at) => loop.steps >= goals[at]));
    if (this.failure) throw this.failure;
  }

  async stop() {
    this.running = false;
    await Promise.all(this.loops.map((loop) => loop.done));
  }

  /** Once stopped: the cluster holds what was acknowledged, all of it and nothing else. */
  async verify() {
    if (this.failure) throw this.failure;
    const { region, product, customer, order, line, counter } = this.tables;
    const counters = await counter.find({ orderBy: { id: 'asc' } });
    expect(counters.map((row) => row.count)).to.deep.equal(this.sent.counter);
    const dimensions = { region: await region.find(), product: await product.find(), customer: await customer.find() };
    for (const [table, rows] of Object.entries(dimensions)) {
      const versions = rows.sort((a, b) => a.id - b.id).map((row) => row.version);
      expect(versions, table).to.deep.equal(this.sent[table as Table]);
    }
    const ids = range(this.ordersSent);
    const orders = await order.getMany(ids, JOINS);
    for (const id of ids) this.checkOrder(id, orders[id], this.sent);
    expect(await order.count()).to.equal(ids.length);
    expect(await line.count()).to.equal(ids.flatMap(linesOf).length);
  }

  private pick(count: number) {
    this.seed = (this.seed * 48_271) % 2_147_483_647;
    return this.seed % count;
  }

  private async insertOrder() {
    const id = this.ordersSent++;
    await this.tables.order.insert({ id, customerId: customerOf(id), lines: linesOf(id) });
    this.storedOrders.push(id);
  }

  private async increment() {
    const id = this.pick(SIZES.counter);
    const before = this.acknowledged.counter[id];
    this.sent.counter[id]++;
    const { count } = await this.tables.counter.update(id, { count: { increment: 1 } });
    expect(count, `counter ${id}`).to.be.within(before + 1, this.sent.counter[id]);
    this.acknowledged.counter[id] = Math.max(this.acknowledged.counter[id], count);
  }

  private async revise(table: Table, write: (id: number, version: number) => Promise<unknown>) {
    const id = this.pick(SIZES[table]);
    await write(id, ++this.sent[table][id]);
    this.acknowledged[table][id]++;
  }

  private async countOrders() {
    const before = this.storedOrders.length;
    const count = await this.tables.order.count({ where: { customer: { region: { version: { gte: 0 } } } } });
    expect(count, 'orders that reach a region').to.be.within(before, this.ordersSent);
  }

  private readJoined(id: number) {
    return this.tables.order.get(id, JOINS);
  }

  private async readOrder() {
    const id = this.storedOrders[this.pick(this.storedOrders.length)];
    const before = structuredClone(this.acknowledged);
    this.checkOrder(id, await this.readJoined(id), before);
  }

  /** Each joined row is the one referred to, and no older than what was acknowledged before the read began. */
  private checkOrder(id: number, order: Awaited<ReturnType<Workload['readJoined']>>, before: Tally) {
    if (order === undefined) expect.fail(`order ${id} is lost`);
    const checkRow = (table: Table, key: number, row: { id: number; version: number }) => {
      expect(row.id, `the ${table} of order ${id}`).to.equal(key);
      expect(row.version, `${table} ${key}, through order ${id}`).to.be.within(
        before[table][key],
        this.sent[table][key],
      );
    };
    const { customer, lines } = order;
    checkRow('customer', customerOf(id), customer);
    checkRow('region', regionOf(customer.id, customer.version), customer.region);
    expect(lines.map(({ no, productId }) => ({ no, productId }))).to.deep.equal(linesOf(id));
    for (const { productId, product } of lines) checkRow('product', productId, product);
  }
}
