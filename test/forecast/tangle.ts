import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';

/** Composite keys that share a column, a cycle, trees, a junction, checks, and every type. */
export default defineSchema({
  tenant: dimension({ columns: { id: t.uuid(), tier: t.enum(['free', 'paid']) }, key: ['id'] }),
  team: dimension({
    columns: { id: t.int(), leadId: t.text().nullable(), logo: t.bytes(), settings: t.json() },
    key: ['id'],
    references: { lead: { to: 'person', by: ['leadId'] } },
  }),
  person: dimension({
    columns: { id: t.text(), teamId: t.int(), bossId: t.text().nullable(), mail: t.text(), age: t.int() },
    key: ['id'],
    checks: { adult: { age: { gte: 18, lt: 20 } }, mail: { mail: { like: '%@%.org' } } },
    references: { team: { to: 'team', by: ['teamId'] }, boss: { to: 'person', by: ['bossId'] } },
  }),
  item: dimension({
    columns: { tenantId: t.uuid(), no: t.int(), price: t.decimal(4, 2), weight: t.float().nullable() },
    key: ['tenantId', 'no'],
    checks: { cheap: { or: [{ price: { lt: '0.05' } }, { weight: { isNull: true } }] } },
    references: { tenant: { to: 'tenant', by: ['tenantId'] } },
  }),
  sale: fact({
    columns: { tenantId: t.uuid(), id: t.bigint(), sellerId: t.text(), at: t.timestamp(), day: t.date() },
    key: ['tenantId', 'id'],
    indexes: [['at']],
    references: { tenant: { to: 'tenant', by: ['tenantId'] }, seller: { to: 'person', by: ['sellerId'] } },
  }),
  line: fact({
    columns: { tenantId: t.uuid(), saleId: t.bigint(), itemNo: t.int(), gift: t.boolean() },
    key: ['tenantId', 'saleId', 'itemNo'],
    references: { sale: { to: 'sale', by: ['tenantId', 'saleId'] }, item: { to: 'item', by: ['tenantId', 'itemNo'] } },
  }),
});
