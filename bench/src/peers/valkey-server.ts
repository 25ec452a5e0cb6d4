import { setTimeout as sleep } from 'node:timers/promises';
import { Valkey } from 'iovalkey';
import { createClient } from 'redis';
import type { MemoryUse } from '../firngrid/probe.ts';
import type { Entrant, Tuning } from '../measure/contest.ts';
import { Child, freePort, LOOPBACK, scratchDirectory } from '../processes/child.ts';
import { SCRIPTS } from './valkey-scripts.ts';

/** One automatically pipelined connection. */
export interface Connection {
  send<Reply>(command: string[]): Promise<Reply>;
  close(): void;
}

const LOAD_BATCH = 2000;

async function nodeRedis(port: number): Promise<Connection> {
  // The default timeout costs a timer for each command.
  const options = { socket: { host: LOOPBACK, port }, commandOptions: { timeout: undefined } };
  const client = await createClient({ ...options, maintNotifications: 'disabled' }).connect();
  return { send: (command) => client.sendCommand(command), close: () => client.destroy() };
}

async function iovalkey(port: number): Promise<Connection> {
  const client = new Valkey({ host: LOOPBACK, port, enableAutoPipelining: true, lazyConnect: true });
  await client.connect();
  return {
    send: <Reply>([name, ...args]: string[]) => client.call(name, ...args) as Promise<Reply>,
    close: () => client.disconnect(),
  };
}

export class ValkeyServer {
  readonly server: Child;
  readonly port: number;
  /** Two connections let the client fill one pipeline while the server works on the other. */
  readonly pools: Tuning<readonly Connection[]>[] = [];

  private constructor(server: Child, port: number) {
    this.server = server;
    this.port = port;
  }

  static async start(): Promise<ValkeyServer> {
    const port = await freePort();
    const address = ['--bind', LOOPBACK, '--port', String(port), '--dir', scratchDirectory()];
    const server = new Child('valkey-server', [...address, '--save', '', '--repl-diskless-sync-delay', '0']);
    await server.printed(/Ready to accept connections/);
    const valkey = new ValkeyServer(server, port);
    for (const [name, connect] of Object.entries({ 'node-redis': nodeRedis, iovalkey })) {
      valkey.pools.push({ name: `${name} × 1`, client: [await connect(port)] });
      valkey.pools.push({ name: `${name} × 2`, client: [await connect(port), await connect(port)] });
    }
    for (const { source } of Object.values(SCRIPTS)) await valkey.send(['SCRIPT', 'LOAD', source]);
    return valkey;
  }

  send<Reply>(command: string[]): Promise<Reply> {
    return this.pools[0].client[0].send(command);
  }

  async sendAll(commands: Iterable<string[]>): Promise<void> {
    const replies: Promise<unknown>[] = [];
    for (const command of commands) {
      if (replies.push(this.send(command)) === LOAD_BATCH) await Promise.all(replies.splice(0));
    }
    await Promise.all(replies);
  }

  async memory(): Promise<MemoryUse> {
    await this.send(['MEMORY', 'PURGE']);
    // Valkey samples its resident size ten times a second.
    await sleep(300);
    const info = await this.send<string>(['INFO', 'memory']);
    const field = (name: string): number => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(info)![1]);
    return { allocated: field('used_memory'), resident: field('used_memory_rss') };
  }

  close(): Promise<void> {
    for (const connection of this.pools.flatMap((pool) => pool.client)) connection.close();
    return this.server.stop();
  }
}

export function valkeyEntrant<Client>(
  name: string,
  valkey: ValkeyServer,
  clientOf: (pool: readonly Connection[]) => Client,
): Entrant<Client> {
  const tunings = valkey.pools.map((pool) => ({ name: pool.name, client: clientOf(pool.client) }));
  return { name, servers: [valkey.server], tunings };
}
