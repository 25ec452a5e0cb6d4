import { expect } from 'chai';
import { connect } from '../../src/index.ts';
import { advertisedUrl } from '../../src/platform/addresses.ts';
import { openCoordinator } from '../../src/platform/coordinators.ts';
import { realHost } from '../../src/platform/host.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { type ServedNode, serveNode, type ServeOptions } from '../../src/platform/serve.ts';
import type { ClusterMap } from '../../src/wire/cluster-map.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { WIRE_VERSION } from '../../src/wire/requests.ts';
import { freePorts, until } from '../support/processes.ts';
import { expectStocked, schema, stock } from './library.ts';
import { Probe } from './probe.ts';
import { expectRejection } from './rejection.ts';
import { upgrade } from './upgrade.ts';

const secret = 'correct horse';

describe('serveNode', () => {
  let coordinator: MemoryCoordinator;
  let opened: { close(): Promise<void> }[];
  let log: string[];

  async function serve(options: Partial<ServeOptions> = {}): Promise<ServedNode> {
    const served = await serveNode({
      coordinator,
      port: 0,
      partitions: 8,
      log: (_, line) => log.push(line),
      ...options,
    });
    opened.unshift(served);
    return served;
  }

  async function admitted(url: string, headers: Record<string, string>) {
    const answer = await upgrade(url, headers);
    if (typeof answer === 'number') expect(answer).to.equal(403);
    else answer.destroy();
    return typeof answer !== 'number';
  }

  const storedMap = async () => JSON.parse((await coordinator.read()).text) as ClusterMap;

  beforeEach(() => ([coordinator, opened, log] = [new MemoryCoordinator(), [], []]));
  afterEach(() => Promise.all(opened.map((resource) => resource.close())));

  it('listens on loopback, says when its port is taken, and frees it on close', async () => {
    const first = await serve();
    expect(first.url).to.match(/^ws:\/\/127\.0\.0\.1:[1-9]\d*$/);
    const port = Number(new URL(first.url).port);
    await expectRejection(serve({ port }), 'UNAVAILABLE', new RegExp(`port ${port}: the port is already in use`));
    await first.close();
    expect((await serve({ port, coordinator: new MemoryCoordinator() })).url).to.equal(first.url);
  });

  it('frees its port when the cluster will not have it', async () => {
    await serve();
    const [port] = await freePorts(1);
    await expectRejection(serve({ port, partitions: 0 }), 'LIMIT_EXCEEDED', /partitions must be/);
    await expectRejection(serve({ port, partitions: 9 }), 'SCHEMA_MISMATCH', /partitions 8/);
    expect((await Probe.dial(realHost.network, `ws://127.0.0.1:${port}`).closure()).refused).to.equal(true);
  });

  it('puts its advertised address and zone in the map', async () => {
    const { url } = await serve({ advertise: 'localhost', zone: 'east' });
    expect(url).to.match(/^ws:\/\/localhost:\d+$/);
    expect((await storedMap()).members[0]).to.include({ url, zone: 'east', pid: process.pid });
    const forms = ['::1', '[::1]', '[::1]:9', 'localhost:9', 'wss://localhost'].map((form) => advertisedUrl(form, 7));
    expect(forms).to.deep.equal([
      'ws://[::1]:7',
      'ws://[::1]:7',
      'ws://[::1]:9',
      'ws://localhost:9',
      'wss://localhost',
    ]);
  });

  it('refuses unsafe or malformed options before it touches anything', async () => {
    const refusals: [Partial<ServeOptions>, RegExp][] = [
      [{ host: '0.0.0.0' }, /needs a secret/],
      [{ host: '::', advertise: 'localhost' }, /needs a secret/],
      [{ host: '127.0.0.1.example' }, /needs a secret/],
      [{ advertise: 'grid.example' }, /needs a secret/],
      [{ host: '' }, /not a node's address/],
      [{ host: '', advertise: 'localhost' }, /needs a secret/],
      [{ host: '0.0.0.0', secret }, /--advertise/],
      [{ host: '::', secret }, /--advertise/],
      [{ advertise: 'http://localhost' }, /not a node's address/],
      [{ secret: '' }, /the secret must have/],
      [{ port: 65_536 }, /port must be/],
    ];
    // A coordinator that cannot be used stops the start before any port is opened, whatever the checks let through.
    const unusable = openCoordinator(new URL(import.meta.url).pathname);
    await expectRejection(serve({ coordinator: unusable }), 'INVALID_QUERY', /cannot use/);
    for (const [options, message] of refusals) {
      await expectRejection(serve({ coordinator: unusable, ...options }), 'INVALID_QUERY', message);
    }
  });

  it('refuses a foreign web origin, secret or not', async () => {
    for (const { url } of [await serve(), await serve({ secret, coordinator: new MemoryCoordinator() })]) {
      for (const origin of ['https://site.example', 'http://localhost.example', 'http://127.0.0.1.example', 'null']) {
        expect(await admitted(url, { origin }), origin).to.equal(false);
      }
      for (const origin of ['http://localhost:5173', 'http://127.0.0.1', 'http://[::1]:80']) {
        expect(await admitted(url, { origin }), origin).to.equal(true);
      }
    }
  });

  it('admits exactly the web origins that it is given', async () => {
    const { url } = await serve({ allowOrigins: ['https://site.example'] });
    expect(await admitted(url, { origin: 'https://site.example' })).to.equal(true);
    for (const origin of ['http://site.example', 'https://site.example:8443', 'https://site.example.org'])
      expect(await admitted(url, { origin }), origin).to.equal(false);
    for (const origin of ['*', 'null', 'https://site.example/'])
      expect(await serve({ allowOrigins: [origin] }).catch((error) => error.message)).to.include('is not an origin');
  });

  it('answers to a foreign host name only when it has a secret', async () => {
    const headers = { host: 'rebound.example:7400' };
    expect(await admitted((await serve()).url, headers)).to.equal(false);
    expect(await admitted((await serve({ secret, coordinator: new MemoryCoordinator() })).url, headers)).to.equal(true);
  });

  it('serves clients and peers that have the secret, and no other client', async () => {
    const [{ url }] = [await serve({ secret }), await serve({ secret })];
    for (const token of [undefined, '', 'correct', `${secret} `]) {
      const error = await expectRejection(connect(url, { schema, token }), 'UNAUTHORIZED');
      expect(error.message).not.to.include(secret);
    }
    const grid = await connect(url, { schema, token: secret });
    opened.unshift(grid);
    await until('a healthy cluster', async () => (await grid.status()).healthy);
    await stock(grid);
    await expectStocked(grid);
    expect([...log, (await coordinator.read()).text, JSON.stringify(await grid.status())].join()).not.to.include(
      secret,
    );
  });

  it('does not let a node with a wrong or missing secret join', async () => {
    await serve({ secret });
    for (const wrong of ['wrong', undefined]) await expectRejection(serve({ secret: wrong }), 'UNAUTHORIZED');
    expect((await storedMap()).members).to.have.length(1);
  });

  it("closes a socket that sends garbage after a member's hello, and the cluster carries on", async () => {
    const [{ url }] = [await serve(), await serve()];
    const { cluster, members } = await storedMap();
    const [to, from] = members.map(({ id, since }) => [id, since]);
    const probe = await Probe.open(realHost.network, url);
    probe.socket.send(encode({ wire: WIRE_VERSION, token: null, role: 'peer', cluster, from, to }));
    probe.socket.send(Uint8Array.of(1, 2, 3));
    await probe.closure();
    expect(probe.frames, 'a refusal of the hello').to.deep.equal([]);
    const grid = await connect(url, { schema });
    opened.unshift(grid);
    await stock(grid);
    await expectStocked(grid);
  });

  it('closes on a peer with a wrong or missing secret, and tells it nothing of the cluster', async () => {
    const { url } = await serve({ secret });
    await serve({ secret });
    const { cluster, members } = await storedMap();
    const [to, from] = members.map(({ id, since }) => [id, since]);
    for (const token of [null, 'wrong', 7, [secret]]) {
      const probe = await Probe.open(realHost.network, url);
      probe.socket.send(encode({ wire: WIRE_VERSION, token, role: 'peer', cluster, from, to }));
      await probe.closure();
      const failures = probe.frames.map((frame) => (decode(frame) as { failure: string[] }).failure[0]);
      expect(failures).to.deep.equal(token === null || token === 'wrong' ? ['UNAUTHORIZED'] : []);
    }
  });
});
