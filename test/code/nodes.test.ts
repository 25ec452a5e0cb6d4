import { expect } from 'chai';
import { gridLinks } from '../../src/client/grid-links.ts';
import { connect, createToken, job } from '../../src/index.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode } from '../../src/platform/serve.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { until } from '../support/processes.ts';
import { code, failure, fill, hooks, range, schema, USERS } from './fixture.ts';

describe('procedures and jobs on served nodes', () => {
  const closing = [];
  afterEach(async () => {
    for (const each of closing.splice(0).reverse()) await each.close();
  });

  async function start(modules, secret?: string) {
    const coordinator = new MemoryCoordinator();
    const nodes = [];
    for (const module of modules) nodes.push(await serveNode({ coordinator, port: 0, partitions: 8, module, secret }));
    const as = async (token) => closing[closing.push(await connect(nodes[0].url, { schema, token })) - 1];
    closing.push(...nodes);
    const grid = await as(secret);
    await until('a healthy cluster', async () => (await grid.status()).healthy);
    await fill(grid);
    return { grid, nodes, as };
  }

  it('names the node that lacks the module, and never mixes two versions of a job', async () => {
    const sum = job(schema, 'user', { map: () => [['users', 1]], reduce: (left, right) => left + right });
    const otherSum = job(schema, 'user', { map: () => [['users', 2]], reduce: (left, right) => left + right });
    const { grid, nodes } = await start([{ ...code, sum }, { sum: otherSum }]);
    const { procedures, jobs } = grid.module();
    hooks.run = () => 'ran';
    const leaders = new Set();
    for (const userId of range(USERS)) {
      const { leader } = await grid.locate('order', { userId, id: 0 });
      leaders.add(leader);
      if (leader === nodes[0].node.id) expect(await procedures.forUser(userId)).to.equal('ran');
      else await failure(procedures.forUser(userId), 'INVALID_QUERY', `node ${leader} has no procedure "forUser"`);
    }
    expect(leaders.size).to.equal(2);
    await failure(jobs.sum(), 'SCHEMA_MISMATCH', 'different code', ...leaders);
    await failure(jobs.overLines(), 'INVALID_QUERY', 'has no job');
  });

  it("repeats an idempotency key's result from a successor that has no module", async () => {
    const { grid, nodes } = await start([code, undefined]);
    const places = await Promise.all(range(USERS).map((userId) => grid.locate('order', { userId, id: 0 })));
    const userId = places.findIndex(({ leader }) => leader === nodes[0].node.id);
    hooks.run = ({ order }) => order.insert({ userId, id: 1 }).status;
    const call = () => grid.module().procedures.forUser(userId, undefined, { idempotencyKey: 'once' });
    expect(await call()).to.equal('open');
    await nodes[0].node.drain();
    expect(await call()).to.equal('open');
    await failure(grid.module().procedures.forUser(userId), 'INVALID_QUERY', 'no module (--module)');
  });

  it('fails a malformed request, and goes on', async () => {
    const { grid } = await start([code]);
    const link = gridLinks.get(grid);
    const [input, budget] = [encode(null), link.budget(undefined)];
    const name = 'overLines';
    const steps = [
      null,
      { name, input: 'text', groups: [] },
      { name, input, groups: [['key', []]] },
      { name, input, partitions: [0], pinned: [link.stamp + 0.5, 1] },
      { name, input, partitions: 0, pinned: [1, 1] },
      { name, input: Uint8Array.of(0xc5), groups: [] },
    ];
    for (const step of steps) await failure(link.job(null, step, budget), 'INVALID_QUERY');
    for (const call of [[1, []], ['forUser', 7], ['forUser', []], 'forUser'])
      await failure(link.call(0, call, 0, decode, budget), 'INVALID_QUERY');
    expect(await grid.tables.user.count()).to.equal(USERS);
  });

  it('needs the right to call each by name, and no right on its tables', async () => {
    const secret = 'the secret of the tests of procedures, long enough to sign';
    const { as } = await start([code], secret);
    const [ada, bo, reader] = await Promise.all(
      [{ call: ['forUser', 'overLines'] }, { call: ['forUser'] }, { write: ['*'] }].map(async (grant, at) =>
        (await as(createToken({ secret, name: `holder ${at}`, ...grant }))).module(),
      ),
    );
    hooks.run = ({ order }, userId, id) => order.insert({ userId, id, lines: [{ no: 1, productId: 1, qty: 1 }] }).id;
    Object.assign(hooks, { map: () => [['lines', 1]], reduce: (left, right) => left + right, where: {} });
    expect(await ada.procedures.forUser(1, 1, { idempotencyKey: 'same' })).to.equal(1);
    expect(await bo.procedures.forUser(1, 2, { idempotencyKey: 'same' })).to.equal(2);
    await failure(reader.procedures.forUser(1, 3), 'UNAUTHORIZED', 'forUser');
    await failure(bo.jobs.overLines(), 'UNAUTHORIZED', 'overLines');
    expect(await ada.jobs.overLines()).to.eql([{ key: 'lines', value: 2 }]);
    await failure(ada.jobs.overLines(undefined, { into: 'tally' }), 'UNAUTHORIZED', 'tally');
  });
});
