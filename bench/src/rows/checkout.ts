import { deepStrictEqual, rejects } from 'node:assert';
import { FirngridTill } from '../firngrid/till.ts';
import { type Result, timesBetter } from '../measure/figure.ts';
import { IN_FLIGHT } from '../measure/timing.ts';
import { PostgresTill } from '../peers/postgres-till.ts';
import { type Basket, baskets, firstOrders, priceOf, rowsAt, type Till } from '../workload/checkout.ts';
import { firngridAgainst, row, type Row, type Run } from './row.ts';
import { using } from './stores.ts';

const TOO_MANY = 400_000;

/** Two checkouts must charge and number as the example says, and those that fail between them must leave no trace. */
async function check(till: Till, basket: Basket): Promise<void> {
  const { customerId, items } = basket;
  const listed = items.reduce((sum, { productId, qty }) => sum + qty * priceOf(productId), 0);
  const total = listed >= 10_000 ? listed - Math.floor(listed / 10) : listed;
  const first = await till.checkout(basket);
  const dear = [1, 2, 3, 4, 5].reduce((dearest, id) => (priceOf(id) > priceOf(dearest) ? id : dearest));
  for (const item of [
    { productId: dear, qty: TOO_MANY },
    { productId: -1, qty: 1 },
    { productId: 1, qty: 0 },
  ])
    await rejects(till.checkout({ customerId, items: [...items, item] }));
  deepStrictEqual({ ...(await till.checkout(basket)) }, { no: first.no + 1, total, balance: first.balance - total });
  deepStrictEqual(
    await till.lines(customerId, first.no),
    items.map(({ productId, qty }) => [productId, qty, priceOf(productId)]),
  );
}

async function compare(run: Run, ours: FirngridTill, peer: PostgresTill): Promise<Result[]> {
  const next = baskets(run.options.seed, rowsAt(run.options.scale));
  const [firngrid, checked, unchecked] = await firngridAgainst<Till>(
    run,
    { client: ours, nodes: [ours.node] },
    {
      entrants: [peer.entrant(true), peer.entrant(false)],
      inFlight: IN_FLIGHT,
      unit: '/s',
      check: (till) => check(till, next()),
      call: (till) => till.checkout(next()),
    },
  );
  return [
    timesBetter('a checkout as a procedure', firngrid, checked, 3),
    timesBetter('a checkout as a procedure, against a function that checks no foreign keys', firngrid, unchecked),
  ];
}

export const checkout: Row = row([], (_, run) => {
  const orders = firstOrders(run.options.seed, rowsAt(run.options.scale));
  return using(FirngridTill.open(orders), (ours) =>
    using(PostgresTill.open(orders), (peer) => compare(run, ours, peer)),
  );
});
