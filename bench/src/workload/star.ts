/** Each arm of the star: firngrid's path from a line, and the SQL column with the joins that reach it. */
const ORDER = 'join "order" o on o.id = l."orderId"';
const CUSTOMER_NATION = [ORDER, 'join customer c on c.id = o."customerId"', 'join nation n on n.id = c."nationId"'];
const PRODUCT = 'join product p on p.id = l."productId"';

export const GROUPS = {
  region: {
    path: 'order.customer.nation.region.name',
    column: 'r.name',
    joins: [...CUSTOMER_NATION, 'join region r on r.id = n."regionId"'],
  },
  nation: { path: 'order.customer.nation.name', column: 'n.name', joins: CUSTOMER_NATION },
  status: { path: 'order.status', column: 'o.status', joins: [ORDER] },
  category: {
    path: 'product.category.name',
    column: 'g.name',
    joins: [PRODUCT, 'join category g on g.id = p."categoryId"'],
  },
  origin: {
    path: 'product.supplier.nation.name',
    column: 'sn.name',
    joins: [PRODUCT, 'join supplier s on s.id = p."supplierId"', 'join nation sn on sn.id = s."nationId"'],
  },
} as const;

export const MEASURES = {
  revenue: { aggregate: { sum: { mul: ['qty', 'price'] } }, sql: 'sum(l.qty * l.price)::varchar' },
  units: { aggregate: { sum: 'qty' }, sql: 'sum(l.qty)::double' },
  dearest: { aggregate: { max: 'price' }, sql: 'max(l.price)::varchar' },
} as const;

/** One measure and a count of all lines, grouped by a column from the order's side and one from the product's. */
export interface StarQuery {
  readonly groups: readonly [keyof typeof GROUPS, keyof typeof GROUPS];
  readonly measure: keyof typeof MEASURES;
}

/** No two have the same shape, so each is new to a plan cache. */
export const STAR_QUERIES: readonly StarQuery[] = (['revenue', 'units', 'dearest'] as const).flatMap((measure) =>
  (['region', 'nation', 'status'] as const).flatMap((buyer) =>
    (['category', 'origin'] as const).map((goods): StarQuery => ({ groups: [buyer, goods], measure })),
  ),
);

export function starSql({ groups, measure }: StarQuery): string {
  const columns = groups.map((name) => `${GROUPS[name].column} as ${name}`);
  const joins = groups.flatMap((name) => GROUPS[name].joins);
  return `select ${columns.join(', ')}, ${MEASURES[measure].sql} as ${measure}, count(*)::double as lines
    from line l ${joins.join(' ')} group by 1, 2 order by 1, 2`;
}
