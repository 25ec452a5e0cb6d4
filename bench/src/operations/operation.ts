import type { ShopClient, ShopTables } from '../firngrid/shop-client.ts';
import type { NewOrder } from '../workload/shop.ts';
import { range, type Workload } from '../workload/workload.ts';

/** How a call's time should grow with the tables. A logarithm counts as constant, and a sort as linear. */
export type Growth = 'constant' | 'linear';

/** A loaded cluster of one size. */
export interface Shop extends ShopTables {
  readonly client: ShopClient;
  readonly workload: Workload;
  /** An id that an order, a customer and a product all have. */
  readonly anyId: () => number;
  /** The customer with the most orders, whose share is about the same at every size. */
  readonly busiest: number;
  /** A customer and a product that have the same few orders at every size. */
  readonly regular: number;
}

/** `id` is new for each call, and no row has it. */
export type Step = (shop: Shop, id: number) => Promise<unknown>;

export interface Operation {
  readonly name: string;
  readonly growth: Growth;
  readonly run: Step;
  /** Not timed. Together they leave the tables at their size. */
  readonly before?: Step;
  readonly after?: Step;
}

type Around = Pick<Operation, 'before' | 'after'>;

const ORDERS_OF_A_REGULAR = 10;
const IDS_IN_A_BLOCK = 1000;

export function constant(name: string, run: Step, around?: Around): Operation {
  return { name, growth: 'constant', run, ...around };
}

export function linear(name: string, run: Step, around?: Around): Operation {
  return { name, growth: 'linear', run, ...around };
}

/** More unused ids, which belong to this one. */
export function idsUnder(id: number, count: number): number[] {
  return range(count).map((index) => -(id * IDS_IN_A_BLOCK + index));
}

export function orderOf(id: number, customerId: number, productId: number): NewOrder {
  const lines = range(4).map((index) => ({ no: index + 1, productId, qty: 1, price: '9.99' }));
  return { id, customerId, status: 'new', placedAt: new Date(Math.abs(id)), lines };
}

export function addCustomer({ customer, workload }: Shop, id: number): Promise<unknown> {
  return customer.insert(workload.customer(id));
}

export async function addRegular(shop: Shop, id: number): Promise<void> {
  await Promise.all([addCustomer(shop, id), shop.product.insert(shop.workload.product(id))]);
  await shop.order.insertMany(idsUnder(id, ORDERS_OF_A_REGULAR).map((orderId) => orderOf(orderId, id, id)));
}

export async function removeRegular({ order, customer, product }: Shop, id: number): Promise<void> {
  await order.deleteMany({ where: { id: { in: idsUnder(id, ORDERS_OF_A_REGULAR) } } });
  await Promise.all([customer.delete(id), product.delete(id)]);
}
