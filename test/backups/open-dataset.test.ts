import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { expectTypeOf } from 'expect-type';
import { defineSchema, dimension, fact, openBackups, openDataset, openGrid, t } from '../../src/index.ts';
import { scratchFolder } from '../support/processes.ts';
import { contentsOf, failureOf, fill, ledger, transfer } from './ledger.ts';

const SAMPLE = fileURLToPath(new URL('sample', import.meta.url));

describe('openDataset, on a backup', () => {
  const bucket = scratchFolder();
  let expected: Awaited<ReturnType<typeof contentsOf>>;

  before(async () => {
    const grid = await openGrid({ schema: ledger, partitions: 4, bucket });
    await fill(grid);
    await grid.backups.take();
    await transfer(grid, 'only', 1, 2, 5);
    await grid.backups.take();
    expected = await contentsOf(grid);
    await grid.close();
  });

  it('reads any version with joins, types and SQL, and changes nothing in the bucket', async () => {
    const files = readdirSync(bucket, { recursive: true });
    const newest = await openDataset(bucket, { schema: ledger });
    const first = await openDataset(bucket, { version: 1 });
    try {
      expect(newest).to.include({ kind: 'backup', name: 'main', version: 2 });
      expect(await contentsOf(newest)).to.eql(expected);
      const entry = await newest.tables.entry.get('only+', { with: { account: { with: { owner: true } } } });
      expectTypeOf(entry!.account.owner.email).toEqualTypeOf<string>();
      expectTypeOf(newest.tables.entry).not.toHaveProperty('insert');
      expect(entry!.account.owner.email).to.equal('öwner2@example.com');
      expect(await newest.sql('select id from account where balance > $1', [0])).to.eql([{ id: 2 }]);
      expect(await first.tables.entry.count()).to.equal(0);
    } finally {
      await Promise.all([newest.close(), first.close()]);
    }
    expect(readdirSync(bucket, { recursive: true })).to.eql(files);
  });

  it('takes no write', async () => {
    const opened = await openDataset(bucket);
    const { account, owner } = opened.tables as never as Record<
      string,
      Record<string, (...all: unknown[]) => Promise<unknown>>
    >;
    const writes = [
      account.update(1, { balance: 9 }),
      owner.insert({ id: 99, email: 'x' }),
      opened.sql('delete from entry'),
    ];
    const failures = await Promise.all(writes.map(failureOf)).finally(() => opened.close());
    expect(failures.map(({ code }) => code)).to.eql(['READ_ONLY', 'READ_ONLY', 'READ_ONLY']);
  });

  it('takes part of the schema, and refuses one that does not fit', async () => {
    const schemaWith = (email: object) =>
      defineSchema({
        owner: dimension({ columns: { id: t.int(), email: email as ReturnType<typeof t.text> }, key: ['id'] }),
      });
    const opened = await openDataset(bucket, { schema: schemaWith(t.text()) });
    expect(await opened.tables.owner.get(1).finally(() => opened.close())).to.eql({
      id: 1,
      email: 'öwner1@example.com',
    });
    expect((await failureOf(openDataset(bucket, { schema: schemaWith(t.int()) }))).code).to.equal('SCHEMA_MISMATCH');
    expect((await failureOf(openDataset(bucket, { kind: 'dataset' }))).code).to.equal('NOT_FOUND');
  });

  it('shows rows that have expired since the backup', async () => {
    const columns = { id: t.int(), until: t.timestamp() };
    const schema = defineSchema({ session: fact({ columns, key: ['id'], ttl: { column: 'until' } }) });
    const own = scratchFolder();
    const grid = await openGrid({ schema, partitions: 1, bucket: own });
    await grid.tables.session.insert({ id: 1, until: new Date(Date.now() + 500) });
    const { rows } = await grid.backups.take();
    const opened = await openDataset(own, { schema });
    while ((await grid.tables.session.count()) > 0) await sleep(50);
    await sleep(300);
    const shown = await opened.tables.session.count().finally(() => Promise.all([opened.close(), grid.close()]));
    expect(shown).to.equal(rows);
  });

  it('opens the stored sample of the format', async () => {
    expect(await openBackups({ bucket: SAMPLE }).verify()).to.include({ version: 2, partitions: 2, rows: 6 });
    const opened = await openDataset(SAMPLE, { schema: ledger });
    try {
      const { owner, account } = opened.tables;
      expect(await account.find({ orderBy: { id: 'asc' }, with: { entries: { select: ['id'] } } })).to.eql([
        { id: 1, ownerId: 1, balance: -5, entries: [{ id: 'rent-' }] },
        { id: 2, ownerId: 2, balance: 5, entries: [{ id: 'rent+' }] },
      ]);
      expect(await owner.getBy('email', 'zoë@example.com')).to.eql({ id: 2, email: 'zoë@example.com', note: 'moved' });
      expect(await owner.history(2)).to.have.length(2);
    } finally {
      await opened.close();
    }
  });
});
