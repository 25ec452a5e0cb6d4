import { cycle, Random, Zipf } from './random.ts';
import { LATEST_COUNT, TABLE_NAMES } from './shop.ts';
import type {
  Category,
  Customer,
  Dataset,
  JoinedOrder,
  Line,
  Nation,
  NewLine,
  NewOrder,
  Order,
  Product,
  Region,
  Supplier,
  TableName,
} from './shop.ts';

const STREAM = { supplier: 1, customer: 2, product: 3, order: 4, lineCount: 5, lines: 6, requests: 7 } as const;
const REGIONS = ['Africa', 'America', 'Asia', 'Europe', 'Oceania'];
const GIVEN_NAMES = ['Ada', 'Ben', 'Carla', 'Dev', 'Elena', 'Femi', 'Grace', 'Hugo', 'Zoë', 'Søren'];
const FAMILY_NAMES = ['Adams', 'Brown', 'Clarke', 'Evans', 'Khan', 'Novak', 'Okafor', 'Silva', 'Müller', '田中'];
const FINISHES = ['Brushed', 'Folding', 'Heavy', 'Light', 'Matte', 'Oak', 'Plain', 'Steel', 'Woven', 'Crème'];
const GOODS = ['basket', 'bench', 'chair', 'kettle', 'lamp', 'mirror', 'rack', 'shelf', 'table', 'чайник'];
const STATUSES = ['open', 'paid', 'sent', 'delivered'];

const FIRST_ORDER_AT = Date.UTC(2024, 0, 1);
const TRADING_MS = 730 * 86_400_000;
const BASE_SIZE = 200_000;
const REQUEST_KEYS = 1 << 20;
const NEW_ORDER_SAMPLES = 1 << 15;

function money(cents: number): string {
  return (cents / 100).toFixed(2);
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** The shop's rows and the right answers, each a pure function of the seed, the scale and an id. */
export class Workload {
  readonly counts: Readonly<Record<TableName, number>>;
  readonly rowCount: number;
  readonly customers: Zipf;
  private readonly products: Zipf;
  private readonly suppliers: Zipf;
  private readonly seed: number;
  private lastOrderId: number;

  constructor(scale: number, seed: number) {
    const size = Math.ceil(BASE_SIZE * scale);
    const supplier = Math.ceil(size / 20);
    this.seed = seed;
    this.lastOrderId = size;
    this.customers = this.products = new Zipf(size);
    this.suppliers = new Zipf(supplier);
    let line = 0;
    for (let id = 1; id <= size; id++) line += this.lineCount(id);
    this.counts = { region: 5, nation: 25, category: 20, supplier, customer: size, product: size, order: size, line };
    this.rowCount = TABLE_NAMES.reduce((total, name) => total + this.counts[name], 0);
  }

  region(id: number): Region {
    return { id, name: REGIONS[id - 1] };
  }

  nation(id: number): Nation {
    return { id, name: `Nation ${id}`, regionId: 1 + (id % this.counts.region) };
  }

  category(id: number): Category {
    return { id, name: `Category ${id}` };
  }

  supplier(id: number): Supplier {
    const random = new Random(this.seed, STREAM.supplier, id);
    return { id, name: `${random.pick(FAMILY_NAMES)} Supply ${id}`, nationId: random.upTo(this.counts.nation) };
  }

  customer(id: number): Customer {
    const random = new Random(this.seed, STREAM.customer, id);
    const name = `${random.pick(GIVEN_NAMES)} ${random.pick(FAMILY_NAMES)}`;
    return { id, name, email: `user${id}@example.com`, nationId: random.upTo(this.counts.nation) };
  }

  product(id: number): Product {
    const random = new Random(this.seed, STREAM.product, id);
    return {
      id,
      name: `${random.pick(FINISHES)} ${random.pick(GOODS)} ${id}`,
      price: money(random.upTo(50_000)),
      supplierId: this.suppliers.draw(random),
      categoryId: random.upTo(this.counts.category),
    };
  }

  /** No two orders have the same time, so "latest" needs no tie-break. */
  order(id: number): Order {
    const random = new Random(this.seed, STREAM.order, id);
    const placedAt = new Date(FIRST_ORDER_AT + (id - 1) * Math.floor(TRADING_MS / this.counts.order));
    return { id, customerId: this.customers.draw(random), status: random.pick(STATUSES), placedAt };
  }

  lines(orderId: number): Line[] {
    return this.newLines(orderId).map((line) => ({ orderId, ...line }));
  }

  newOrder(id: number): NewOrder {
    return { ...this.order(id), lines: this.newLines(id) };
  }

  /** The answer to a joined read of this order. */
  join({ lines, ...order }: NewOrder): JoinedOrder {
    const customer = this.customer(order.customerId);
    const nation = this.nation(customer.nationId);
    return {
      ...order,
      customer: { ...customer, nation: { ...nation, region: this.region(nation.regionId) } },
      lines: lines.map((line) => {
        const product = this.product(line.productId);
        return { orderId: order.id, ...line, product: { ...product, supplier: this.supplier(product.supplierId) } };
      }),
    };
  }

  joined(orderId: number): JoinedOrder {
    return this.join(this.newOrder(orderId));
  }

  latest(customerIds: readonly number[]): Map<number, JoinedOrder[]> {
    const answers = new Map(customerIds.map((id): [number, JoinedOrder[]] => [id, []]));
    for (let id = this.counts.order; id > 0; id--) {
      const orders = answers.get(this.order(id).customerId);
      if (orders && orders.length < LATEST_COUNT) orders.push(this.joined(id));
    }
    return answers;
  }

  /** Each table is generated as it is read, once. */
  dataset(): Dataset {
    return {
      region: this.generate('region', (id) => [this.region(id)]),
      nation: this.generate('nation', (id) => [this.nation(id)]),
      category: this.generate('category', (id) => [this.category(id)]),
      supplier: this.generate('supplier', (id) => [this.supplier(id)]),
      customer: this.generate('customer', (id) => [this.customer(id)]),
      product: this.generate('product', (id) => [this.product(id)]),
      order: this.generate('order', (id) => [this.order(id)]),
      line: this.generate('order', (id) => this.lines(id)),
    };
  }

  /** Orders to ask for, uniformly. */
  orderIds(): () => number {
    const random = new Random(this.seed, STREAM.requests, 0);
    return () => random.upTo(this.counts.order);
  }

  /** Customers to ask for, each as often as they order. Drawn ahead, to keep the search out of the timing. */
  customerIds(): () => number {
    const random = new Random(this.seed, STREAM.requests, 1);
    return cycle(Array.from({ length: REQUEST_KEYS }, () => this.customers.draw(random)));
  }

  /** An id that no stored order has, and that is never given out again. */
  freshOrderId(): number {
    return ++this.lastOrderId;
  }

  /** Orders to insert. Their contents are drawn ahead, so making one costs two small objects. */
  newOrders(): () => NewOrder {
    const nextSample = cycle(range(NEW_ORDER_SAMPLES).map((index) => this.newOrder(this.counts.order + index + 1)));
    return () => {
      const { customerId, status, lines } = nextSample();
      const id = this.freshOrderId();
      return { id, customerId, status, placedAt: new Date(FIRST_ORDER_AT + TRADING_MS + id), lines };
    };
  }

  private lineCount(orderId: number): number {
    return new Random(this.seed, STREAM.lineCount, orderId).upTo(7);
  }

  private newLines(orderId: number): NewLine[] {
    const random = new Random(this.seed, STREAM.lines, orderId);
    const lines: NewLine[] = [];
    for (let no = 1, count = this.lineCount(orderId); no <= count; no++) {
      lines.push({
        no,
        productId: this.products.draw(random),
        qty: random.upTo(10),
        price: money(random.upTo(50_000)),
      });
    }
    return lines;
  }

  private *generate<T>(table: TableName, rowsFor: (id: number) => T[]): Iterable<T> {
    for (let id = 1; id <= this.counts[table]; id++) yield* rowsFor(id);
  }
}
