import { expect } from 'chai';
import { connect, defineSchema, fact, job, openBackups, procedure, schemaFromJSON, t } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode } from '../../src/platform/serve.ts';
import { stopFollowing } from '../../src/transfer/follow/index.ts';
import { scratchFolder } from '../support/processes.ts';
import { failure, SHOP, useFollowing } from './following.ts';

const STAY = 'create table stay (id int primary key, sale_id bigint references sale, until date);';
const REWRITE = 'alter table sale alter n type int using n + 1';
const NOTE = {
  name: 'note',
  kind: 'fact',
  columns: [
    { name: 'id', type: 'int' },
    { name: 'by', type: 'int' },
  ],
  key: ['id'],
  references: [{ name: 'author', to: 'customer', by: ['by'] }],
};

describe('copying from PostgreSQL', () => {
  const { followed, keep } = useFollowing();

  it('lets nothing read a copy that is not whole', async () => {
    const gridOptions = (schema) => ({
      analytics: 1,
      module: {
        emailOf: procedure(schema, 'customer', ({ customer }, id) => customer.get(id).email),
        lines: job(schema, 'line', { map: () => [['all', 1]], reduce: (left, right) => left + right }),
      },
    });
    const scene = await followed(SHOP + STAY, { recopy: true, gridOptions });
    const { source, grid } = scene;
    const { customer, line } = grid.tables;
    const reads = [
      () => customer.get(1),
      () => customer.getBy('email', '1@x'),
      () => line.count(),
      async () => (await grid.analytics.catchUp(), grid.analytics.tables.line.count()),
      () => grid.sql('select count(*) from line join sale on sale.id = sale_id'),
      () => grid.transaction(({ tables }) => tables.line.count(), { timeoutMs: 300 }),
      () => grid.module().procedures.emailOf(1),
      () => grid.module().jobs.lines(undefined, { timeoutMs: 300 }),
      async () => {
        await using live = line.watch({});
        return (await live.ready, live.current.length);
      },
    ];
    const whole = await Promise.all(reads.map((read) => read()));
    const shown = new Set();
    const watching = line.watch({}, (rows) => shown.add(rows.length));
    const ended = new Promise((resolve) => watching.onError(resolve));
    await watching.ready;

    await source.rows(`${REWRITE}; insert into stay values (1, 1, 'infinity')`);
    expect((await failure(scene.follower.done)).message).to.include('cannot hold its until');
    for (const read of reads)
      expect((await failure(read())).message, read.toString()).to.include('until firngrid follow has');
    expect(await ended).to.include({ code: 'UNAVAILABLE' });
    expect([...shown]).to.deep.equal([40]);

    await source.rows('delete from stay');
    await (await scene.start()).ready();
    expect(await Promise.all(reads.map((read) => read()))).to.deep.equal(whole);
  });

  it('refuses a past moment at which the copy was not whole, and tells a cut-over that keeps such a copy', async () => {
    const stay = fact({ columns: { id: t.int(), until: t.date() }, key: ['id'], history: { keep: '1h' } });
    const scene = await followed('create table stay (id int primary key, until date not null)', {
      schema: defineSchema({ stay }),
      recopy: true,
    });
    const { source, grid, notes } = scene;
    const spoil = async (follower) => {
      await source.rows(`alter table stay alter id type int using id + 1; insert into stay values (0, 'infinity')`);
      await failure(follower.done);
    };
    await spoil(scene.follower);
    const asOf = new Date();
    await source.rows(`update stay set until = '2030-01-01'`);
    const follower = await scene.start();
    await follower.ready();
    expect((await failure(grid.tables.stay.count({ asOf }))).message).to.include('after the moment that this read');

    await spoil(follower);
    await stopFollowing(source.url, grid, { force: true, onNote: (note) => notes.push(note) });
    expect(notes).to.include('the copy was not whole, so the tables lack some rows');
  });

  it('copies again, unasked, after a transaction that is too large to apply', async () => {
    const { inStep, notes } = await followed(`${SHOP} create table page (id int primary key, body text)`);
    await inStep(`insert into page select id, repeat('x', 3000000) from generate_series(1, 90) id;
      truncate page; insert into page values (0, 'kept'); update customer set boss = 1`);
    expect(notes.join()).to.match(/too large to apply at once.*copying again/);
  });

  it("leaves the rows alone if a table of the user's own would stop their deletion", async () => {
    const scene = await followed(SHOP, { recopy: true });
    const { source, grid, follower } = scene;
    const { format, tables } = grid.schema.toJSON();
    await grid.migrate(schemaFromJSON({ format, tables: [...tables, NOTE] }));
    await (await scene.connect()).tables.note.insert({ id: 1, by: 1 });
    await source.rows(REWRITE);
    expect((await failure(follower.done)).message).to.include('customer must be emptied for a new copy, but note');
    expect(await grid.tables.line.count()).to.equal(40);
  });

  it('is read-only in every partition, and goes on, after a restore into more of them', async () => {
    const bucket = scratchFolder();
    const scene = await followed(SHOP, { gridOptions: () => ({ bucket }) });
    await scene.follower.close();
    await scene.grid.backups.take();
    const served = await serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions: 21 });
    keep(served);
    await openBackups({ url: served.url, bucket }).restore();
    const heir = keep(await connect(served.url));
    for (let id = 1; id <= 100; id++) {
      expect((await failure(heir.tables.customer.update(id, { note: 'x' }))).code).to.equal('READ_ONLY');
    }
    await stopFollowing(scene.source.url, heir);
    for (let id = 1; id <= 100; id++) await heir.tables.customer.update(id, { note: 'x' });
  });
});
