import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { openGrid } from '../../src/index.ts';
import { expectStocked, type Library, schema, stock } from '../platform/library.ts';
import { expectRejection } from '../platform/rejection.ts';
import { runTypeScript } from '../support/processes.ts';

describe('openGrid', () => {
  const grids: Library[] = [];

  async function open(shape: { nodes?: number; backups?: number; partitions?: number } = {}) {
    grids.push(await openGrid({ schema, ...shape }));
    return grids.at(-1)!;
  }

  afterEach(() => Promise.all(grids.splice(0).map((grid) => grid.close())));

  for (const [shape, nodes, led, backed] of [
    [{}, 1, 256, 0],
    [{ nodes: 3 }, 3, 256, 256],
    [{ nodes: 4, backups: 2, partitions: 16 }, 4, 16, 32],
    [{ nodes: 2, backups: 0, partitions: 8 }, 2, 8, 0],
  ] as const) {
    it(`is healthy and spread out as soon as it opens with ${JSON.stringify(shape)}`, async () => {
      const grid = await open(shape);
      const status = await grid.status();
      expect(status.healthy).to.equal(true);
      expect(status.nodes.filter((node) => node.leads > 0)).to.have.length(nodes);
      expect(status.nodes.reduce((sum, node) => sum + node.leads, 0)).to.equal(led);
      expect(status.nodes.reduce((sum, node) => sum + node.backs, 0)).to.equal(backed);
      await stock(grid);
      await expectStocked(grid);
    });
  }

  it('keeps two grids apart', async () => {
    const [first, second] = await Promise.all([openGrid({ schema }), openGrid({ schema })]);
    grids.push(first, second);
    await stock(first);
    expect(await second.tables.book.count()).to.equal(0);
  });

  it('takes no turn of the event loop for each call, yet lets timers run during a loop of calls', async () => {
    const grid = await open();
    await stock(grid);
    let [calls, ticks, turns] = [0, 0, 0];
    let turnCounter = setImmediate(function countTurn() {
      turns++;
      turnCounter = setImmediate(countTurn);
    });
    const ticker = setInterval(() => ticks++, 5);
    for (; (ticks < 10 || calls < 2000) && calls < 1_000_000; calls++) await grid.tables.book.get(1);
    clearInterval(ticker);
    clearImmediate(turnCounter);
    expect(ticks).to.be.at.least(10);
    expect(turns).to.be.below(calls / 2);
  });

  it('does not take a pause of the whole process for a failure', async () => {
    const grid = await open({ nodes: 3, partitions: 8 });
    await stock(grid);
    const { epoch } = await grid.status();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1300);
    await expectStocked(grid);
    await new Promise((resolve) => setTimeout(resolve, 250));
    expect(await grid.status()).to.include({ epoch, healthy: true });
  });

  it('refuses unknown options and bad values', async () => {
    for (const [options, message] of [
      [{ schema, dir: '' }, /data folder must be named/],
      [{ schema, node: 3 }, /no option "node"; it takes schema, dir, .*nodes/],
      [{ schema, nodes: 0 }, /nodes must be a whole number/],
      [{ schema, nodes: '3' }, /nodes must be a whole number/],
      [undefined, /takes an object/],
    ] as const) {
      await expectRejection(openGrid(options as never), 'INVALID_QUERY', message);
    }
    await expectRejection(openGrid({ schema, partitions: 1.5 }), 'LIMIT_EXCEEDED', /partitions must be/);
    for (const bad of [undefined, {}, schema.toJSON()]) {
      await expectRejection(openGrid({ schema: bad as never }), 'INVALID_SCHEMA');
    }
  });

  it('leaves no timer or socket behind, after a close or a failure to open', async () => {
    const app = runTypeScript(fileURLToPath(new URL('closing-app.ts', import.meta.url)), []);
    await app.printed(/left behind: .*\n/).catch(() => app.end());
    expect(app.output).to.equal('left behind: []\n');
    expect(await app.exited).to.equal(0);
  });
});
