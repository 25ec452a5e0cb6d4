import type { Insert } from '../src/schema/index.ts';
import type shop from './shop.ts';

type Shop = typeof shop;

export interface ShopSize {
  readonly users: number;
  readonly products: number;
  readonly orders: number;
}

/** The tables are in the order in which they can be loaded. Ids count from 1. */
export interface ShopData {
  readonly country: Insert<Shop, 'country'>[];
  readonly user: Insert<Shop, 'user'>[];
  readonly category: Insert<Shop, 'category'>[];
  readonly supplier: Insert<Shop, 'supplier'>[];
  readonly product: Insert<Shop, 'product'>[];
  readonly order: Insert<Shop, 'order'>[];
  readonly line: Insert<Shop, 'line'>[];
}

const COUNTRIES = { AT: 'Austria', CH: 'Switzerland', FR: 'France', IS: 'Iceland', IT: 'Italy', NO: 'Norway' };
const GIVEN_NAMES = ['Ada', 'Björk', 'Chloé', 'Dario', 'Eirik', 'Fatima', 'Goran', 'Hana', 'Inês', 'Jun'];
const FAMILY_NAMES = ['Berg', 'Costa', 'Dubois', 'Haugen', 'Keller', 'Müller', 'Novák', 'Rossi', 'Sato'];
const DEPARTMENTS = {
  Climbing: ['Rope', 'Harness', 'Ice axe'],
  Camping: ['Tent', 'Stove', 'Lamp'],
  Clothing: ['Jacket', 'Gloves', 'Boots'],
};
const BRANDS = ['Alpine', 'Boreal', 'Cirque', 'Drift', 'Eiger', 'Fjord'];
const STATUSES = ['open', 'paid', 'sent', 'sent'] as const;
const PRODUCTS_PER_SUPPLIER = 50;
const FIRST_ORDER_MS = Date.UTC(2026, 0, 1);
const PRIME = 2 ** 31 - 1;

/** The same seed gives the same shop. As in a real one, a few users and products are in many orders and most in none. */
export function generateShop(size: ShopSize, seed: number = 1): ShopData {
  let state = 1 + (Math.abs(seed) % (PRIME - 1));
  const fraction = (): number => (state = (state * 48_271) % PRIME) / PRIME;
  const upTo = (most: number): number => 1 + Math.floor(fraction() * most);
  const pick = <Item>(items: readonly Item[]): Item => items[upTo(items.length) - 1];
  /** Zipf's law: id k is drawn about 1/k as often as the first. */
  const popular = (most: number): number => Math.floor((most + 1) ** fraction());

  const country = Object.entries(COUNTRIES).map(([code, name]) => ({ code, name }));
  const category: ShopData['category'] = [];
  for (const [department, kinds] of Object.entries(DEPARTMENTS)) {
    const parentId = category.push({ id: category.length + 1, name: department, parentId: null });
    for (const name of kinds) category.push({ id: category.length + 1, name, parentId });
  }
  const kinds = category.filter(({ parentId }) => parentId !== null);

  const user = ids(size.users).map((id) => {
    const name = `${pick(GIVEN_NAMES)} ${pick(FAMILY_NAMES)}`;
    return { id, name, email: `user${id}@example.com`, countryCode: pick(country).code };
  });
  const supplier = ids(Math.ceil(size.products / PRODUCTS_PER_SUPPLIER)).map((id) => ({
    id,
    name: `${pick(FAMILY_NAMES)} & ${pick(FAMILY_NAMES)}`,
    countryCode: pick(country).code,
  }));
  const product = ids(size.products).map((id) => {
    const kind = pick(kinds);
    const name = `${pick(BRANDS)} ${kind.name.toLowerCase()} ${upTo(900)}`;
    return {
      id,
      name,
      price: `${upTo(300)}.${pick(['00', '50', '95'])}`,
      categoryId: kind.id,
      supplierId: pick(supplier).id,
    };
  });
  const order = ids(size.orders).map((id) => ({
    userId: popular(size.users),
    id,
    status: pick(STATUSES),
    placedAt: new Date(FIRST_ORDER_MS + id * 60_000),
  }));
  const line = order.flatMap(({ userId, id: orderId }) =>
    ids(upTo(5)).map((no) => {
      const { id: productId, price } = product[popular(size.products) - 1];
      return { userId, orderId, no, productId, qty: upTo(4), price };
    }),
  );
  return { country, user, category, supplier, product, order, line };
}

function ids(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index + 1);
}
