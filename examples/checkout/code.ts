import { GridError, job, procedure } from 'firngrid';
import schema from './schema.ts';

export interface Item {
  productId: number;
  qty: number;
}

const DISCOUNT_FROM = 10_000;

/** Prices a basket, charges the account, and stores the order under the customer's next number: all of that, or nothing. */
export const checkout = procedure(
  schema,
  'account',
  ({ account, order, product }, customerId: number, basket: Item[]) => {
    if (basket.length === 0) throw new GridError('PRECONDITION_FAILED', 'the basket is empty');
    const ids = basket.map(({ productId }) => productId);
    const products = product.getMany(ids, { select: ['price'] });
    const lines = basket.map(({ productId, qty }, at) => ({ no: at + 1, productId, qty, price: products[at].price }));
    const listed = lines.reduce((sum, { qty, price }) => sum + qty * price, 0);
    const total = listed >= DISCOUNT_FROM ? listed - Math.floor(listed / 10) : listed;

    const charged = account.update(customerId, { balance: { decrement: total }, orderCount: { increment: 1 } });
    if (charged.balance < 0)
      throw new GridError('PRECONDITION_FAILED', `the account is ${-charged.balance} cents short`);
    order.insert({ customerId, no: charged.orderCount, total, lines });
    return { no: charged.orderCount, total, balance: charged.balance };
  },
);

/**
 * Which parcels would the orders have needed, given a carrier's weight limits? Where an item goes depends on where
 * every heavier one went, which no join or aggregate can say.
 */
export const parcels = job(schema, 'order', {
  select: ['no'],
  with: { lines: { select: ['qty'], with: { product: { select: ['grams'] } } } },
  *map({ lines }, limits: number[]) {
    const items = lines.flatMap(({ qty, product }) => Array<number>(qty).fill(product.grams));
    for (const grams of pack(items, Math.max(...limits))) {
      const fitting = limits.filter((limit) => limit >= grams);
      if (fitting.length === 0) throw new Error(`no parcel takes an item of ${grams} g`);
      yield [Math.min(...fitting), { parcels: 1, grams }];
    }
  },
  reduce: (left, right) => ({ parcels: left.parcels + right.parcels, grams: left.grams + right.grams }),
  finish: (limitGrams, { parcels, grams }) => ({
    limitGrams,
    parcels,
    percentFull: Math.round((100 * grams) / (parcels * limitGrams)),
  }),
});

/** First-fit decreasing bin packing. Gives each parcel's weight. */
function pack(items: number[], limit: number): number[] {
  const weights: number[] = [];
  for (const item of items.sort((left, right) => right - left)) {
    const at = weights.findIndex((weight) => weight + item <= limit);
    if (at < 0) weights.push(item);
    else weights[at] += item;
  }
  return weights;
}
