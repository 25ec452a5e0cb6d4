import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';

/** A cycle with nothing nullable, unique values, and two levels of facts that are partitioned outside their keys. */
export default defineSchema({
  store: dimension({
    columns: { id: t.int(), managerId: t.int(), code: t.text() },
    key: ['id'],
    unique: { code: ['code'] },
    references: { manager: { to: 'staff', by: ['managerId'] } },
  }),
  staff: dimension({
    columns: { id: t.int(), storeId: t.int(), mail: t.text().nullable() },
    key: ['id'],
    unique: { mail: ['mail'] },
    references: { store: { to: 'store', by: ['storeId'] } },
  }),
  sale: fact({
    columns: { id: t.int(), staffId: t.int() },
    key: ['id'],
    references: { staff: { to: 'staff', by: ['staffId'] } },
  }),
  line: fact({
    columns: { id: t.int(), saleId: t.int(), no: t.int() },
    key: ['id'],
    unique: { place: ['saleId', 'no'] },
    references: { sale: { to: 'sale', by: ['saleId'] } },
  }),
  remark: fact({
    columns: { id: t.int(), lineId: t.int(), saleId: t.int() },
    key: ['id'],
    references: { line: { to: 'line', by: ['lineId'] } },
  }),
});
