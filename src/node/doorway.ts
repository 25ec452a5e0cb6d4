import type { Socket, SocketEvents } from '../base/host.ts';
import { decode, encode } from '../wire/codec.ts';
import { type Failure, type Greeting, type Hello, WIRE_VERSION } from '../wire/requests.ts';
import { Rights } from '../wire/rights.ts';
import { ClientSession } from './client-session.ts';
import type { Incarnation } from './incarnation.ts';

const LONGEST_CLIENT_NAME = 64;

/** Reads each incoming socket's hello, and hands the socket to the present incarnation as a client's or a peer's. */
export class Doorway {
  private readonly admits: (token: string | null) => boolean;
  private readonly incarnation: () => Incarnation | undefined;
  private readonly sockets: Set<Socket> = new Set();

  constructor(admits: (token: string | null) => boolean, incarnation: () => Incarnation | undefined) {
    this.admits = admits;
    this.incarnation = incarnation;
  }

  accept(accepted: Socket): SocketEvents {
    let session: Pick<ClientSession, 'receive' | 'closed'> | undefined;
    let handle: SocketEvents['frame'] | undefined;
    const closed = (): void => {
      this.sockets.delete(socket);
      handle = () => {};
      session?.closed();
    };
    const socket: Socket = {
      send: (frame) => accepted.send(frame),
      get backlogBytes(): number {
        return accepted.backlogBytes;
      },
      close: () => {
        closed();
        accepted.close();
      },
    };
    const greet = (frame: Uint8Array): void => {
      const hello = decodeHello(frame);
      if (hello === undefined) return socket.close();
      const node = this.incarnation();
      const failure = this.failureFor(hello, node);
      if (failure !== undefined) {
        socket.send(encode({ failure } satisfies Greeting));
        socket.close();
      } else if (hello.role === 'peer') {
        handle = node!.acceptPeer(hello.from, socket);
      } else {
        const client = hello.isLive
          ? node!.live.accept(socket, Rights.ALL)
          : new ClientSession(node!, socket, hello.client, Rights.ALL);
        session = client;
        handle = (request) => client.receive(request);
        socket.send(encode({ node: node!.view.self.id, map: node!.view.map } satisfies Greeting));
      }
    };
    this.sockets.add(socket);
    return { frame: (frame) => (handle ?? greet)(frame), closed };
  }

  closeAll(): void {
    for (const socket of this.sockets) socket.close();
  }

  private failureFor(hello: Hello, node: Incarnation | undefined): Failure | undefined {
    if (hello.wire !== WIRE_VERSION) {
      return [
        'SCHEMA_MISMATCH',
        `this node speaks wire version ${WIRE_VERSION}, not ${hello.wire}; use one release of firngrid`,
      ];
    }
    if (!this.admits(hello.token)) return ['UNAUTHORIZED', "the token is missing, or is not the cluster's secret"];
    if (node === undefined) return ['UNAVAILABLE', 'the node has not joined its cluster'];
    if (hello.role === 'client') return undefined;
    const { map, self } = node.view;
    const isMeant = hello.cluster === map.cluster && hello.to[0] === self.id && hello.to[1] === self.since;
    return isMeant ? undefined : ['UNAVAILABLE', 'another node has this address now'];
  }
}

function decodeHello(frame: Uint8Array): Hello | undefined {
  try {
    const hello = decode(frame) as Hello;
    if (!Number.isInteger(hello.wire)) return undefined;
    if (hello.wire !== WIRE_VERSION) return hello;
    const isNamed =
      hello.role === 'peer'
        ? [hello.from, hello.to].every(([id, since]) => typeof id === 'string' && Number.isInteger(since))
        : hello.role === 'client' && typeof hello.client === 'string' && hello.client.length <= LONGEST_CLIENT_NAME;
    return isNamed && (hello.token === null || typeof hello.token === 'string') ? hello : undefined;
  } catch {
    return undefined;
  }
}
