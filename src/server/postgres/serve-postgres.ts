import { randomBytes } from 'node:crypto';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { Host } from '../../base/host.ts';
import type { Grid } from '../../client/api.ts';
import type { Token } from '../../client/link/token-keeper.ts';
import { withoutBrackets } from '../../platform/addresses.ts';
import { bind } from '../../platform/listener.ts';
import { checkListening, openSecurity, type Security, type SecurityOptions } from '../../platform/security.ts';
import type { Pass } from '../../wire/rights.ts';
import type { Standby } from '../catalog/standby.ts';
import { reportOf, SessionError } from '../sessions/session-error.ts';
import type { SqlSession } from '../sessions/sql-session.ts';
import { Conversation } from './conversation.ts';
import { Grids } from './grids.ts';
import { POSTGRES_LIMITS } from './limits.ts';
import { Line } from './line.ts';
import { SignIn } from './sign-in.ts';
import { startUp } from './startup.ts';

const KEEP_ALIVE_MS = 60_000;
const CANCEL_KEY_BYTES = 8;
/** How often an idle session's token is looked at. */
const LAPSE_POLL_MS = 1000;

export interface PostgresOptions extends SecurityOptions {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
  /** For a grid that reads from analytics nodes. */
  readonly standby?: Standby | undefined;
  /** Called for the first connection with each token, and again for as long as it fails: a new cluster has no schema. */
  openGrid(host: Host, token: Token | undefined): Promise<Grid>;
}

export interface PostgresServer {
  readonly port: number;
  /** Also closes the grids. */
  close(): Promise<void>;
}

/** Serves a grid over PostgreSQL's protocol. */
export async function servePostgres(options: PostgresOptions): Promise<PostgresServer> {
  const host = withoutBrackets(options.host);
  const security = await openSecurity(options);
  const door = new Door(options, security);
  const server = createServer(
    { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS },
    (socket) => void door.serve(socket),
  );
  // The rest are for those who come to cancel, or to be told that there is no room.
  server.maxConnections = 2 * POSTGRES_LIMITS.connections;
  try {
    checkListening(host, security);
    await bind(server, { host, port: options.port });
  } catch (error) {
    await door.close();
    throw error;
  }
  // A failed accept, for want of file descriptors, loses that connection only.
  server.on('error', () => {});
  return {
    port: (server.address() as AddressInfo).port,
    close(): Promise<void> {
      server.close();
      return door.close();
    },
  };
}

class Door {
  private readonly security: Security;
  private readonly signIn: SignIn;
  private readonly grids: Grids;
  private readonly isStandby: boolean;
  private readonly sockets: Set<Socket> = new Set();
  /** By the key that cancels its statement. */
  private readonly sessions: Map<string, SqlSession> = new Map();
  private secureContext: SecureContext | undefined;

  constructor(options: PostgresOptions, security: Security) {
    const { access, certificate, host } = security;
    this.security = security;
    this.signIn = new SignIn(access);
    this.grids = new Grids((token) => options.openGrid(host, token ?? access?.secret), options.standby);
    this.isStandby = options.standby !== undefined;
    this.secureContext = certificate && createSecureContext(certificate.current);
    certificate?.onChange((renewed) => (this.secureContext = createSecureContext(renewed)));
  }

  /** Never rejects. */
  async serve(socket: Socket): Promise<void> {
    const line = new Line(socket);
    const deadline = setTimeout(() => socket.destroy(), POSTGRES_LIMITS.startupMs);
    const key = randomBytes(CANCEL_KEY_BYTES);
    const name = key.toString('hex');
    this.sockets.add(socket);
    socket.on('close', () => {
      clearTimeout(deadline);
      this.sockets.delete(socket);
      this.sessions.get(name)?.cancel();
    });
    try {
      const { signIn, secureContext, security } = this;
      const opening = await startUp(line, { signIn, secureContext, allowsCleartext: security.allowsCleartext });
      if ('cancels' in opening) return this.sessions.get(opening.cancels)?.cancel();
      clearTimeout(deadline);
      const { token, pass } = opening.caller;
      await this.grids.use(token, (database) =>
        this.converse(
          line,
          key,
          new Conversation(line, database, this.isStandby ? opening.settings.onStandby() : opening.settings),
          pass,
        ),
      );
    } catch (error) {
      line.outbox.report('FATAL', reportOf(error));
    } finally {
      line.socket.setTimeout(POSTGRES_LIMITS.startupMs, () => line.socket.destroy());
      await line.outbox.flush();
      line.socket.destroySoon();
    }
  }

  close(): Promise<void> {
    for (const socket of this.sockets) socket.destroy();
    this.security.close();
    return this.grids.close();
  }

  private async converse(line: Line, key: Buffer, conversation: Conversation, pass: Pass | undefined): Promise<void> {
    const { inbox, outbox } = line;
    const name = key.toString('hex');
    const { connections } = POSTGRES_LIMITS;
    if (this.sessions.size >= connections)
      throw new SessionError('tooManyConnections', `this node has its ${connections} connections already`);
    this.sessions.set(name, conversation.session);
    inbox.mostBytes = POSTGRES_LIMITS.messageBytes;
    outbox.message('K', () => outbox.bytes(key));
    const poll = pass && setInterval(() => conversation.interruptIfLapsed(pass), LAPSE_POLL_MS);
    try {
      await conversation.run(pass);
    } finally {
      clearInterval(poll);
      conversation.session.close();
      this.sessions.delete(name);
    }
  }
}
