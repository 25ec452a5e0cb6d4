import { expect } from 'chai';
import pg from 'pg';
import { connect } from '../../src/index.ts';
import { contentsOf, failureOf, fill, type Ledger, ledger, transfer } from '../backups/ledger.ts';
import { type NodeProcess, scratchFolder, startNode, until } from '../support/processes.ts';

describe('an analytics node as a process', () => {
  const coordinator = scratchFolder();
  let serving: NodeProcess;
  let analyst: NodeProcess;
  let grid: Ledger;
  let round = 0;
  const startAnalyst = (port = 0) => startNode(coordinator, { port, args: ['--role', 'analytics', '--pg-port', '0'] });

  /** A write that waited for the node could end only after the map had let it go. */
  async function expectWritesNotToWait() {
    const { epoch } = await grid.status();
    const id = 1000 + ++round;
    await grid.tables.owner.insert({ id, email: `${id}@example.com` });
    await grid.tables.owner.update(1, { note: `round ${round}` });
    await grid.tables.owner.delete(id);
    await grid.tables.account.insert({ id, ownerId: 1, balance: 0 });
    for (let n = 0; n < 20; n++) await transfer(grid, `${round}.${n}`, n, 100 + n, 1);
    const status = await grid.status();

    expect(status).to.include({ epoch, healthy: true });
    expect(status.analytics.map(({ pid, state }) => [pid, state])).to.eql([[analyst.pid, 'ready']]);
  }

  async function expectCaughtUp() {
    await until('the node to catch up', () => grid.analytics.catchUp().catch(() => undefined));
    expect(await contentsOf(grid.analytics)).to.eql(await contentsOf(grid));
  }

  before(async () => {
    [serving, analyst] = await Promise.all([startNode(coordinator, { args: ['--partitions', '16'] }), startAnalyst()]);
    grid = await connect(analyst.url, { schema: ledger });
    await fill(grid);
    await expectCaughtUp();
  });

  after(() => Promise.all([grid.close(), serving.end(), analyst.end()]));

  it("is a standby to PostgreSQL's clients", async () => {
    const port = Number((await analyst.printed(/PostgreSQL on port (\d+)/))[1]);
    const client = new pg.Client({ host: '127.0.0.1', port, user: 'firngrid' });
    await client.connect();
    try {
      const one = async (text: string) => Object.values((await client.query(text)).rows[0])[0];
      const replayed = async () => Number(await one('select pg_last_xact_replay_timestamp()'));
      const first = await replayed();
      await client.query('begin');
      expect(await one('select count(*) from account')).to.equal('200');
      await grid.tables.account.insert({ id: 500, ownerId: 1, balance: 0 });
      const { time } = await grid.analytics.catchUp();
      expect(await one('select count(*) from account')).to.equal('200');
      await client.query('commit');

      expect(await one('select count(*) from account')).to.equal('201');
      expect(await replayed())
        .to.be.at.least(time.getTime())
        .and.above(first);
      expect([await one('select pg_is_in_recovery()'), await one('show in_hot_standby')]).to.eql([true, 'on']);
      expect(await client.query('delete from account where id = -1').catch(({ code }) => code)).to.equal('25006');
    } finally {
      await client.end();
    }
  });

  it('delays no write while it is stopped, and then catches up', async () => {
    analyst.signal('SIGSTOP');
    try {
      await expectWritesNotToWait();
    } finally {
      analyst.signal('SIGCONT');
    }
    await expectCaughtUp();
  });

  it('delays no write when it is killed, and is replaced by one that loads segments', async () => {
    await analyst.end('SIGKILL');
    await expectWritesNotToWait();
    analyst = await startAnalyst(analyst.port);
    await expectCaughtUp();
  });

  it('takes itself off the map at SIGTERM', async () => {
    expect(await analyst.end('SIGTERM')).to.equal(0);

    await until('the serving node to read the map', async () => (await grid.status()).analytics.length === 0, 2000);
    expect((await failureOf(grid.analytics.tables.account.count())).message).to.contain('no analytics node');
  });
});
