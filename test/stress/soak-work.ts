import { setTimeout as sleep } from 'node:timers/promises';
import shop from '../../schema/shop.ts';
import { connect, type Grid } from '../../src/index.ts';
import { range } from '../client/fixture.ts';

/** Sales are made and cancelled at one rate, so the data stays the same size while every key is new. */
const KEPT_SALES = 2000;
const PRODUCTS = 200;
const BULK_ROWS = 3000;
/** Far longer than a failover takes on a busy machine, so that only a hang fails a task. */
export const TIMEOUT_MS = 60_000;

export class SoakWork {
  readonly grid: Grid<typeof shop>;
  private readonly urls: readonly string[];
  private made = 0;
  /** Oldest first. */
  readonly sales: number[] = [];

  constructor(grid: Grid<typeof shop>, urls: readonly string[]) {
    this.grid = grid;
    this.urls = urls;
  }

  async load() {
    const { country, category, supplier, product } = this.grid.tables;
    await country.insert({ code: 'NO', name: 'Norway' });
    await category.insert({ id: 0, name: 'all' });
    await supplier.insert({ id: 0, name: 'first', countryCode: 'NO' });
    await product.insertMany(range(PRODUCTS).map(productOf));
    while (this.sales.length < KEPT_SALES) await Promise.all(range(100).map(() => this.sell()));
  }

  /** Each kind of work, and how often a second. */
  kinds(): [name: string, perSecond: number, run: (serial: number) => Promise<unknown>][] {
    const { grid } = this;
    const { order, line, product, user } = grid.tables;
    const recent = (serial: number) => this.sales.at(-1 - (serial % 500))!;
    const keyOf = (serial: number) => ({ userId: recent(serial), id: 1 });
    const joined = { user: { with: { country: true } }, lines: { with: { product: true } } } as const;
    return [
      ['sale', 15, () => this.sell().then(() => this.cancelOldest())],
      ['get', 60, (serial) => order.get(keyOf(serial), { with: joined })],
      ['find', 5, (serial) => order.find({ where: { userId: { gte: recent(serial) } }, limit: 1 + (serial % 20) })],
      ['update', 15, (serial) => order.update(keyOf(serial), { status: serial % 2 === 0 ? 'paid' : 'sent' })],
      ['dimension update', 5, (serial) => product.update(serial % PRODUCTS, { name: 'p'.repeat(serial % 90) })],
      ['idempotent write', 2, (serial) => product.put(productOf(serial % 20), { idempotencyKey: `${serial % 20}` })],
      ['failing write', 2, () => product.insert(productOf(0)).catch(ignoring('DUPLICATE_KEY'))],
      ['aggregate', 1, () => line.aggregate({ groupBy: { name: 'product.name' }, select: { qty: { sum: 'qty' } } })],
      ['sql', 1, (serial) => grid.sql(`select count(*) from line where qty > ${serial % 50}`)],
      ['timed-out query', 1, () => line.find({ with: { product: true }, timeoutMs: 1 }).catch(ignoring('UNAVAILABLE'))],
      [
        'transaction',
        3,
        (serial) => {
          const keys = [keyOf(serial), keyOf(serial + 7)];
          return grid.transaction(async ({ tables }) => {
            for (const key of keys) await tables.order.update(key, { status: 'open' });
          });
        },
      ],
      [
        'abandoned scan',
        0.5,
        async () => {
          const scan = user.scan();
          // Only a scan may fail for a change of leader.
          await scan.next().catch(ignoring('CONFLICT'));
          await scan.return!();
        },
      ],
      [
        'subscription',
        0.5,
        async (serial) => {
          const live = order.watch({ where: { userId: { gte: recent(serial) } }, limit: 9, with: joined }, () => {});
          await live.ready.then(() => sleep(1000)).finally(() => live.close());
        },
      ],
      [
        'short-lived client',
        0.5,
        async (serial) => {
          const visitor = await connect(this.urls, { schema: shop, timeoutMs: TIMEOUT_MS });
          await visitor.tables.order.update(keyOf(serial), { status: 'paid' }).finally(() => visitor.close());
        },
      ],
      [
        'bulk insert and delete',
        0.05,
        async (serial) => {
          const first = PRODUCTS + serial * BULK_ROWS;
          await product.insertMany(range(BULK_ROWS, first).map(productOf));
          await product.deleteMany({ where: { id: { gte: first, lt: first + BULK_ROWS } } });
        },
      ],
    ];
  }

  private async sell() {
    const { user, order } = this.grid.tables;
    const id = this.made++;
    await user.insert({ id, name: `user ${id}`, countryCode: 'NO' });
    const lines = range(3).map((no) => ({ no, productId: (id + no) % PRODUCTS, qty: 1 + no, price: '1.00' }));
    await order.insert({ userId: id, id: 1, lines });
    this.sales.push(id);
  }

  private async cancelOldest() {
    const id = this.sales.shift()!;
    await this.grid.tables.order.delete({ userId: id, id: 1 });
    await this.grid.tables.user.delete(id);
  }
}

function productOf(id: number) {
  return { id, name: `product ${id}`, price: '1.00', categoryId: 0, supplierId: 0 };
}

function ignoring(...codes: string[]) {
  return (error: { code?: string }) => {
    if (!codes.includes(error.code!)) throw error;
  };
}
