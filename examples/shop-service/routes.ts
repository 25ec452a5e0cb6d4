import { skip, type Grid } from 'firngrid';
import type shop from 'firngrid/schema/shop';
import { HttpError, type Routes } from './http.ts';

interface Item {
  readonly productId: number;
  readonly qty: number;
}

const PAGE_SIZE = 20;

export function shopRoutes(grid: Grid<typeof shop>): Routes {
  const { product, order, line } = grid.tables;
  return {
    'GET /products': async ({ query }) => {
      const search = query.get('search')?.replace(/[\\%_]/g, '\\$&');
      const page = await product.page({
        where: { name: search === undefined ? skip : { ilike: `%${search}%` } },
        with: { supplier: true },
        orderBy: { name: 'asc' },
        limit: PAGE_SIZE,
        after: query.get('after') ?? undefined,
      });
      return [200, page];
    },

    'DELETE /products/:id': async ({ ids: [id] }) => ((await product.delete(id)) ? [204] : notFound('product')),

    'GET /users/:id/orders': async ({ ids: [userId] }) => {
      const latest = await order.find({
        where: { userId },
        with: { lines: { with: { product: true } } },
        orderBy: { placedAt: 'desc' },
        limit: PAGE_SIZE,
      });
      return [200, latest];
    },

    'PUT /users/:id/orders/:id': async ({ ids: [userId, id], body }) => {
      const items = itemsOf(await body());
      const products = await product.getMany(
        items.map(({ productId }) => productId),
        { select: ['price'] },
      );
      const lines = items.map(({ productId, qty }, index) => {
        const price = products[index]?.price;
        if (price === undefined) throw new HttpError(422, `there is no product ${productId}`);
        return { no: index + 1, productId, qty, price };
      });
      return [201, await order.insert({ userId, id, lines })];
    },

    'GET /users/:id/orders/:id': async ({ ids: [userId, id] }) => {
      const found = await order.get({ userId, id }, { with: { user: true, lines: { with: { product: true } } } });
      return found === undefined ? notFound('order') : [200, found];
    },

    'POST /users/:id/orders/:id/payment': async ({ ids: [userId, id] }) => {
      const paid = await order.update({ userId, id }, { status: 'paid' }, { if: { status: 'open' } });
      return [200, paid];
    },

    'DELETE /users/:id/orders/:id': async ({ ids: [userId, id] }) =>
      (await order.delete({ userId, id })) ? [204] : notFound('order'),

    'GET /revenue': async () => {
      const byCountry = await line.aggregate({
        where: { order: { status: { in: ['paid', 'sent'] } } },
        groupBy: { country: 'order.user.country.name' },
        select: { revenue: { sum: { mul: ['qty', 'price'] } } },
        orderBy: { revenue: 'desc' },
      });
      return [200, byCountry];
    },
  };
}

/** The grid checks the values themselves. */
function itemsOf(body: unknown): readonly Item[] {
  const lines = (body as { lines?: unknown } | null)?.lines;
  if (Array.isArray(lines) && lines.length > 0 && !lines.includes(null)) return lines as Item[];
  throw new HttpError(400, 'expected {"lines": [{"productId": 1, "qty": 1}]}');
}

function notFound(what: string): never {
  throw new HttpError(404, `no such ${what}`);
}
