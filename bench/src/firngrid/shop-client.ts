import type { Grid } from 'firngrid';
import { LATEST_COUNT, type Dataset, type JoinedReads, type NewOrder, type OrderWrites } from '../workload/shop.ts';
import { GROUPS, MEASURES, type StarQuery } from '../workload/star.ts';
import type { schema } from './schema.ts';

export type ShopGrid = Grid<typeof schema>;
export type ShopTables = ShopGrid['tables'];

/** The workload's operations through the public API. Each call builds its query anew, as application code does. */
export class ShopClient implements JoinedReads, OrderWrites {
  readonly grid: ShopGrid;
  readonly tables: ShopTables;

  constructor(grid: ShopGrid) {
    this.grid = grid;
    this.tables = grid.tables;
  }

  async load(data: Dataset): Promise<void> {
    const { region, nation, category, supplier, customer, product, order, line } = this.tables;
    await region.insertMany(data.region);
    await nation.insertMany(data.nation);
    await category.insertMany(data.category);
    await supplier.insertMany(data.supplier);
    await customer.insertMany(data.customer);
    await product.insertMany(data.product);
    await order.insertMany(data.order);
    await line.insertMany(data.line);
  }

  get(orderId: number): Promise<unknown> {
    return this.tables.order.get(orderId);
  }

  joined(orderId: number): Promise<unknown> {
    return this.tables.order.get(orderId, {
      with: {
        customer: { with: { nation: { with: { region: true } } } },
        lines: { with: { product: { with: { supplier: true } } } },
      },
    });
  }

  latest(customerId: number): Promise<unknown> {
    return this.tables.order.find({
      where: { customerId },
      orderBy: { placedAt: 'desc' },
      limit: LATEST_COUNT,
      with: {
        customer: { with: { nation: { with: { region: true } } } },
        lines: { with: { product: { with: { supplier: true } } } },
      },
    });
  }

  insert(order: NewOrder): Promise<unknown> {
    return this.tables.order.insert(order);
  }

  star({ groups, measure }: StarQuery): Promise<unknown> {
    return this.tables.line.aggregate({
      groupBy: Object.fromEntries(groups.map((name) => [name, GROUPS[name].path])),
      select: { [measure]: MEASURES[measure].aggregate, lines: { count: true } },
      orderBy: groups.map((name) => ({ [name]: 'asc' as const })),
    });
  }
}
