import { expect } from 'chai';
import { get } from 'node:http';
import { connectThrough } from '../../src/client/connect.ts';
import { crossesNetworkInClear, hostFor } from '../../src/client/link/cleartext.ts';
import { GridNode } from '../../src/node/grid-node.ts';
import type { Host } from '../../src/base/host.ts';
import { realHost } from '../../src/platform/host.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { checkListening, nodeUrlFor, openSecurity, type SecurityOptions } from '../../src/platform/security.ts';
import { serveNode } from '../../src/platform/serve.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { type Hello, WIRE_VERSION } from '../../src/wire/requests.ts';
import { expectRejection } from '../platform/rejection.ts';
import { until } from '../support/processes.ts';
import { type Guarded, guardedCluster, SECRET } from './fixture.ts';
import { rawClient } from './raw-client.ts';

describe('a secret or a token', () => {
  it('crosses a network in the clear unless its address is loopback or TLS', () => {
    const safe = ['ws://127.0.0.1:1', 'ws://127.1', 'ws://LOCALHOST', 'ws://[0:0:0:0:0:0:0:1]', 'wss://grid.example'];
    const clear = [
      'ws://grid.example',
      'ws://127.0.0.1.example',
      'ws://localhost.example',
      'ws://192.0.2.1',
      'nonsense',
    ];
    expect([...safe, ...clear].filter(crossesNetworkInClear)).to.deep.equal(clear);
  });

  it('is not sent there by a client, whether its user or the map names the address', async () => {
    const dialled: string[] = [];
    const dial = (url: string) => (dialled.push(url), { backlogBytes: 0, send() {}, close() {} });
    const host: Host = { ...realHost, network: { dial } };
    const far = 'ws://grid.example';
    expect(() => hostFor(host, [far], { token: SECRET })).to.throw(/unencrypted.*allowCleartext/);
    const details: string[] = [];
    const events = { opened() {}, frame() {}, closed: ({ detail }: { detail: string }) => void details.push(detail) };
    hostFor(host, ['wss://grid.example'], { token: () => SECRET }).network.dial(far, events);
    expect(await until('the refusal', () => details[0])).to.include('unencrypted');
    expect(dialled).to.deep.equal([]);
    for (const options of [{ token: SECRET, allowCleartext: true }, {}])
      hostFor(host, [far], options).network.dial(far, events);
    expect(dialled).to.deep.equal([far, far]);
  });

  it('is not asked for there by a node, unless its operator says so', async () => {
    const urlOf = async (host: string, advertise: string, options?: SecurityOptions) =>
      nodeUrlFor(host, advertise, await openSecurity({ secret: SECRET, ...options }))(7400);
    for (const [host, advertise] of [
      ['0.0.0.0', 'grid.example'],
      ['127.0.0.1', 'grid.example'],
      ['::', 'wss://grid.example'],
    ])
      await expectRejection(urlOf(host, advertise), 'INVALID_QUERY', /unencrypted.*--tls-cert.*--allow-cleartext/);
    expect(await urlOf('0.0.0.0', 'grid.example', { allowCleartext: true })).to.equal('ws://grid.example:7400');
    expect(await urlOf('127.0.0.1', 'wss://proxy.example')).to.equal('wss://proxy.example');
    const security = await openSecurity({ secret: SECRET });
    expect(() => checkListening('0.0.0.0', security)).to.throw(/unencrypted/);
  });
});

describe('a node', () => {
  let cluster: Guarded;

  before(async () => (cluster = await guardedCluster(1)));
  after(() => cluster.close());

  const statusOf = (url: string, headers: Record<string, string>) =>
    new Promise((resolve, reject) => {
      get(`${url.replace('ws', 'http')}/livez`, { headers, agent: false }, (response) =>
        resolve(response.resume().statusCode),
      ).on('error', reject);
    });

  it('checks Host and Origin of plain requests as it does of sockets', async () => {
    const open = cluster.keep(await serveNode({ coordinator: new MemoryCoordinator(), port: 0, partitions: 1 }));
    const rebound = { host: 'site.example:7400', origin: 'http://site.example:7400' };
    const answers = (url: string) =>
      Promise.all(
        [{}, { origin: 'https://site.example' }, { origin: 'null' }, { host: rebound.host }, rebound].map((headers) =>
          statusOf(url, headers),
        ),
      );
    expect(await answers(open.url)).to.deep.equal([426, 403, 403, 403, 403]);
    expect(await answers(cluster.url)).to.deep.equal([200, 403, 403, 200, 200]);
  });

  /** Its hellos are those of a later release. */
  const later: Host = {
    ...realHost,
    network: {
      dial(url, events) {
        const socket = realHost.network.dial(url, events);
        const send = (frame: Uint8Array) =>
          socket.send(encode({ ...(decode(frame) as Hello), wire: WIRE_VERSION + 1 }));
        return { backlogBytes: 0, send, close: () => socket.close() };
      },
    },
  };
  const versions = new RegExp(`wire version ${WIRE_VERSION}, not ${WIRE_VERSION + 1}; use one release`);

  it('refuses a client of another wire version, whatever else its hello holds', async () => {
    await expectRejection(connectThrough(later, [cluster.url], { token: SECRET }), 'SCHEMA_MISMATCH', versions);
    const hello = { wire: WIRE_VERSION + 1, role: 'something new', token: { kind: 'new' } };
    await expectRejection(rawClient(cluster.url, undefined, hello), 'SCHEMA_MISMATCH', versions);
  });

  it('refuses a joining node of another wire version, which stops and leaves the map alone', async () => {
    const [{ node, security }] = cluster.nodes;
    const { coordinator } = node.options;
    const before = await coordinator.read();
    const joining = new GridNode({
      host: later,
      coordinator,
      url: 'ws://127.0.0.1:1',
      pid: 1,
      access: security.access,
    });
    await expectRejection(joining.start(), 'SCHEMA_MISMATCH', versions);
    expect(await coordinator.read()).to.deep.equal(before);
  });
});
