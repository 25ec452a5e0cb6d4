import { expect } from 'chai';
import { urlOf } from '../../sim/world/network.ts';
import { LIMITS } from '../../src/base/limits.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { LocalCluster } from '../../src/embed/local-cluster.ts';
import { realHost } from '../../src/platform/host.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { serveNode } from '../../src/platform/serve.ts';
import { encode } from '../../src/wire/codec.ts';
import { LOAD } from '../../src/wire/loads.ts';
import { PIN } from '../../src/wire/moments.ts';
import { ASK, MUTATE, OUTCOME } from '../../src/wire/requests.ts';
import { RENEW_MS, TRANSACT } from '../../src/wire/transactions.ts';
import { range, schema } from '../client/fixture.ts';
import { type Scene, simulate } from '../client/simulated.ts';
import { expectRejection } from '../platform/rejection.ts';
import { until } from '../support/processes.ts';
import { RawClient, useLoweredLimits } from './support.ts';

const EVENT = schema.toJSON().tables.findIndex(({ name }) => name === 'event');

const eventRow = (id: string, name = '') => [id, name, 0];
const put = (id: number, name?: string) => [
  ASK.write,
  id,
  id,
  0,
  [MUTATE.put, [EVENT, [eventRow(`e${id}`, name)]], [], false],
];

async function rawClient({ world, cluster }: Scene) {
  const leader = cluster.nodeById(cluster.map.partitions[0].leader)!;
  const client = RawClient.connect(world.spawn('client raw').host.network, urlOf(leader.machine));
  await world.until(() => client.greeting !== undefined, 1000, 1);
  return client;
}

/** No write is answered while the backup stands still, for too short a time to be dropped. */
async function whileBackupPauses({ world, cluster }: Scene, script: () => Promise<void>) {
  const { process } = cluster.nodes.find(({ node }) => node.id !== cluster.map.partitions[0].leader)!;
  process.pause();
  await script();
  process.resume();
  await world.sleep(500);
}

describe('each limit of traffic, just below and just above', () => {
  const lower = useLoweredLimits();
  const pair = { nodes: 2, partitions: 1 };

  it('requests in flight', () =>
    simulate(pair, async (scene) => {
      const client = await rawClient(scene);
      await whileBackupPauses(scene, async () => {
        client.send(range(LIMITS.requestsInFlight + 1, 1).map((id) => put(id)));
        client.send([[ASK.status, 0]]);
        await scene.world.sleep(300);
        expect([...client.replies.keys()]).to.eql([LIMITS.requestsInFlight + 1, 0]);
      });
      expect(client.replies.get(LIMITS.requestsInFlight + 1)!.value).to.match(/requests in flight/);
      expect(await scene.tables.event.count()).to.equal(LIMITS.requestsInFlight);
    }));

  it('bytes in flight', () =>
    simulate(pair, async (scene) => {
      lower({ bytesInFlight: 100_000 });
      const client = await rawClient(scene);
      await whileBackupPauses(scene, async () => {
        for (const id of range(11, 1)) client.send([put(id, 'x'.repeat(10_000))]);
        await scene.world.sleep(500);
      });
      expect([client.count(OUTCOME.ok), client.count(OUTCOME.refused)]).to.eql([10, 1]);
    }));

  it("a node's requests and bytes in flight, which spare a client that has few", () =>
    simulate(pair, async (scene) => {
      const [first, second, modest] = [await rawClient(scene), await rawClient(scene), await rawClient(scene)];
      lower({ nodeRequestsInFlight: 200, nodeBytesInFlight: 100_000 });
      await whileBackupPauses(scene, async () => {
        first.send(range(150, 1).map((id) => put(id)));
        await scene.world.sleep(50);
        second.send(range(51, 1).map((id) => put(id)));
        await scene.world.sleep(50);
        for (const id of range(11, 1)) modest.send([put(id, 'x'.repeat(10_000))]);
        await scene.world.sleep(500);
      });
      expect([first, second, modest].map((client) => client.count(OUTCOME.ok))).to.eql([150, 50, 10]);
      expect([first, second, modest].map((client) => client.count(OUTCOME.refused))).to.eql([0, 1, 1]);
    }));

  it("a request's wait for its turn", () =>
    simulate({ nodes: 1, partitions: 1 }, async (scene) => {
      const client = await rawClient(scene);
      const [{ process }] = scene.cluster.nodes;
      const waitFor = async (id: number, ms: number) => {
        process.stallRate = 1;
        client.send([...range(2000).map(() => [ASK.map, 0]), put(id)]);
        await scene.world.until(() => client.replies.delete(0), 1000, 1);
        process.pause();
        process.stallRate = 0;
        await scene.world.sleep(ms);
        process.resume();
        await scene.world.sleep(300);
        client.replies.delete(0);
        return client.replies.get(id)!.outcome;
      };
      expect(await waitFor(1, 0.8 * LIMITS.waitMs)).to.equal(OUTCOME.ok);
      expect(await waitFor(2, LIMITS.waitMs)).to.equal(OUTCOME.refused);
      expect(await scene.tables.event.count()).to.equal(1);
    }));

  it('far more calls than may be in flight all succeed', () =>
    simulate(pair, async (scene) => {
      lower({ requestsInFlight: 64 });
      let calls!: Promise<unknown>;
      await whileBackupPauses(scene, async () => {
        calls = Promise.all(range(500).map((id) => scene.tables.sample.insert({ id })));
        await scene.world.sleep(300);
      });
      await calls;
      expect(await scene.tables.sample.count()).to.equal(500);
    }));

  it("a transaction's size at one node", () =>
    simulate({ nodes: 1, partitions: 8 }, async (scene) => {
      const client = await rawClient(scene);
      const keys = range(40).map((at) => `k${at}`);
      const places = await Promise.all(keys.map(async (key) => (await scene.grid.locate('event', key)).partition));
      const prepare = (partition: number) => {
        const key = keys[places.indexOf(partition)];
        const part = [[[EVENT, [eventRow(key)], []]], [], [], []];
        return [ASK.write, partition, partition, partition, [TRANSACT.prepare, 'large', 0, part]];
      };
      lower({ transactionRows: 3 });
      client.send(range(4, 1).map(prepare));
      await scene.world.sleep(100);
      expect(range(4, 1).map((id) => client.replies.get(id)!.value?.[0])).to.eql([...Array(3), 'LIMIT_EXCEEDED']);
    }));

  it("a transaction's age, however often it is renewed", () =>
    simulate({ nodes: 1, partitions: 1 }, async (scene) => {
      const client = await rawClient(scene);
      const { prepared } = scene.cluster.nodes[0].node.replicas![0].ledger;
      client.send([[ASK.write, 1, 1, 0, [TRANSACT.prepare, 'old', 0, [[[EVENT, [eventRow('a')], []]], [], [], []]]]]);
      const renewFor = async (ms: number) => {
        for (const end = scene.world.now + ms; scene.world.now < end; await scene.world.sleep(2 * RENEW_MS))
          client.send([[ASK.write, 2, 2, 0, [TRANSACT.renew, 'old']]]);
      };
      await renewFor(0.98 * LIMITS.transactionMs);
      expect(prepared.size).to.equal(1);
      await renewFor(0.04 * LIMITS.transactionMs);
      expect(prepared.size).to.equal(0);
    }));

  it("a snapshot's age, and its time unused", () =>
    simulate({ nodes: 1, partitions: 1 }, async (scene) => {
      lower({ snapshotMs: 60_000 });
      const client = await rawClient(scene);
      const { keeper } = scene.cluster.nodes[0].node.store!;
      const pinsAfter = (ms: number) => scene.world.sleep(ms).then(() => keeper.pinCount);
      const renew = () => client.send([[ASK.pin, 3, [PIN.hold, 1, Number.MAX_SAFE_INTEGER]]]);
      client.send([1, 2].map((id) => [ASK.pin, id, [PIN.take, id, 0]]));
      expect(await pinsAfter(LIMITS.snapshotIdleMs - 1000)).to.equal(2);
      renew();
      expect(await pinsAfter(2000)).to.equal(1);
      renew();
      expect(await pinsAfter(LIMITS.snapshotMs - LIMITS.snapshotIdleMs - 2000)).to.equal(1);
      renew();
      expect(await pinsAfter(2000)).to.equal(0);
    }));

  it('what is kept for the change feed', () =>
    simulate({ nodes: 1, partitions: 1 }, async ({ grid, tables, world }) => {
      lower({ keptChangesBytes: 100_000 });
      const feed = grid.changes();
      await feed.ready;
      const after = feed.cursor;
      await feed.close();
      const resumeAfter = async (ids: number[]) => {
        for (const id of ids) await tables.sample.insert({ id, text: 'x'.repeat(10_000) });
        await world.sleep(300);
        const resumed = grid.changes({ after });
        await resumed.ready.finally(() => resumed.close());
      };
      await resumeAfter(range(9));
      await expectRejection(resumeAfter([9]), 'CURSOR_EXPIRED');
    }));

  it("a dataset's segment", () =>
    simulate({ nodes: 1, partitions: 1 }, async (scene) => {
      const client = await rawClient(scene);
      for (const over of [0, 1]) {
        const segments = [{ table: 'event', partition: 0, hash: 'h', rows: 1, bytes: LIMITS.segmentBytes + over }];
        const order = { tables: ['event'], segments, publishing: null, series: null };
        client.send([[ASK.load, over, 0, [LOAD.stage, `load ${over}`, order, []]]]);
      }
      await scene.world.sleep(100);
      expect(client.replies.get(0)).to.eql({ outcome: OUTCOME.ok, value: undefined });
      expect(client.replies.get(1)!.value[0]).to.equal('LIMIT_EXCEEDED');
    }));

  it('prepared plans', () =>
    simulate({ nodes: 1, partitions: 1 }, async (scene) => {
      const client = await rawClient(scene);
      const plan = { kind: 'rows', table: 0, orderBy: [], fields: [] };
      for (const [id, closes] of [LIMITS.preparedPlans - 1, LIMITS.preparedPlans].map((each, at) => [each, at])) {
        client.send([[ASK.prepare, id, plan]]);
        await scene.world.sleep(100);
        expect(client.closes).to.have.length(closes);
      }
    }));

  it('connections', async () => {
    const cluster = new LocalCluster({ partitions: 1 });
    await cluster.start();
    const connect = () => connectThrough(cluster.host, cluster.urls, { schema });
    try {
      const clients = range(LIMITS.connections - 1).map(() => RawClient.connect(cluster.host.network, cluster.urls[0]));
      await until('the greetings', () => clients.every(({ greeting }) => greeting?.node));
      const last = await connect();
      await expectRejection(connect(), 'LIMIT_EXCEEDED', /connections/);
      await last.close();
      await (await connect()).close();
    } finally {
      await cluster.stop();
    }
  });

  describe('over TCP', () => {
    let served: Awaited<ReturnType<typeof serveNode>>;
    let client: RawClient;

    beforeEach(async () => {
      served = await serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions: 1 });
      await (await connectThrough(realHost, [served.url], { schema })).close();
      client = RawClient.connect(realHost.network, served.url);
      await until('the greeting', () => client.greeting);
    });
    afterEach(async () => {
      client.socket.close();
      await served.close();
    });

    it('a frame', async () => {
      const frameOf = (padding: number) => encode([0, 0, 0, [[ASK.status, 1, new Uint8Array(padding)]]]);
      const largest = frameOf(LIMITS.frameBytes - (frameOf(100_000).length - 100_000));
      expect(largest.length).to.equal(LIMITS.frameBytes);
      client.socket.send(largest);
      await until('the reply', () => client.replies.has(1));
      client.socket.send(new Uint8Array(LIMITS.frameBytes + 1));
      expect((await client.closure()).detail).to.match(/1009|EPIPE|ECONNRESET|1006/);
    });

    it('a client that sends faster than the node takes is slowed by TCP', async () => {
      lower({ requestsInFlight: 1 });
      const sent = 2000;
      // The first put waits for this lock, and so fills the connection.
      const lock = [[[EVENT, [eventRow('e1')], []]], [], [], []];
      client.send([[ASK.write, 0, 0, 0, [TRANSACT.prepare, 'lock', 0, lock]]]);
      await until('the lock', () => client.replies.has(0));
      client.send([put(1)]);
      for (const id of range(sent, 2)) client.send([put(id, 'x'.repeat(30_000))]);
      await until('a refusal', () => client.count(OUTCOME.refused) > 0);
      expect(client.socket.backlogBytes).to.be.above((sent * 30_000) / 2);
    });

    it('replies that are not read', async () => {
      lower({ unreadBytes: 1_000_000 });
      const plan = { kind: 'rows', table: EVENT, orderBy: [], fields: [{ kind: 'column', name: 'name', column: 1 }] };
      client.send([put(1, 'x'.repeat(500_000)), [ASK.prepare, 0, plan]]);
      client.socket.setPaused!(true);
      client.send(range(200, 2).map((id) => [ASK.read, id, 0, [0], [], null]));
      const other = await connectThrough(realHost, [served.url], { schema });
      for (let round = 0; round < 200; round++) await other.tables.event.count();
      await other.close();
      client.socket.setPaused!(false);
      await until('every reply', () => client.replies.size === 201);
      expect(client.replies.get(2)).to.include({ outcome: OUTCOME.ok });
      expect(client.replies.get(201)!.value).to.match(/not reading/);
    });
  });
});
