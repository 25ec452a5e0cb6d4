import { defineSchema, dimension, fact, t } from '../src/schema/index.ts';

/** A bank's trade store: a trade, its legs and their cash flows share one partition. */
export default defineSchema({
  currency: dimension({
    columns: { code: t.text(), name: t.text(), minorUnits: t.int().default(2) },
    key: ['code'],
  }),
  book: dimension({
    columns: { id: t.int(), name: t.text(), desk: t.text(), currencyCode: t.text() },
    key: ['id'],
    references: { currency: { to: 'currency', by: ['currencyCode'], inverse: 'books' } },
  }),
  counterparty: dimension({
    columns: {
      id: t.int(),
      name: t.text(),
      country: t.text(),
      rating: t.enum(['AAA', 'AA', 'A', 'BBB', 'BB', 'B', 'CCC', 'D']).nullable(),
      parentId: t.int().nullable(),
    },
    key: ['id'],
    references: { parent: { to: 'counterparty', by: ['parentId'], inverse: 'subsidiaries' } },
  }),
  instrument: dimension({
    columns: {
      id: t.text(),
      name: t.text(),
      kind: t.enum(['bond', 'equity', 'forward', 'option', 'swap']),
      currencyCode: t.text(),
      issuerId: t.int().nullable(),
      maturesOn: t.date().nullable(),
    },
    key: ['id'],
    references: {
      currency: { to: 'currency', by: ['currencyCode'], inverse: 'instruments' },
      issuer: { to: 'counterparty', by: ['issuerId'], inverse: 'issued' },
    },
  }),
  trade: fact({
    columns: {
      id: t.int(),
      bookId: t.int(),
      counterpartyId: t.int(),
      brokerId: t.int().nullable(),
      status: t.enum(['booked', 'confirmed', 'settled', 'cancelled']).default('booked'),
      tradedAt: t.timestamp().defaultNow(),
    },
    key: ['id'],
    indexes: [
      ['bookId', 'tradedAt'],
      ['counterpartyId', 'tradedAt'],
    ],
    references: {
      book: { to: 'book', by: ['bookId'], inverse: 'trades' },
      counterparty: { to: 'counterparty', by: ['counterpartyId'], inverse: 'trades' },
      broker: { to: 'counterparty', by: ['brokerId'], inverse: 'brokered' },
    },
  }),
  leg: fact({
    columns: {
      tradeId: t.int(),
      no: t.int(),
      instrumentId: t.text(),
      side: t.enum(['pay', 'receive']),
      notional: t.decimal(20, 2),
      rate: t.decimal(12, 8).nullable(),
    },
    key: ['tradeId', 'no'],
    checks: { positive: { notional: { gt: 0 } } },
    references: {
      trade: { to: 'trade', by: ['tradeId'], inverse: 'legs', onDelete: 'cascade' },
      instrument: { to: 'instrument', by: ['instrumentId'], inverse: 'legs' },
    },
  }),
  cashFlow: fact({
    columns: {
      tradeId: t.int(),
      legNo: t.int(),
      no: t.int(),
      dueOn: t.date(),
      amount: t.decimal(20, 2),
      currencyCode: t.text(),
      settled: t.boolean().default(false),
    },
    key: ['tradeId', 'legNo', 'no'],
    indexes: [['dueOn']],
    references: {
      leg: { to: 'leg', by: ['tradeId', 'legNo'], inverse: 'cashFlows', onDelete: 'cascade' },
      currency: { to: 'currency', by: ['currencyCode'], inverse: 'cashFlows' },
    },
  }),
});
