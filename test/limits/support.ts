import { LIMITS } from '../../src/base/limits.ts';
import type { Network } from '../../src/base/host.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import { type Outcome, OUTCOME, WIRE_VERSION } from '../../src/wire/requests.ts';
import { Probe } from '../platform/probe.ts';

export const MIB = 1024 * 1024;

const REAL = { ...LIMITS };

/** Call in a suite. Returns what lowers limits until the end of a test, where their real size would make it slow. */
export function useLoweredLimits() {
  afterEach(() => void Object.assign(LIMITS, REAL));
  return (limits: { [Name in keyof typeof LIMITS]?: number }) => void Object.assign(LIMITS, limits);
}

let clients = 0;

/** A client with none of the library's own checks, so that only the node can enforce a limit. */
export class RawClient extends Probe {
  greeting: any;
  readonly replies = new Map<number, { outcome: Outcome; value: any }>();

  static connect(network: Network, url: string) {
    const client = new RawClient();
    client.socket = network.dial(url, client);
    return client;
  }

  override opened() {
    this.socket.send(encode({ wire: WIRE_VERSION, token: null, role: 'client', client: `raw ${++clients}` }));
  }

  override frame(frame: Uint8Array) {
    if (this.greeting === undefined) return void (this.greeting = decode(frame));
    readReplyFrame(frame, {
      header() {},
      reply: (id, outcome, bytes, start, end) =>
        void this.replies.set(id, { outcome, value: outcome === OUTCOME.ok ? undefined : decode(bytes, start, end) }),
    });
  }

  send(requests: readonly unknown[]) {
    this.socket.send(encode([this.greeting.map.epoch, 0, 0, requests]));
  }

  count(outcome: Outcome) {
    return [...this.replies.values()].filter((reply) => reply.outcome === outcome).length;
  }
}
