import { fileURLToPath } from 'node:url';
import { connect, openGrid } from 'firngrid';
import type * as code from './code.ts';
import schema from './schema.ts';

const url = process.env.FIRNGRID_URL;
const module = fileURLToPath(new URL('code.ts', import.meta.url));
const grid = url === undefined ? await openGrid({ schema, module, nodes: 3 }) : await connect(url, { schema });
const { procedures, jobs } = grid.module<typeof code>();

await grid.tables.product.putMany([
  { id: 1, name: 'rope', price: 4500, grams: 3200 },
  { id: 2, name: 'ice axe', price: 9000, grams: 600 },
  { id: 3, name: 'tent', price: 30_000, grams: 2500 },
]);
await grid.tables.account.insertMany([1, 2].map((customerId) => ({ customerId, balance: 60_000 })));

const basket = [
  { productId: 1, qty: 2 },
  { productId: 2, qty: 1 },
  { productId: 3, qty: 1 },
];
console.log(await procedures.checkout(1, basket));
console.log(await procedures.checkout(2, [{ productId: 2, qty: 1 }]));
await procedures.checkout(1, basket).catch((error: Error) => console.log(error.message));

await jobs.parcels([1000, 3000, 5000], { into: 'parcelUse' });
console.log(await grid.tables.parcelUse.find({ orderBy: { limitGrams: 'asc' } }));
await grid.close();
