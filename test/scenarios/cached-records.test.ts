import { expect } from 'chai';
import { LINGER_MS } from '../../sim/audit.ts';
import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';
import { onFormedCluster } from './formed.ts';
import { range } from './stage.ts';

const schema = defineSchema({
  region: dimension({
    columns: { id: t.int(), name: t.text(), parentId: t.int().nullable() },
    key: ['id'],
    references: { parent: { to: 'region', by: ['parentId'] } },
  }),
  customer: dimension({
    columns: { id: t.int(), name: t.text(), regionId: t.int() },
    key: ['id'],
    references: { region: { to: 'region', by: ['regionId'] } },
  }),
  order: fact({
    columns: { id: t.int(), customerId: t.int(), regionId: t.int(), note: t.text().nullable() },
    key: ['id'],
    references: { customer: { to: 'customer', by: ['customerId'] }, region: { to: 'region', by: ['regionId'] } },
  }),
});

const [REGIONS, CUSTOMERS, ORDERS] = [8, 150, 450];

describe('joined reads that repeat often enough to be served from kept records', () => {
  for (const nodes of [1, 3]) {
    it(`follow every change to the rows that they include, on ${nodes} node(s)`, () =>
      onFormedCluster(schema, { nodes }, async ({ world, cluster, tables }) => {
        type Name = 'region' | 'customer' | 'order';
        const model: Record<Name, Record<string, any>[]> = { region: [], customer: [], order: [] };
        const put = (table: Name, rows: { id: number }[]) => {
          for (const row of rows) model[table][row.id] = row;
          return tables[table].putMany(rows);
        };
        const change = (table: Name, ids: number[], patch: (id: number) => object) =>
          put(
            table,
            ids.map((id) => ({ ...model[table][id], ...patch(id), id })),
          );
        let names = 0;
        const newName = () => ({ name: `${'é'.repeat(names % 5)}${names++}` });

        const regionOf = (id: number) => ({
          ...model.region[id],
          parent: model.region[model.region[id].parentId] ?? null,
        });
        const withParent = { with: { parent: true } };
        // The first join's records include no other row, so nothing but their own rows' changes can drop them.
        const joins = [
          { with: { customer: true }, of: ({ customerId }: any) => ({ customer: model.customer[customerId] }) },
          {
            with: { customer: { with: { region: withParent } }, region: withParent },
            of: ({ customerId, regionId }: any) => ({
              customer: { ...model.customer[customerId], region: regionOf(model.customer[customerId].regionId) },
              region: regionOf(regionId),
            }),
          },
        ];
        const check = async (after: string) => {
          for (const join of joins) {
            const expected = JSON.stringify(model.order.map((order) => ({ ...order, ...join.of(order) })));
            const got = await Promise.all(range(ORDERS).map((id) => tables.order.get(id, { with: join.with })));
            expect(JSON.stringify(got), `gets after ${after}`).to.equal(expected);
            expect(JSON.stringify(await tables.order.find({ with: join.with })), `find after ${after}`).to.equal(
              expected,
            );
          }
        };

        await change('region', range(REGIONS), () => ({ id: 0, ...newName(), parentId: null }));
        await change('region', range(REGIONS), (id) => ({ parentId: id >> 1 }));
        const newCustomer = (id: number) => ({ id, ...newName(), regionId: id % REGIONS });
        await change('customer', range(CUSTOMERS), newCustomer);
        await change('order', range(ORDERS), (id) => ({
          id,
          customerId: id % CUSTOMERS,
          regionId: 4 + (id % 4),
          note: null,
        }));
        for (const _ of range(4)) await check('loading');

        await change('customer', [3, 77], newName);
        await check('renaming customers');
        await change('region', [2], newName);
        await check('renaming a parent');
        await change('region', [5, 6], (id) => ({ parentId: id === 5 ? null : 6 }));
        await check('giving regions other parents');
        await change('customer', [9], () => ({ regionId: 7 }));
        await check('moving a customer');
        await change('customer', range(CUSTOMERS), newName);
        await check('more changes than are remembered');

        const copySlots = () => cluster.nodes.map(({ node }) => node.store!.tables[1].copies.end);
        const slotsBefore = copySlots();
        const leavers = range(30);
        const theirOrders = range(ORDERS).filter((id) => id % CUSTOMERS < leavers.length);
        await change('order', theirOrders, (id) => ({ customerId: (id % CUSTOMERS) + leavers.length }));
        await tables.customer.deleteMany({ where: { id: { lt: 10 } } });
        await check('moving orders and deleting customers');
        await world.sleep(LINGER_MS);
        await change('customer', [0, 1, 2, 200, 201, 202], newCustomer);
        await change('order', theirOrders, (id) => ({ customerId: (id % 3) + 200 * (id % 2) }));
        await check('new copies took the slots of released ones');
        if (nodes === 1) expect(copySlots()).to.deep.equal(slotsBefore);
      }));
  }
});
