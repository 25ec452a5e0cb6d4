import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { connect, openGrid } from '../../src/index.ts';
import { run, start, succeed } from '../cli/built-package.ts';
import { range, schema } from '../scenarios/stage.ts';
import { freePorts, scratchFolder, until } from '../support/processes.ts';
import { sampleRows, sampleSchema } from './sample.ts';

const ROUNDS = Number(process.env.KILL_ROUNDS ?? 2);
const WRITERS = 32;

describe('real processes with disks', () => {
  it(`lose nothing when all are killed under load, ${ROUNDS} times over`, async () => {
    const [coordinator, ports] = [scratchFolder(), await freePorts(3)];
    const startAll = async (round: number) => {
      const flags = ['--coordinator', coordinator, '--partitions', '16'];
      const nodes = range(3).map((at) => start(['node', '--port', String(ports[(at + round) % 3]), ...flags]));
      const ids = await Promise.all(nodes.map(async (node) => (await node.printed(/node (\w+) is ready/))[1]));
      return { nodes, ids };
    };
    let { nodes, ids } = await startAll(0);
    const grid = await connect(
      ports.map((port) => `ws://127.0.0.1:${port}`),
      { schema, timeoutMs: 60_000 },
    );
    const { order, product } = grid.tables;
    try {
      await product.insertMany(range(WRITERS).map((id) => ({ id, version: 0 })));
      const done = range(WRITERS).map(() => 0);
      const stop = new AbortController();
      const writing = Promise.all(
        range(WRITERS).map(async (writer) => {
          for (; !stop.signal.aborted; done[writer]++) {
            await order.insert({ id: done[writer] * WRITERS + writer, productId: writer });
            await product.update(writer, { version: { increment: 1 } });
          }
        }),
      );
      for (let round = 1; round <= ROUNDS; round++) {
        const before = [...done];
        await Promise.race([writing, until('writes', () => done.every((count, at) => count > before[at] + 3))]);
        await sleep((round * 37) % 200);
        await Promise.all(nodes.map((node) => node.end('SIGKILL')));
        const restarted = await startAll(round);
        expect(restarted.ids).to.have.members(ids);
        ({ nodes, ids } = restarted);
      }
      stop.abort();
      await writing;

      const products = await product.find({ orderBy: { id: 'asc' }, with: { orders: { select: ['id'] } } });
      expect(products.map(({ version }) => version)).to.eql(done);
      for (const { id, orders } of products)
        expect(orders.map((each) => each.id)).to.eql(range(done[id]).map((count) => count * WRITERS + id));
    } finally {
      await grid.close();
      await Promise.all(nodes.map((node) => node.end()));
    }
  }).timeout(60_000 + ROUNDS * 10_000);

  it('get a new map from firngrid recover', async () => {
    const data = scratchFolder();
    cpSync(join(import.meta.dirname, 'format-1/node-1'), join(data, 'node-1'), { recursive: true });
    expect(await succeed(['recover', '--coordinator', data, join(data, 'node-1')])).to.include('rebuilt the map');
    const grid = await openGrid({ schema: sampleSchema, dir: data });
    expect(await grid.tables.thing.count().finally(() => grid.close())).to.equal(sampleRows.length);
  });

  it('come back after Ctrl-C of dev, whose folder is locked meanwhile', async () => {
    const data = scratchFolder();
    const counts: number[] = [];
    for (const round of range(2)) {
      const flags = ['--partitions', '4', '--data', data, '--bucket', scratchFolder()];
      const dev = start(['dev', '--nodes', '2', '--port', '0', ...flags]);
      const [, url] = await dev.printed(/ready at (ws:[^;]+);/);
      await dev.printed(/give it the same bucket and backup options/);
      const grid = await connect(url, { schema });
      await grid.tables.order.insert({ id: round });
      counts.push(await grid.tables.order.count());
      await grid.close();
      if (round === 0) {
        const rival = await run(['node', '--port', '0', '--coordinator', data, '--data', join(data, 'node-1')]);
        expect(rival.code).to.equal(1);
        expect(rival.stderr).to.match(/node-1 is locked: it is in use by process \d+/);
      }
      expect(await dev.end('SIGINT')).to.equal(0);
    }
    expect(counts).to.eql([1, 2]);
    expect(readdirSync(data)).to.have.members(['firngrid-map', 'node-1', 'node-2']);
  });
});
