import { cycle } from '../workload/random.ts';
import { LATEST_COUNT } from '../workload/shop.ts';
import type {
  Customer,
  JoinedLine,
  JoinedOrder,
  JoinedReads,
  Nation,
  NewOrder,
  Order,
  OrderWrites,
  Product,
  Region,
  Supplier,
} from '../workload/shop.ts';
import type { Workload } from '../workload/workload.ts';
import { SCRIPTS } from './valkey-scripts.ts';
import type { Connection } from './valkey-server.ts';

const PREFIXES = { region: 'r', nation: 'n', category: 'g', supplier: 's', customer: 'c', product: 'p' } as const;

function orderText({ id, customerId, status, placedAt }: Order): string {
  return JSON.stringify({ id, customerId, status, placedAt: placedAt.getTime() });
}

/** Times are stored as milliseconds, which are quicker to read back than ISO text. */
function revive<T extends Order>(order: T): T {
  order.placedAt = new Date(order.placedAt);
  return order;
}

/** Each row is a JSON string. An order's lines share one list, and a sorted set indexes each customer's orders. */
export function* normalisedCommands(workload: Workload): Iterable<string[]> {
  const data = workload.dataset();
  for (const [table, prefix] of Object.entries(PREFIXES)) {
    for (const row of data[table as keyof typeof PREFIXES]) yield ['SET', `${prefix}:${row.id}`, JSON.stringify(row)];
  }
  for (const order of data.order) {
    yield ['SET', `o:${order.id}`, orderText(order)];
    yield ['RPUSH', `l:${order.id}`, ...workload.lines(order.id).map((line) => JSON.stringify(line))];
    yield ['ZADD', `co:${order.customerId}`, String(order.placedAt.getTime()), String(order.id)];
  }
}

/** Each order is one JSON string that holds the whole join, so a `get` reads it. */
export function* denormalisedCommands(workload: Workload): Iterable<string[]> {
  for (let id = 1; id <= workload.counts.order; id++) {
    const order = workload.joined(id);
    yield ['SET', `o:${id}`, JSON.stringify({ ...order, placedAt: order.placedAt.getTime() })];
  }
}

/** Joins and checked inserts as Lua scripts, each one round trip. */
export class ValkeyShop implements JoinedReads, OrderWrites {
  protected readonly nextConnection: () => Connection;

  constructor(pool: readonly Connection[]) {
    this.nextConnection = cycle(pool);
  }

  async get(orderId: number): Promise<Order> {
    return revive(JSON.parse(await this.nextConnection().send(['GET', `o:${orderId}`])));
  }

  async joined(orderId: number): Promise<JoinedOrder> {
    return revive(JSON.parse(await this.nextConnection().send(['EVALSHA', SCRIPTS.joined.sha, '0', String(orderId)])));
  }

  async latest(customerId: number): Promise<JoinedOrder[]> {
    const text = await this.nextConnection().send<string>(['EVALSHA', SCRIPTS.latest.sha, '0', String(customerId)]);
    return JSON.parse(text).map(revive);
  }

  insert(order: NewOrder): Promise<unknown> {
    return this.insertOn(this.nextConnection(), order);
  }

  protected insertOn(connection: Connection, order: NewOrder): Promise<unknown> {
    const { id, customerId, lines } = order;
    const command = [
      'EVALSHA',
      SCRIPTS.insert.sha,
      String(4 + lines.length),
      `o:${id}`,
      `l:${id}`,
      `co:${customerId}`,
      `c:${customerId}`,
    ];
    for (const line of lines) command.push(`p:${line.productId}`);
    command.push(String(id), String(order.placedAt.getTime()), orderText(order));
    for (const { no, productId, qty, price } of lines)
      command.push(JSON.stringify({ orderId: id, no, productId, qty, price }));
    return connection.send(command);
  }
}

/** An insert is done once the replica has it. WAIT blocks its connection, so the inserts of one tick share one. */
export class ReplicatedValkeyShop extends ValkeyShop {
  private readonly waits: Map<Connection, Promise<number>> = new Map();

  override async insert(order: NewOrder): Promise<void> {
    const connection = this.nextConnection();
    await Promise.all([this.insertOn(connection, order), this.replicated(connection)]);
  }

  private replicated(connection: Connection): Promise<number> {
    let wait = this.waits.get(connection);
    if (!wait) {
      wait = new Promise((resolve) => {
        process.nextTick(() => {
          this.waits.delete(connection);
          resolve(connection.send(['WAIT', '1', '0']));
        });
      });
      this.waits.set(connection, wait);
    }
    return wait;
  }
}

/** Joins in the client, with one pipelined round trip for each level of references. */
export class ValkeyHops implements JoinedReads {
  private readonly nextConnection: () => Connection;

  constructor(pool: readonly Connection[]) {
    this.nextConnection = cycle(pool);
  }

  async joined(orderId: number): Promise<JoinedOrder> {
    return (await joinOrders(this.nextConnection(), [String(orderId)]))[0];
  }

  async latest(customerId: number): Promise<JoinedOrder[]> {
    const connection = this.nextConnection();
    const ids = await connection.send<string[]>(['ZRANGE', `co:${customerId}`, '0', String(LATEST_COUNT - 1), 'REV']);
    return ids.length === 0 ? [] : joinOrders(connection, ids);
  }
}

function parseAll<T>(texts: readonly string[]): T {
  return JSON.parse(`[${texts.join()}]`);
}

async function fetchRows<T>(connection: Connection, keys: readonly string[]): Promise<T> {
  return parseAll(await connection.send(['MGET', ...keys]));
}

/** The orders all belong to one customer, who is fetched once. */
async function joinOrders(connection: Connection, ids: readonly string[]): Promise<JoinedOrder[]> {
  const [orders, ...lineTexts] = await Promise.all([
    fetchRows<JoinedOrder[]>(
      connection,
      ids.map((id) => `o:${id}`),
    ),
    ...ids.map((id) => connection.send<string[]>(['LRANGE', `l:${id}`, '0', '-1'])),
  ]);
  const lines: JoinedLine[] = [];
  orders.forEach((order, index) => lines.push(...(order.lines = parseAll(lineTexts[index]))));
  const productKeys = lines.map((line) => `p:${line.productId}`);
  const [customer, ...products] = await fetchRows<[Customer, ...Product[]]>(connection, [
    `c:${orders[0].customerId}`,
    ...productKeys,
  ]);
  const supplierKeys = products.map((product) => `s:${product.supplierId}`);
  const [nation, ...suppliers] = await fetchRows<[Nation, ...Supplier[]]>(connection, [
    `n:${customer.nationId}`,
    ...supplierKeys,
  ]);
  const region: Region = JSON.parse(await connection.send(['GET', `r:${nation.regionId}`]));
  lines.forEach((line, index) => (line.product = Object.assign(products[index], { supplier: suppliers[index] })));
  const joinedCustomer = Object.assign(customer, { nation: Object.assign(nation, { region }) });
  for (const order of orders) revive(order).customer = joinedCustomer;
  return orders;
}
