import { randomBytes } from 'node:crypto';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { messageOf } from '../../base/errors.ts';
import type { Grid } from '../../client/api.ts';
import { isLoopback, withoutBrackets } from '../../platform/addresses.ts';
import { bind } from '../../platform/listener.ts';
import { invalidOption } from '../../base/options.ts';
import type { Database } from '../../sql/database.ts';
import { databaseWithCatalog } from '../catalog/catalog.ts';
import { reportOf, SessionError } from '../sessions/session-error.ts';
import type { SqlSession } from '../sessions/sql-session.ts';
import { Conversation } from './conversation.ts';
import { Inbox } from './inbox.ts';
import { POSTGRES_LIMITS } from './limits.ts';
import { Outbox } from './outbox.ts';
import { Scram } from './scram.ts';
import { startUp } from './startup.ts';

const KEEP_ALIVE_MS = 60_000;
const CANCEL_KEY_BYTES = 8;

export interface PostgresOptions {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
  /** The password. Required beyond loopback. */
  readonly secret?: string | undefined;
  /** Called for the first connection, and again for as long as it fails: a new cluster has no schema. */
  openGrid(): Promise<Grid>;
}

export interface PostgresServer {
  readonly port: number;
  /** Also closes the grid. */
  close(): Promise<void>;
}

/** Serves a grid over PostgreSQL's protocol. */
export async function servePostgres(options: PostgresOptions): Promise<PostgresServer> {
  const host = withoutBrackets(options.host);
  if (!isLoopback(host) && !options.secret)
    throw invalidOption(`${JSON.stringify(host)} is beyond loopback, so it needs a secret (--secret)`);
  const door = new Door(options);
  const server = createServer(
    { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS },
    (socket) => void door.serve(socket),
  );
  // The rest are for those who come to cancel, or to be told that there is no room.
  server.maxConnections = 2 * POSTGRES_LIMITS.connections;
  await bind(server, { host, port: options.port });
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
  private readonly options: PostgresOptions;
  private readonly scram: Scram | undefined;
  private readonly sockets: Set<Socket> = new Set();
  /** By the key that cancels its statement. */
  private readonly sessions: Map<string, SqlSession> = new Map();
  private opening: Promise<{ grid: Grid; database: Database }> | undefined = undefined;

  constructor(options: PostgresOptions) {
    this.options = options;
    this.scram = options.secret === undefined ? undefined : new Scram(options.secret);
  }

  /** Never rejects. */
  async serve(socket: Socket): Promise<void> {
    const [inbox, outbox] = [new Inbox(socket), new Outbox(socket)];
    const deadline = setTimeout(() => socket.destroy(), POSTGRES_LIMITS.startupMs);
    const key = randomBytes(CANCEL_KEY_BYTES);
    const name = key.toString('hex');
    this.sockets.add(socket);
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      clearTimeout(deadline);
      this.sockets.delete(socket);
      this.sessions.get(name)?.cancel();
    });
    try {
      const opening = await startUp(inbox, outbox, this.scram);
      if ('cancels' in opening) return this.sessions.get(opening.cancels)?.cancel();
      clearTimeout(deadline);
      const conversation = new Conversation(socket, inbox, outbox, await this.database(), opening.settings);
      if (this.sessions.size >= POSTGRES_LIMITS.connections)
        throw new SessionError(
          'tooManyConnections',
          `this node has its ${POSTGRES_LIMITS.connections} connections already`,
        );
      this.sessions.set(name, conversation.session);
      inbox.mostBytes = POSTGRES_LIMITS.messageBytes;
      outbox.message('K', () => outbox.bytes(key));
      await conversation.run();
    } catch (error) {
      outbox.report('FATAL', reportOf(error));
    } finally {
      this.sessions.get(name)?.close();
      this.sessions.delete(name);
      socket.setTimeout(POSTGRES_LIMITS.startupMs, () => socket.destroy());
      await outbox.flush();
      socket.destroySoon();
    }
  }

  async close(): Promise<void> {
    for (const socket of this.sockets) socket.destroy();
    const opened = await this.opening?.catch(() => undefined);
    await opened?.grid.close();
  }

  private async database(): Promise<Database> {
    try {
      this.opening ??= this.options
        .openGrid()
        .then(async (grid) => ({ grid, database: await databaseWithCatalog(grid) }));
      return (await this.opening).database;
    } catch (error) {
      this.opening = undefined;
      throw new SessionError('cannotConnectNow', messageOf(error));
    }
  }
}
