import { expect } from 'chai';
import { connect } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode } from '../../src/platform/serve.ts';
import { follow, stopFollowing } from '../../src/transfer/follow/index.ts';
import { SECRET, tokenFor } from '../access/fixture.ts';
import { expectRejection } from '../platform/rejection.ts';
import { startPostgres } from './programs.ts';
import { createSource, expectEqualTables, LOGICAL } from './source.ts';

describe('a follower with a token', () => {
  const opened = [];
  const keep = (thing) => (opened.unshift(thing), thing);
  let server;
  before(async () => void (server = await startPostgres(...LOGICAL)));
  after(async () => {
    for (const each of opened) await each.close();
    await server.stop();
  });

  it('copies, follows and cuts over, and keeps out other writers of the same holder', async () => {
    const source = keep(
      await createSource(
        server.port,
        `create table customer (id int primary key, email text unique);
        create table sale (id int primary key, customer_id int references customer on delete cascade);
        insert into customer select id, id || '@x' from generate_series(1, 50) id;
        insert into sale select id, id % 50 + 1 from generate_series(1, 200) id;`,
      ),
    );
    const { url } = keep(
      await serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions: 8, secret: SECRET }),
    );
    const token = tokenFor({ name: 'operator', admin: ['*'] });
    const lesser = follow(source.url, url, { token: tokenFor({ write: ['*'] }) });
    await expectRejection(
      lesser.then((follower) => keep(follower).ready()),
      'UNAUTHORIZED',
      /admin right on every table/,
    );
    const follower = keep(await follow(source.url, url, { token }));
    await follower.ready();
    await source.rows(`delete from customer where id < 20; update customer set email = 'new' where id = 20`);
    await follower.caughtUp();
    const grid = keep(await connect(url, { token }));
    await expectEqualTables(source, grid);
    await expectRejection(grid.tables.sale.delete(30), 'READ_ONLY');
    await follower.close();
    await stopFollowing(source.url, url, { token });
    expect(await grid.tables.sale.delete(30)).to.equal(true);
  });
});
