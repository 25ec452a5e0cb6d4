import { expect } from 'chai';
import { encode } from '../../src/wire/codec.ts';
import { WIRE_VERSION } from '../../src/wire/requests.ts';
import { failureOf, fill, range, recorder, schema, type Shop, simulate } from './fixture.ts';

const sumOf = (rows: readonly { total: number }[]) => rows.reduce((sum, { total }) => sum + total, 0);

describe('a subscription', () => {
  it('never shows half a transaction, and keeps moving while they never stop', () =>
    simulate({ nodes: 3 }, async ({ grid, world }) => {
      await fill(grid, 64);
      const [rows, sums] = [recorder(), recorder()];
      await grid.tables.order.watch({}, rows.listen).ready;
      const byCustomer = { groupBy: ['customerId'], select: { total: { sum: 'total' } } } as const;
      await grid.tables.order.watchAggregate(byCustomer, sums.listen).ready;
      const transfer = (from: number) =>
        grid.transaction(async ({ tables: { order } }) => {
          await order.update(from, { total: { increment: -1 } });
          await order.update(from + 33, { total: { increment: 1 } });
        });
      await Promise.all(
        range(12).map(async (lane) => {
          for (let turn = 0; turn < 15; turn++) await transfer(lane);
        }),
      );
      for (const { calls } of [rows, sums]) {
        expect(calls.length).to.be.above(10);
        expect([...new Set(calls.map((call) => sumOf(call.rows)))]).to.eql([2016]);
      }
      await world.sleep(100);
      expect(rows.calls.at(-1)!.rows).to.eql(await grid.tables.order.find());
    }));

  it('does not show a write that its backup never gets', () =>
    simulate({ nodes: 3 }, async ({ grid, world, cluster }) => {
      await fill(grid);
      const { listen, take } = recorder();
      const live = grid.tables.order.watch({ where: { id: 1 } }, listen);
      await live.ready;
      take();
      const { leader, backups } = await grid.locate('order', 1);
      const [from, to] = [leader, backups[0]].map((id) => cluster.nodeById(id)!);
      world.network.block([from.machine], [to.machine]);
      await failureOf(grid.tables.order.update(1, { total: 99 }, { timeoutMs: 500 }));
      cluster.crash(from, true);
      await world.sleep(8000);
      expect([live.state, live.current[0].total, take()]).to.eql(['live', 1, []]);
    }));

  it('misses and repeats nothing as a node joins, a leader dies and sockets drop', () =>
    simulate({ nodes: 3 }, async ({ grid, world, cluster, client, healthy }) => {
      await fill(grid, 0);
      const { listen, take } = recorder();
      const live = grid.tables.order.watch({ with: { customer: true } }, listen);
      const dropSockets = () => {
        for (const endpoint of world.network.endpoints)
          if (endpoint.machine === client.process.machine) world.network.drop(endpoint, 1, 1);
      };
      const faults = [() => cluster.start(cluster.addMachine()), () => cluster.crash(cluster.nodes[0]), dropSockets];
      for (const [round, strike] of faults.entries()) {
        strike();
        for (const at of range(30)) {
          await grid.tables.order.insert({ id: round * 30 + at, customerId: at % 8, total: 0 });
          await world.sleep(20);
        }
        await healthy();
      }
      await world.sleep(1000);
      expect(take()).to.have.members(range(90).map((id) => `add ${id}`));
      expect([live.state, live.current]).to.eql(['live', await grid.tables.order.find({ with: { customer: true } })]);
    }));

  it('that stops reading costs its node a bounded backlog, holds up nobody, and catches up', () =>
    simulate({ nodes: 1, backups: 0 }, async ({ grid, world, cluster }) => {
      await fill(grid, 1);
      const other = await cluster.connect(schema);
      const [quick, slow] = [recorder(), recorder()];
      await grid.tables.order.watch({}, quick.listen).ready;
      const live = (other.grid as unknown as Shop).tables.order.watch({}, slow.listen);
      await live.ready;
      other.process.pause();
      const lift = world.network.block([cluster.nodes[0].machine], [other.process.machine]);
      const sockets = [...world.network.endpoints].filter(({ remote }) => remote === other.process.machine);
      for (const total of range(30)) {
        await grid.tables.order.update(0, {
          total,
          note: String(total)
            .repeat(2 ** 20)
            .slice(0, 2 ** 20),
        });
        await world.sleep(50);
      }
      expect(Math.max(...sockets.map(({ backlogBytes }) => backlogBytes))).to.be.within(2 ** 20, 20 * 2 ** 20);
      expect(quick.calls).to.have.length(31);
      lift();
      other.process.resume();
      await world.sleep(3000);
      expect([live.state, live.current[0].total]).to.eql(['live', 29]);
      expect(slow.calls.length).to.be.below(25);
    }));

  it('says that it is behind while a partition is lost, and one that starts then times out', () =>
    simulate({ nodes: 3, backups: 0 }, async ({ grid, world, cluster }) => {
      await fill(grid);
      const live = grid.tables.order.watch();
      await live.ready;
      cluster.crash(cluster.nodes[0]);
      await world.sleep(4000);
      expect([live.state, live.current.length]).to.eql(['resyncing', 16]);
      const error = await failureOf(grid.tables.line.watch({ timeoutMs: 500 }).ready);
      expect([error.code, error.message]).to.eql([
        'UNAVAILABLE',
        'cannot watch line: timed out: a partition has no leader, because every copy of it is gone',
      ]);
    }));

  it('is not disturbed by another socket that sends what makes no sense', () =>
    simulate({ nodes: 1 }, async ({ grid, world, cluster, settle }) => {
      await fill(grid, 1);
      const live = grid.tables.order.watch();
      const plan = { kind: 'rows', table: 3, orderBy: [], fields: [] };
      const orders = [
        [0, 1, null, [], []],
        [0, 1, { ...plan, table: 6 }, [], []],
        [0, 1, { ...plan, limit: 0 }, ['x'], []],
        [0, 1, plan, [], [0]],
        [0, 1, plan],
        [7, 1],
        [2, 1, [[0, { length: 2 ** 40 }, []]]],
      ];
      const answers: string[] = [];
      for (const frame of [Uint8Array.of(0xc1), encode(null), ...orders.map((order) => encode([1, 0, [order]]))]) {
        let frames = 0;
        const socket = world.spawn('c-faulty').host.network.dial(cluster.urls[0], {
          opened: () =>
            socket.send(encode({ wire: WIRE_VERSION, token: null, role: 'client', client: 'x', isLive: true })),
          frame: (bytes) =>
            frames++ === 0 ? socket.send(frame) : answers.push(String(Buffer.from(bytes).includes('INVALID_QUERY'))),
          closed: () => answers.push('closed'),
        });
        await settle();
      }
      expect(answers).to.eql(['closed', 'closed', 'true', 'true', 'true', 'true', 'closed', 'closed', 'closed']);
      await grid.tables.order.delete(0);
      await settle();
      expect([live.state, live.current]).to.eql(['live', []]);
    }));
});
