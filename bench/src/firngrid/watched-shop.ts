import { deepStrictEqual, strictEqual } from 'node:assert';
import type { Live } from 'firngrid';
import { range } from '../workload/workload.ts';
import { Cluster } from './cluster.ts';

export const ORDERS_EACH = 10;
/** Writes go to this many customers, however many are watched. */
export const BUSY_CUSTOMERS = 100;
const NATIONS = 25;

export type Changed = 'order' | 'customer';

const WITH = { customer: { with: { nation: { with: { region: true } } } } } as const;

function queryFor(customerId: number): { where: { customerId: number }; with: typeof WITH } {
  return { where: { customerId }, with: WITH };
}

function* numbered<Row>(count: number, rowOf: (id: number) => Row): Generator<Row> {
  for (let id = 0; id < count; id++) yield rowOf(id);
}

/** A cluster whose one client watches some customers' orders, each joined to its customer, nation and region. */
export class WatchedShop {
  readonly cluster: Cluster;
  private subscriptions: readonly Live<unknown>[] = [];
  private readonly idle: number[] = range(BUSY_CUSTOMERS);
  private readonly waiters: (((changes: number) => void) | undefined)[] = [];
  private writes: number = 0;

  private constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  static async open(nodes: number, orders: number, subscriptions: number): Promise<WatchedShop> {
    const shop = new WatchedShop(await Cluster.start(nodes));
    const { region, nation, customer, order } = shop.cluster.client.tables;
    await region.insert({ id: 0, name: 'Europe' });
    await nation.insertMany(numbered(NATIONS, (id) => ({ id, name: `Nation ${id}`, regionId: 0 })));
    await customer.insertMany(
      numbered(Math.ceil(orders / ORDERS_EACH), (id) => ({
        id,
        name: `Customer ${id}`,
        email: `c${id}@example.com`,
        nationId: id % NATIONS,
      })),
    );
    await order.insertMany(
      numbered(orders, (id) => ({
        id,
        customerId: Math.floor(id / ORDERS_EACH),
        status: 'open',
        placedAt: new Date(id * 1000),
      })),
    );
    shop.subscriptions = range(subscriptions).map((id) =>
      order.watch(queryFor(id), (_, changes) => shop.waiters[id]?.(changes.length)),
    );
    await Promise.all(shop.subscriptions.map(({ ready }) => ready));
    return shop;
  }

  /** One of the joined rows. */
  get sample(): unknown {
    return this.subscriptions[0].current[0];
  }

  /** Writes one row. Resolves, once the write has too, to the time at which the listener heard of it. */
  async change(table: Changed): Promise<number> {
    const { order, customer } = this.cluster.client.tables;
    const id = this.idle.shift()!;
    const text = `changed ${++this.writes}`;
    let heardAt = NaN;
    const heard = new Promise<number>((resolve) => {
      this.waiters[id] = (changes) => {
        heardAt = performance.now();
        resolve(changes);
      };
    });
    await (table === 'order'
      ? order.update(id * ORDERS_EACH + (this.writes % ORDERS_EACH), { status: text })
      : customer.update(id, { name: text }));
    strictEqual(await heard, table === 'order' ? 1 : ORDERS_EACH);
    this.idle.push(id);
    return heardAt;
  }

  /** Every subscription follows its stream, and the busy ones equal a fresh query. */
  async check(): Promise<void> {
    for (const id of range(BUSY_CUSTOMERS)) {
      deepStrictEqual(this.subscriptions[id].current, await this.cluster.client.tables.order.find(queryFor(id)));
    }
    deepStrictEqual([...new Set(this.subscriptions.map(({ state }) => state))], ['live']);
  }

  close(): Promise<void> {
    return this.cluster.close();
  }
}
