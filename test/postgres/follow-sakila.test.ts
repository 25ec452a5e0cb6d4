import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { Dice } from '../../sim/world/dice.ts';
import { connect } from '../../src/index.ts';
import { freePorts, runCommand, scratchFolder, startNode, until } from '../support/processes.ts';
import { startPostgres } from './programs.ts';
import { createSource, dataPath, ddlOf, expectEqualTables, LOGICAL } from './source.ts';

const TOTAL = 'select sum(amount)::text as total from payment';
const pick = (table) =>
  `(select ${table}_id from ${table} order by 1 offset (:n % (select count(*) from ${table})) limit 1)`;

/** Transactions, with `:n` for a random number and `:new` for an unused key. Each keeps the payments' total. */
const WRITES = [
  `update payment set amount = amount + 1 where payment_id = ${pick('payment')};
    update payment set amount = amount - 1 where payment_id = (select min(payment_id) + :n % 200 from payment)`,
  `insert into rental values (:new, clock_timestamp(), ${pick('inventory')}, ${pick('customer')}, null, ${pick('staff')}, now());
    insert into payment select :new, customer_id, staff_id, :new, 0, now() from rental where rental_id = :new`,
  `delete from payment where amount = 0 and rental_id > 100000 and rental_id % 3 = :n % 3`,
  `delete from rental where rental_id = ${pick('rental')}`,
  `update customer set customer_id = :new where customer_id = ${pick('customer')}`,
  `update film set film_id = :new, last_update = clock_timestamp() where film_id = ${pick('film')}`,
  `update film set description = (select string_agg(md5((:n + n)::text), '') from generate_series(1, 400) n)
    where film_id in (select film_id from film order by title limit 1 offset :n % 5)`,
  `update film set length = :n % 200 where film_id in (select film_id from film order by title limit 5)`,
  `update city set city = 'Zürich ' || :n, country_id = ${pick('country')} where city_id = ${pick('city')}`,
  `update store set manager_staff_id = ${pick('staff')}; update staff set picture = sha256(':n'), store_id = ${pick('store')}`,
  `delete from film_actor where actor_id = ${pick('actor')} and film_id % 7 = 0`,
  `truncate film_category; insert into film_category select film_id, ${pick('category')}, now() from film limit 30`,
];

describe('following Sakila', function () {
  this.timeout(240_000);
  const programs = [];
  let server;
  before(async () => void (server = await startPostgres(...LOGICAL)));
  let source;
  let grid;
  after(async () => {
    await Promise.all([grid?.close(), source?.close(), ...programs.map((program) => program.end())]);
    await server?.stop();
  });

  it('ends equal, table by table, though the follower, a node and the source are killed under random writes', async () => {
    const files = readdirSync(dataPath('sakila', '')).filter((file) => file.endsWith('.csv'));
    const copies = files.map((file) => `\\copy ${file.slice(0, -4)} from '${dataPath('sakila', file)}' csv header`);
    const indexes = 'create index on payment (rental_id); alter table payment alter rental_id drop not null; analyze;';
    source = await createSource(
      server.port,
      [ddlOf('sakila'), 'set session_replication_role = replica;', ...copies, indexes].join('\n'),
    );
    const [{ total }] = await source.rows(TOTAL);
    const coordinator = join(scratchFolder(), 'map');
    const ports = await freePorts(3);
    const launch = async (port) => {
      const node = await startNode(coordinator, { port, args: ['--partitions', '16'] });
      programs.push(node);
      return node;
    };
    const nodes = await Promise.all(ports.map(launch));
    const urls = nodes.map(({ url }) => url);
    const address = source.url.replace('analyst', 'analyst:hunter2');
    const command = (...flags) => {
      const program = runCommand(['follow', address, '--url', urls.join(), ...flags]);
      programs.push(program);
      return program;
    };

    let [commits, isWriting] = [0, true];
    const dice = new Dice(1);
    const writing = (async () => {
      for (let key = 100_001; isWriting; key++, await sleep(15)) {
        const text = dice
          .pick(WRITES)
          .replaceAll(':new', `${key}`)
          .replaceAll(/:n\b/g, `${dice.int(0, 1e6)}`);
        await source.rows(text).then(
          () => commits++,
          (error) => expect(error.code ?? '57', error.message).to.match(/^(?:57|ECONN|EPIPE)/),
        );
      }
    })();
    const totals = new Set();
    const work = async (count) => {
      const goal = commits + count;
      await until('writes', async () => {
        if (grid !== undefined) totals.add((await grid.sql(TOTAL, [], { timeoutMs: 60_000 }))[0].total);
        return commits >= goal;
      });
    };

    try {
      let follower = command();
      await follower.printed(/copying 15 tables/);
      const early = await connect(urls);
      const rowsOf = async (table) =>
        (await early.status()).nodes.reduce((rows, { tables }) => rows + (tables[table]?.led ?? 0), 0);
      await until('part of the copy', () => rowsOf('city'));
      await follower.end();
      expect(await rowsOf('payment')).to.be.below(16_049);
      expect(await early.sql(TOTAL).catch(({ code }) => code)).to.equal('UNAVAILABLE');
      await early.close();

      follower = command();
      await follower.printed(/ready: following/);
      grid = await connect(urls);
      await work(30);
      await follower.end();
      follower = command();
      await follower.printed(/ready: following.* 0 rows copied/);
      await work(20);

      await until('backups', async () => (await grid.status()).healthy);
      await nodes[1].end();
      await work(40);
      for (const signal of ['SIGQUIT', 'SIGINT']) {
        await server.stop(signal);
        await server.start();
        await work(25);
      }
      expect(follower.alive, follower.output).to.equal(true);
      await follower.end();
      follower = command();
      await follower.printed(/ready: following.* 0 rows copied/);
      await work(20);
      isWriting = false;
      await writing;

      const stop = command('--stop');
      expect(await stop.exited, stop.output).to.equal(0);
      expect(await follower.exited, follower.output).to.equal(0);
    } finally {
      isWriting = false;
    }
    expect(grid.schema.model.tables).to.have.length(15);
    await expectEqualTables(source, grid);
    expect([...totals]).to.deep.equal([total]);
    expect(programs.map(({ output }) => output).join()).not.to.include('hunter2');
  });

  it('copies again into a cluster that has come back empty, and writes its schema as TypeScript', async () => {
    const small = await createSource(server.port, 'create table t (id int primary key); insert into t values (1), (2)');
    await small.close();
    const run = (...args) => programs[programs.push(runCommand(args)) - 1];
    const [port] = await freePorts(1);
    const first = await startNode(join(scratchFolder(), 'map'), { port });
    const follower = run('follow', small.url, '--url', first.url, '--timeout', '2');
    await follower.printed(/ready: following/).finally(() => first.end());
    programs.push(await startNode(join(scratchFolder(), 'map'), { port }));
    await follower.printed(/left from an earlier copy/);
    const again = await connect(first.url);
    await until('the rows', async () => (await again.tables.t.count().catch(() => 0)) === 2).finally(() =>
      again.close(),
    );
    await run('schema', 'show', '--ts', '--url', first.url).printed(/t: fact\(\{\s+columns: \{\s+id: t.int\(\),/);
  });
});
