import { expect } from 'chai';
import { openGrid } from '../../src/index.ts';
import { scratchFolder } from '../support/processes.ts';
import { failureOf, fill, range, schema, simulate } from './fixture.ts';

async function first<T>(count: number, feed: AsyncIterable<T>): Promise<T[]> {
  const changes: T[] = [];
  for await (const change of feed) if (changes.push(change) === count) break;
  return changes;
}

const brief = ({ table, type, key }) => `${type} ${table} ${JSON.stringify(key)}`;

describe('the change feed', () => {
  it("gives the writes made after the call, in order, and none of the grid's own tables", () =>
    simulate({ nodes: 3 }, async ({ grid }) => {
      await fill(grid);
      const feed = grid.changes();
      await grid.tables.customer.update(1, { email: 'a@example.com' });
      await grid.tables.order.insert({ id: 50, customerId: 1, total: 5 });
      await grid.tables.line.insert({ orderId: 50, no: 1, qty: 2 });
      await failureOf(grid.tables.order.insert({ id: 51, customerId: 99, total: 5 }));
      await grid.tables.order.delete(50);
      const changes = await first(5, feed);
      expect(changes.slice(0, 3).map(brief)).to.eql([
        'put customer 1',
        'put order 50',
        'put line {"orderId":50,"no":1}',
      ]);
      expect(changes.slice(3).map(brief)).to.have.members(['delete order 50', 'delete line {"orderId":50,"no":1}']);
      expect(changes[0].row).to.eql({ id: 1, name: 'customer 1', email: 'a@example.com', nationId: 1 });
    }));

  it('resumes after any change, also within one write, across a failover and a move', () =>
    simulate({ nodes: 3 }, async ({ grid, cluster, healthy, world }) => {
      await fill(grid, 0);
      const feed = grid.changes({ tables: ['order'] });
      await grid.tables.order.insertMany(range(24).map((id) => ({ id, customerId: 0, total: 0 })));
      await grid.tables.region.update(0, { name: 'other' });
      await grid.tables.order.delete(3);
      const all = await first(25, feed);
      cluster.crash(cluster.nodes[0]);
      cluster.start(cluster.addMachine());
      await world.sleep(3000);
      await healthy();
      for (const [at, { cursor }] of all.slice(0, -1).entries()) {
        const rest = await first(24 - at, grid.changes({ tables: ['order'], after: cursor }));
        expect(rest.map(brief)).to.have.members(all.slice(at + 1).map(brief));
        expect(brief(rest.at(-1)!)).to.equal('delete order 3');
      }
    }));

  it('keeps the order of a key that moves between partitions', () =>
    simulate({ nodes: 3 }, async ({ grid }) => {
      const feed = grid.changes({ tables: ['ticket'] });
      for (const queue of range(8)) {
        await grid.tables.ticket.insert({ id: 1, queue });
        await grid.tables.ticket.delete(1);
      }
      expect((await first(16, feed)).map(({ row }) => row?.queue)).to.eql(
        range(8).flatMap((queue) => [queue, undefined]),
      );
    }));

  it('refuses a cursor whose changes have gone, but only for the tables that lost some', () =>
    simulate({ nodes: 1 }, async ({ grid, cluster, world }) => {
      await fill(grid);
      const feed = grid.changes();
      await feed.ready;
      await grid.tables.order.delete(1);
      for (const hours of [13, 26]) {
        cluster.nodes[0].process.setSkew(hours * 3600_000);
        await grid.changes().ready;
        await world.sleep(200);
      }
      await grid.tables.region.update(0, { name: 'later' });
      expect((await failureOf(first(1, grid.changes({ after: feed.cursor })))).code).to.equal('CURSOR_EXPIRED');
      expect((await first(1, grid.changes({ tables: ['region'], after: feed.cursor }))).map(brief)).to.eql([
        'put region 0',
      ]);
    }));

  it('stops keeping changes a day after the last feed, and then refuses every earlier cursor', () =>
    simulate({ nodes: 1, partitions: 1 }, async ({ grid, cluster }) => {
      const feed = grid.changes();
      await feed.ready;
      cluster.nodes[0].process.setSkew(25 * 3600_000);
      await fill(grid);
      expect(cluster.nodes[0].node.replicas![0].kept.byteLength).to.equal(0);
      await grid.changes().ready;
      expect((await failureOf(grid.changes({ after: feed.cursor }).ready)).code).to.equal('CURSOR_EXPIRED');
    }));

  it('refuses what is no cursor or no table, and ends when it is closed', () =>
    simulate({ nodes: 1 }, async ({ grid, world }) => {
      const feed = grid.changes();
      await feed.ready;
      const altered = feed.cursor!.replace('_1_', '_2_');
      for (const options of [
        { after: altered },
        { after: '' },
        { after: 7 },
        { tables: ['customer.history'] },
        { tables: [] },
        { table: 'order' },
      ]) {
        expect((await failureOf(grid.changes(options as never).next())).code).to.equal('INVALID_QUERY');
      }
      const waiting = feed.next();
      await world.sleep(200);
      await feed.close();
      expect((await waiting).done).to.equal(true);
    }));

  it('ends at once when it is closed during an outage', () =>
    simulate({ nodes: 3, backups: 0 }, async ({ grid, cluster, world }) => {
      const feed = grid.changes({ timeoutMs: 60_000 });
      await feed.ready;
      cluster.crash(cluster.nodes[0]);
      const waiting = feed.next();
      await world.sleep(200);
      expect(await Promise.race([feed.close().then(() => 'closed'), world.sleep(50)])).to.equal('closed');
      expect((await waiting).done).to.equal(true);
    }));

  it('gives nothing that it has fetched once it is aborted or its grid is closed, and keeps its place', () =>
    simulate({ nodes: 1 }, async ({ grid }) => {
      const aborting = new AbortController();
      const [aborted, open] = [grid.changes({ signal: aborting.signal }), grid.changes()];
      await grid.tables.ticket.insertMany(range(3).map((id) => ({ id, queue: 0 })));
      await Promise.all([aborted.next(), open.next()]);
      aborting.abort(new Error('enough'));
      expect((await failureOf(aborted.next())).message).to.match(/aborted \(enough\)/);
      expect((await first(2, grid.changes({ after: aborted.cursor }))).map(({ key }) => key)).to.eql([1, 2]);
      await grid.close();
      expect((await open.next()).done).to.equal(true);
    }));

  it('resumes after a grid on disk has restarted, and not on another', async () => {
    const dir = scratchFolder();
    let cursor: string;
    {
      await using grid = await openGrid({ schema, dir, partitions: 4 });
      const feed = grid.changes({ tables: ['region'] });
      await grid.tables.region.insert({ id: 1, name: 'one' });
      await grid.tables.region.insert({ id: 2, name: 'two' });
      [{ cursor }] = await first(1, feed);
    }
    await using grid = await openGrid({ schema, dir, partitions: 4 });
    await grid.tables.region.delete(1);
    expect((await first(2, grid.changes({ after: cursor }))).map(brief)).to.eql(['put region 2', 'delete region 1']);
    await using other = await openGrid({ schema, partitions: 4 });
    expect((await failureOf(other.changes({ after: cursor }).ready)).message).to.match(/another cluster/);
  });
});
