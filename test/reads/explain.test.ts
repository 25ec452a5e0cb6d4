import { expect } from 'chai';
import { useShop } from './fixture.ts';

describe('explain', () => {
  const shop = useShop();
  const hops = ({ hops: all }: { hops: readonly { path: string; how: string }[] }) =>
    all.map(({ path, how }) => `${path}: ${how}`);

  it('shows the partitions that a filter leaves', async () => {
    const { line } = shop.tables;
    const { leader } = await shop.grid.locate('order', 1);
    expect(await line.explain({ where: { orderId: 1 } })).to.deep.include({
      table: 'line',
      partitions: 1,
      nodes: [leader],
    });
    expect(await line.explain({ where: { order: { id: 1 } } })).to.deep.include({ partitions: 1, nodes: [leader] });
    expect(await line.explain({ where: { or: [{ orderId: 1 }, { orderId: { in: [1] }, no: 2 }] } })).to.include({
      partitions: 1,
    });
    expect(await line.explain({ where: { orderId: { in: [] } } })).to.deep.include({ partitions: 0, nodes: [] });
    expect(await line.explain({ where: { or: [{ orderId: 1 }, { no: 2 }] } })).to.include({
      partitions: 16,
      access: 'scan',
    });
  });

  it('names the index', async () => {
    const plan = await shop.tables.order.explain({
      where: { customerId: 1 },
      orderBy: { placedAt: 'desc' },
      limit: 20,
    });
    expect(plan).to.deep.include({ access: 'index', index: ['customerId', 'placedAt'], stopsAtLimit: true, hops: [] });
  });

  it('lists every hop, in filters, orders, fields and measures', async () => {
    const { order, line, region } = shop.tables;
    const joined = await order.explain({
      where: { lines: { some: { product: { name: 'x' } } } },
      orderBy: { 'customer.region.name': 'asc' },
      with: { customer: { with: { orders: { with: { lines: true } } } } },
    });
    expect(hops(joined)).to.have.members([
      'lines: local',
      'lines.product: local',
      'customer: local',
      'customer.region: local',
      'customer.orders: second step',
      'customer.orders.lines: local',
    ]);
    const measured = await line.explain({
      groupBy: ['order.status'],
      select: { n: { count: true, where: { product: { lines: { none: {} } } } } },
    });
    expect(hops(measured)).to.have.members(['order: local', 'product: local', 'product.lines: second step']);
    expect(hops(await region.explain({ with: { customers: { with: { region: true } } } }))).to.have.members([
      'customers: second step',
      'customers.region: borrowed',
    ]);
  });

  it('shows that a semi-join is narrowed by the key beside it', async () => {
    const step = async (where: object) =>
      (await shop.loose.customer.explain({ where: { ...where, orders: { some: {} } } })).hops[0].step;
    expect(await step({})).to.include({ access: 'scan', routing: 'all' });
    expect(await step({ id: 1 })).to.include({ access: 'index' });
  });
});
