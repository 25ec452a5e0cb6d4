import { Random, Zipf } from './random.ts';
import { range } from './workload.ts';

export const OPENING_CENTS = 1_000_000_000;
const ROWS = 200_000;
const MOST_LINES = 7;
const MOST_OF_ONE = 3;

export interface Basket {
  readonly customerId: number;
  readonly items: { productId: number; qty: number }[];
}

export interface Receipt {
  readonly no: number;
  readonly total: number;
  readonly balance: number;
}

/** The checkout of `examples/checkout`. */
export interface Till {
  checkout(basket: Basket): Promise<Receipt>;
  /** The order's lines, each as its product, quantity and price. */
  lines(customerId: number, no: number): Promise<number[][]>;
}

/** Of customers, and of products. */
export function rowsAt(scale: number): number {
  return Math.max(100, Math.round(ROWS * scale));
}

export function priceOf(productId: number): number {
  return 100 + ((productId * 7919) % 4000);
}

/** Customers are uniform, and products Zipf-skewed. */
export function baskets(seed: number, rows: number): () => Basket {
  const random = new Random(seed, 0, 0);
  const products = new Zipf(rows);
  return () => ({
    customerId: random.upTo(rows),
    items: range(random.upTo(MOST_LINES)).map(() => ({
      productId: products.draw(random),
      qty: random.upTo(MOST_OF_ONE),
    })),
  });
}

/** The stores start with one order for each customer. */
export function firstOrders(seed: number, rows: number): Basket[] {
  const next = baskets(seed + 1, rows);
  return range(rows).map((at) => ({ customerId: at + 1, items: next().items }));
}
