import { GridError } from '../base/errors.ts';
import type { Network, Socket } from '../base/host.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';
import { decode, encode } from '../wire/codec.ts';
import { type Greeting, type Hello, WIRE_VERSION } from '../wire/requests.ts';
import type { Applicant } from './map-edits.ts';
import { DROP_WAIT_TICKS, JOIN_PATIENCE_TICKS, REDIAL_TICKS } from './timing.ts';

const MEMBERS_ASKED = 4;

/**
 * Greets some members before joining. A node that is cut off from them, or has the wrong secret, would otherwise
 * join, hold up writes until it is dropped, and join again.
 */
export class JoinProbe {
  /** Why this node must not join at all. */
  refusal: GridError | undefined = undefined;
  private readonly network: Network;
  private readonly applicant: Applicant;
  private readonly hello: Uint8Array;
  private readonly heard: () => void;
  private readonly answered: Set<string> = new Set();
  private readonly sockets: Map<string, Socket> = new Map();
  private namesake: { readonly since: number; readonly tick: number } | undefined = undefined;
  private ticks: number = 0;

  constructor(network: Network, applicant: Applicant, token: string | null, heard: () => void) {
    this.network = network;
    this.applicant = applicant;
    this.hello = encode({ wire: WIRE_VERSION, token, role: 'client', client: applicant.id } satisfies Hello);
    this.heard = heard;
  }

  /** Members that stay silent may all be dead, with nobody left to drop them, so the wait has an end. */
  mayJoin(map: ClusterMap): boolean {
    const silent = map.members
      .filter(({ url, state }) => state !== 'dropped' && url !== this.applicant.url)
      .filter(({ id }, at) => at < MEMBERS_ASKED || id === this.applicant.id)
      .filter(({ url }) => !this.answered.has(url));
    for (const { url } of silent) if (!this.sockets.has(url)) this.greet(url);
    return silent.length === 0 || this.ticks >= JOIN_PATIENCE_TICKS;
  }

  /** Call while the map lists this node's id as dropped at another address. Says whether that lease has run out. */
  hasOutwaited(since: number): boolean {
    if (this.namesake?.since !== since) this.namesake = { since, tick: this.ticks };
    return this.ticks - this.namesake.tick >= DROP_WAIT_TICKS;
  }

  tick(): void {
    if (++this.ticks % REDIAL_TICKS === 0) this.close();
  }

  close(): void {
    for (const socket of this.sockets.values()) socket.close();
    this.sockets.clear();
  }

  private greet(url: string): void {
    const answer = (): void => {
      this.answered.add(url);
      this.heard();
    };
    const socket = this.network.dial(url, {
      opened: () => socket.send(this.hello),
      frame: (frame) => {
        this.refusal ??= refusalIn(frame, url, this.applicant.id);
        answer();
      },
      closed: ({ refused }) => {
        if (refused) answer();
      },
    });
    this.sockets.set(url, socket);
  }
}

function refusalIn(frame: Uint8Array, url: string, id: string): GridError | undefined {
  try {
    const greeting = decode(frame) as Greeting;
    if (!('failure' in greeting)) {
      const cause = `node ${id} is already running at ${url}; this data folder is a copy of its own`;
      return greeting.node === id ? new GridError('SCHEMA_MISMATCH', cause) : undefined;
    }
    const error = new GridError(greeting.failure[0], `the member at ${url} refused this node: ${greeting.failure[1]}`);
    return error.retryable ? undefined : error;
  } catch {
    // Some other program has the address now, which is as good as a refused connection.
    return undefined;
  }
}
