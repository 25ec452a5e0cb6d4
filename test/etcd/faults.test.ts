import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { connect, type Grid } from '../../src/index.ts';
import { type NodeProcess, startNode, until } from '../support/processes.ts';
import { type EtcdMember, freshAddress, startEtcd, stopEtcd } from './etcd-server.ts';
import { schema, Workload } from './workload.ts';

const SECRET = 'a secret for this test';

describe('real processes on real etcd, under steady writes and joined reads', function () {
  this.timeout(120_000);
  let etcd: EtcdMember[];
  let coordinator: string;
  let everStarted: NodeProcess[];
  let grid: Grid<typeof schema>;
  let workload: Workload;

  const nodes = () => everStarted.filter((node) => node.alive);
  const pids = (members: readonly { pid: number }[]) => members.map(({ pid }) => pid).sort((a, b) => a - b);

  async function addNode(port?: number) {
    everStarted.push(await startNode(coordinator, { port, env: { FIRNGRID_SECRET: SECRET } }));
  }

  /** Waits until exactly these nodes form a healthy cluster in which each leads something, and calls succeed. */
  async function settleOn(members = nodes()) {
    await workload.progress();
    await until(`a healthy cluster of ${members.length}`, async () => {
      const status = await grid.status();
      const sharing = status.nodes.every((node) => node.leads > 0);
      return status.healthy && sharing && pids(status.nodes).join() === pids(members).join();
    });
    await workload.progress();
  }

  async function drain(node: NodeProcess) {
    expect(await node.end('SIGTERM'), 'the exit code after a drain').to.equal(0);
  }

  async function expectIntact(size: number) {
    await settleOn();
    expect(nodes()).to.have.length(size);
    await workload.stop();
    await workload.verify();
    for (const node of everStarted) expect(node.output).not.to.include(SECRET);
  }

  before(async () => (etcd = await startEtcd()));
  after(() => stopEtcd(etcd));

  beforeEach(async () => {
    coordinator = freshAddress(etcd);
    everStarted = [];
    await Promise.all([addNode(), addNode(), addNode()]);
    grid = await connect(nodes()[0].url, { schema, token: SECRET, timeoutMs: 40_000 });
    workload = new Workload(grid);
    await workload.load();
    workload.start();
    await settleOn();
  });

  afterEach(async function () {
    if (this.currentTest?.state !== 'passed') {
      for (const node of everStarted) console.error(`--- node ${node.pid} at ${node.url}\n${node.output}`);
    }
    await Promise.all([workload.stop(), grid.close()]);
    await Promise.all(everStarted.map((node) => node.end()));
  });

  it('survives kill -9 of one node and then another, and refills their replacements', async () => {
    const [first, second] = nodes();
    await first.end('SIGKILL');
    await settleOn();
    await second.end('SIGKILL');
    // At the same address, so that the new process may be taken for the old.
    await Promise.all([addNode(second.port), addNode()]);
    await expectIntact(3);
  });

  it('survives SIGSTOP then SIGCONT, both briefly and for longer than the lease', async () => {
    const [sleeper, ...others] = nodes();
    sleeper.signal('SIGSTOP');
    await sleep(600);
    sleeper.signal('SIGCONT');
    await settleOn();
    sleeper.signal('SIGSTOP');
    await settleOn(others);
    sleeper.signal('SIGCONT');
    await expectIntact(3);
  });

  it('survives a rolling restart', async () => {
    for (const node of nodes()) {
      await drain(node);
      await addNode(node.port);
      await settleOn();
    }
    await expectIntact(3);
  });

  it('grows from 3 to 5 nodes and back', async () => {
    const [first, second] = nodes();
    await Promise.all([addNode(), addNode()]);
    await settleOn();
    await Promise.all([drain(first), drain(second)]);
    await expectIntact(3);
  });

  it('survives etcd being down for ten seconds', async () => {
    await stopEtcd(etcd);
    await sleep(10_000);
    await etcd[0].start();
    await expectIntact(3);
  });

  it('survives etcd being silent for ten seconds', async () => {
    etcd[0].program.signal('SIGSTOP');
    await sleep(10_000);
    etcd[0].program.signal('SIGCONT');
    await expectIntact(3);
  });
});
