import { expect } from 'chai';
import { t } from '../../src/index.ts';
import { expectFailure, range, shop, useCluster } from './fixture.ts';

const key = { idempotencyKey: 'k'.repeat(256) };
const columns = { bossId: t.int().nullable() };
const WITH_BOSS = shop({ customer: { columns } });
const REFERRING = shop({ customer: { columns, references: { boss: { to: 'customer', by: ['bossId'] } } } });

describe('a bulk call that is repeated under its key after a migration', () => {
  const stage = useCluster();

  async function expectRefusal(first, next, rows, isStream = false) {
    const { grid } = stage;
    const { customer } = grid.tables;
    await grid.migrate(first);
    const put = () => customer.putMany(isStream ? rows.values() : rows, key);
    await put();
    await customer.updateMany({ where: {}, set: { regionId: 7 } });
    expect(await put()).to.equal(rows.length);
    await grid.migrate(next, { allowDrop: true });
    await expectFailure(put(), 'SCHEMA_MISMATCH', /before a migration.*Nothing was stored/);
    expect(await customer.count({ where: { regionId: 7 } })).to.equal(await customer.count());
  }

  it('applies nothing again if a new column makes its batches fill sooner', () => {
    const rows = range(5000).map((id) => ({ id, email: 'x'.repeat(1000) }));
    return expectRefusal(
      shop(),
      shop({ customer: { columns: { memo: t.text().default('y'.repeat(200)) } } }),
      rows,
      true,
    );
  });

  it('applies nothing again if its rows need no longer go parents first', () =>
    expectRefusal(
      REFERRING,
      WITH_BOSS,
      range(40).map((id) => ({ id, bossId: id >> 1 })),
    ));

  it('applies nothing again if a long array must now go in batches', () =>
    expectRefusal(
      WITH_BOSS,
      REFERRING,
      range(17_000).map((id) => ({ id })),
    ));
});
