import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { connect, openBackups, openDataset, type S3Options } from '../../src/index.ts';
import { openBucket } from '../../src/platform/buckets.ts';
import {
  contentsOf,
  expectOneMoment,
  failureOf,
  fill,
  keepTransferring,
  type Ledger,
  ledger,
} from '../backups/ledger.ts';
import { type NodeProcess, runCommand, scratchFolder, startNode, until } from '../support/processes.ts';
import { Relay, seaweed, variablesFor } from './seaweed.ts';

const isSegment = (method: string) => (line: string) => line.startsWith(method) && /\/segments\/\w/.test(line);

describe('backups in S3, from real nodes', () => {
  const relay = new Relay();
  let bucket: S3Options;
  let nodes: NodeProcess[] = [];
  let grid: Ledger | undefined;
  let contents: Awaited<ReturnType<typeof contentsOf>>;
  const disks = [scratchFolder(), scratchFolder(), scratchFolder()];

  async function startCluster(count: number, partitions = 16) {
    const coordinator = scratchFolder();
    const options = { args: ['--partitions', String(partitions)], env: variablesFor(bucket) };
    nodes = await Promise.all(disks.slice(0, count).map((data) => startNode(coordinator, { ...options, data })));
  }

  async function connected() {
    grid = await connect(nodes[0].url, { schema: ledger, timeoutMs: 30_000 });
    await until('a healthy cluster', async () => (await grid!.status()).healthy);
    return grid;
  }

  async function killCluster() {
    await grid?.close();
    await Promise.all(nodes.map((node) => node.end()));
    for (const { output } of nodes) expect(output).not.to.include(bucket.secretAccessKey);
  }

  async function firngrid(...args: string[]) {
    const program = runCommand([...args, '--url', nodes[0].url]);
    expect(await program.exited, program.output).to.equal(0);
    return program.output;
  }

  before(async () => (bucket = await relay.start((await seaweed()).fresh())));
  after(() => killCluster().finally(() => relay.stop()));

  it('backs up three nodes under writes, loses their disks, and restores onto two', async () => {
    await startCluster(3);
    await fill(await connected(), 5000);
    const load = keepTransferring(grid!);
    await until('some transfers', () => load.done.length > 50);
    const acknowledged = [...load.done];
    const taken = JSON.parse(await firngrid('backup', '--json'));
    await until('more transfers', () => load.done.length > taken.rows / 2 - 2500 + 10);
    await load.stop();
    const final = await contentsOf(grid!);
    expect(JSON.stringify(await grid!.status())).not.to.include(bucket.secretAccessKey);
    await grid!.backups.take();
    await killCluster();
    for (const disk of disks) rmSync(disk, { recursive: true });

    const busy = await openDataset(bucket, { schema: ledger, version: 1 });
    const moment = await contentsOf(busy).finally(() => busy.close());
    expectOneMoment(moment, acknowledged);
    expect(final.entries).to.include.deep.members(moment.entries).and.have.length.above(moment.entries.length);

    await startCluster(2);
    expect(await firngrid('restore', '1')).to.match(/restored backup main 1/);
    contents = await contentsOf(await connected());
    expect(contents).to.eql(moment);
  });

  it('fetches each segment once, and on a warm start none', async () => {
    const emptyDisk = (keeps: string) => {
      for (const name of readdirSync(disks[0])) if (name !== keeps) rmSync(join(disks[0], name), { recursive: true });
    };
    const restore = async () => {
      await startCluster(1);
      relay.take();
      await openBackups({ url: nodes[0].url }).restore({ version: 1 });
      const requests = relay.take();
      expect(await contentsOf(await connected())).to.eql(contents);
      await killCluster();
      return requests;
    };
    await killCluster();
    emptyDisk('nothing');
    const cold = (await restore()).filter(isSegment('GET'));
    expect(cold.length)
      .to.be.above(16 * 3)
      .and.to.equal(new Set(cold).size);

    emptyDisk('cache');
    const warm = await restore();
    expect(warm.filter(isSegment('GET'))).to.eql([]);
    expect(warm, 'two listings and the manifest').to.have.length(3);
  });

  it('asks nothing of the bucket when a restored node restarts', async () => {
    await killCluster();
    for (const disk of disks) rmSync(disk, { recursive: true, force: true });
    const [coordinator, options] = [
      scratchFolder(),
      { args: ['--partitions', '5'], env: variablesFor(bucket), data: disks[0] },
    ];
    nodes = [await startNode(coordinator, options)];
    await openBackups({ url: nodes[0].url, bucket }).restore({ version: 1 });
    await killCluster();
    relay.take();
    nodes = [await startNode(coordinator, { ...options, port: nodes[0].port })];
    expect(await contentsOf(await connected())).to.eql(contents);
    expect(relay.take()).to.eql([]);
  });

  it('shows nothing of a backup whose uploads are cut off or whose node is killed, and clears their remains', async () => {
    const { backups } = grid!;
    const direct = openBackups({ bucket });
    const objects = async () => (await (await openBucket(bucket)).list('backups/cut/segments/')).length;
    let uploads = 0;
    relay.breaks = (line) => isSegment('PUT')(line) && ++uploads > 5;
    expect((await failureOf(backups.take({ name: 'cut' }))).message).to.match(/cannot write backups\/cut\/segments/);
    expect([await direct.list({ name: 'cut' }), await objects()]).to.eql([[], 5]);

    relay.breaks = () => false;
    relay.take();
    await backups.take({ name: 'cut' });
    expect(await objects()).to.equal(relay.take().filter(isSegment('PUT')).length);

    relay.breaks = (line) =>
      line.startsWith('PUT') && line.includes('/versions/') && (nodes[0].signal('SIGKILL'), true);
    await failureOf(backups.take({ name: 'cut', full: true, timeoutMs: 300 }));
    expect((await direct.list({ name: 'cut' })).map(({ version }) => version)).to.eql([1]);
    await direct.verify({ name: 'cut' });
  });
});
