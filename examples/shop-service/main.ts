import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { connect, openGrid, type Grid } from 'firngrid';
import shop from 'firngrid/schema/shop';
import { generateShop } from 'firngrid/schema/shop-data';
import { listener } from './http.ts';
import { shopRoutes } from './routes.ts';

async function sampleGrid(): Promise<Grid<typeof shop>> {
  const grid = await openGrid({ schema: shop });
  const data = generateShop({ users: 100, products: 200, orders: 500 });
  await grid.tables.country.insertMany(data.country);
  await grid.tables.user.insertMany(data.user);
  await grid.tables.category.insertMany(data.category);
  await grid.tables.supplier.insertMany(data.supplier);
  await grid.tables.product.insertMany(data.product);
  await grid.tables.order.insertMany(data.order);
  await grid.tables.line.insertMany(data.line);
  return grid;
}

const { FIRNGRID_URL: url, FIRNGRID_TOKEN: token, PORT: port = '3000' } = process.env;
const grid = url === undefined ? await sampleGrid() : await connect(url.split(','), { schema: shop, token });

const server = createServer(listener(shopRoutes(grid))).listen(Number(port), '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => server.close(() => void grid.close()));
