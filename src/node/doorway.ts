import { GridError } from '../base/errors.ts';
import type { Socket, SocketEvents } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import { decode, encode } from '../wire/codec.ts';
import { type Greeting, type Hello, WIRE_VERSION } from '../wire/requests.ts';
import { type Access, Rights } from '../wire/rights.ts';
import { renewalIn } from '../wire/token.ts';
import { markedBy } from './access/marks.ts';
import { mapShownTo } from './access/migration-rules.ts';
import { Ticket } from './access/ticket.ts';
import { ClientSession } from './client-session.ts';
import type { Incarnation } from './incarnation.ts';

const LONGEST_CLIENT_NAME = 64;

/** Reads each incoming socket's hello, and hands the socket to the present incarnation as a client's or a peer's. */
export class Doorway {
  /** Without one, everyone is admitted. */
  private readonly access: Access | undefined;
  private readonly incarnation: () => Incarnation | undefined;
  private readonly sockets: Set<Socket> = new Set();
  private readonly clientSockets: Set<Socket> = new Set();
  private readonly tickets: Map<Socket, Ticket> = new Map();

  constructor(access: Access | undefined, incarnation: () => Incarnation | undefined) {
    this.access = access;
    this.incarnation = incarnation;
  }

  /** How many clients' sockets are open. */
  get clients(): number {
    return this.clientSockets.size;
  }

  accept(accepted: Socket): SocketEvents {
    let session: Pick<ClientSession, 'receive' | 'closed'> | undefined;
    let handle: SocketEvents['frame'] | undefined;
    const closed = (): void => {
      for (const known of [this.sockets, this.clientSockets, this.tickets]) known.delete(socket);
      handle = () => {};
      session?.closed();
    };
    const socket: Socket = {
      send: (frame) => accepted.send(frame),
      get backlogBytes(): number {
        return accepted.backlogBytes;
      },
      setPaused: (isPaused) => accepted.setPaused?.(isPaused),
      close: () => {
        closed();
        accepted.close();
      },
    };
    const greet = (frame: Uint8Array): void => {
      const hello = decodeHello(frame);
      if (hello === undefined) return socket.close();
      const admitted = this.admit(hello);
      if (admitted instanceof GridError) {
        socket.send(encode({ failure: [admitted.code, admitted.message] } satisfies Greeting));
        return socket.close();
      }
      const { node, ticket } = admitted;
      if (ticket !== undefined) this.tickets.set(socket, ticket);
      if (hello.role === 'peer') return void (handle = node.acceptPeer(hello.from, socket));
      const rights = ticket?.rights ?? Rights.ALL;
      const client = hello.isLive
        ? node.live.accept(socket, rights)
        : new ClientSession(node, socket, markedBy(rights, hello.client), rights);
      session = client;
      this.clientSockets.add(socket);
      handle = (request) => {
        const renewal = renewalIn(request);
        if (ticket?.holds(renewal) === false) socket.close();
        else if (renewal === undefined) client.receive(request);
      };
      socket.send(
        encode({ node: node.view.self.id, map: mapShownTo(rights, node.view.forClients) } satisfies Greeting),
      );
    };
    this.sockets.add(socket);
    return { frame: (frame) => (handle ?? greet)(frame), closed };
  }

  /** A subscriber need send nothing, so its socket is looked at from time to time too. */
  tick(): void {
    for (const [socket, ticket] of this.tickets) if (!ticket.outlastsTick()) socket.close();
  }

  closeAll(): void {
    for (const socket of this.sockets) socket.close();
  }

  private admit(hello: Hello): { node: Incarnation; ticket: Ticket | undefined } | GridError {
    if (hello.wire !== WIRE_VERSION) {
      const cause = `this node speaks wire version ${WIRE_VERSION}, not ${hello.wire}; use one release of firngrid`;
      return new GridError('SCHEMA_MISMATCH', cause);
    }
    const ticket = this.access && Ticket.issue(this.access, hello);
    if (ticket instanceof GridError) return ticket;
    const node = this.incarnation();
    if (node === undefined) return new GridError('UNAVAILABLE', 'the node has not joined its cluster');
    if (node.reading.threshold !== undefined && (hello.role === 'peer' || hello.isLive))
      return new GridError('UNAVAILABLE', 'an analytics node has this address now');
    if (hello.role === 'peer') {
      const { map, self } = node.view;
      const isMeant = hello.cluster === map.cluster && hello.to[0] === self.id && hello.to[1] === self.since;
      if (!isMeant) return new GridError('UNAVAILABLE', 'another node has this address now');
    } else if (this.clients >= LIMITS.connections) {
      const cause = `the node has ${LIMITS.connections} clients' connections, which is all that it takes`;
      return new GridError('LIMIT_EXCEEDED', cause);
    }
    return { node, ticket };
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
