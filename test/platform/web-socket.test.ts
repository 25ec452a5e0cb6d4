import { once } from 'node:events';
import { get } from 'node:http';
import type { Socket as TcpSocket } from 'node:net';
import { expect } from 'chai';
import { LIMITS } from '../../src/base/limits.ts';
import { realHost } from '../../src/platform/host.ts';
import { listen, type Listener } from '../../src/platform/listener.ts';
import { freePorts, until } from '../support/processes.ts';
import { networkContract } from './network-contract.ts';
import { acceptInto, Probe } from './probe.ts';
import { upgrade } from './upgrade.ts';

const { network } = realHost;
const [TEXT, BINARY] = [0x81, 0x82];

/** The start of a WebSocket frame with a zero mask. */
function frameHeader(opcode: number, length: number) {
  const header = Buffer.alloc(14);
  header.set([opcode, 0x80 | 127]);
  header.writeBigUInt64BE(BigInt(length), 2);
  return header;
}

describe('WebSockets', () => {
  let listener: Listener;
  let url: string;
  let vacantUrl: string;
  let accepted: Probe[];

  beforeEach(async () => {
    accepted = [];
    listener = await listen({ host: '127.0.0.1', port: 0, anyHostName: false });
    listener.serve(acceptInto(accepted));
    url = `ws://127.0.0.1:${listener.port}`;
    vacantUrl = `ws://127.0.0.1:${(await freePorts(1))[0]}`;
  });
  afterEach(() => listener.close());

  networkContract(() => ({ network, url, vacantUrl, accepted }));

  it('reports a malformed address as a close', async () => {
    expect(await Probe.dial(network, 'no address').closure()).to.include({ refused: false });
  });

  const hello = Buffer.concat([frameHeader(BINARY, 1), Buffer.of(7)]);
  for (const [name, parts] of Object.entries({
    'a frame over the cap, on its header alone': [hello, frameHeader(BINARY, LIMITS.frameBytes + 1)],
    'a text frame': [hello, frameHeader(TEXT, 1), Buffer.from('a')],
    'bytes that are not a WebSocket frame': [hello, Buffer.from('\xff\xff garbage', 'latin1')],
    'a large first frame, before it is whole': [frameHeader(BINARY, 10_000_000), Buffer.alloc(200_000)],
  })) {
    it(`closes only the connection that sends ${name}`, async () => {
      const bystander = await Probe.open(network, url);
      const tcp = (await upgrade(url)) as TcpSocket;
      tcp.write(Buffer.concat(parts));
      await until('the close', () => accepted[1].closes[0], 5000).finally(() => tcp.destroy());
      expect(accepted[1].frames).to.have.length(parts[0] === hello ? 1 : 0);
      bystander.socket.send(Uint8Array.of(1));
      expect([...(await accepted[0].nextFrame())]).to.deep.equal([1]);
    });
  }

  it('carries a frame of exactly the cap, and counts what waits to be sent', async () => {
    const probe = await Probe.open(network, url);
    probe.socket.send(Uint8Array.of(1));
    probe.socket.send(new Uint8Array(LIMITS.frameBytes));
    expect(probe.socket.backlogBytes).to.be.above(LIMITS.frameBytes / 2);
    await accepted[0].nextFrame();
    expect((await accepted[0].nextFrame()).length).to.equal(LIMITS.frameBytes);
    await until('an empty backlog', () => probe.socket.backlogBytes === 0);
  });

  it('closes though the other side never answers', async () => {
    const tcp = ((await upgrade(url)) as TcpSocket).pause();
    tcp.write(hello);
    let closed = false;
    void listener.close().then(() => (closed = true));
    await until('the listener to close', () => closed, 15_000).finally(() => tcp.destroy());
  });

  it('tells a plain HTTP request what it has reached', async () => {
    const [response] = await once(get(url.replace('ws', 'http')), 'response');
    expect(response.resume().statusCode).to.equal(426);
  });
});
