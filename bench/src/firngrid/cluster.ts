import { join } from 'node:path';
import { Child, freePort, LOOPBACK, scratchDirectory, waitUntil } from '../processes/child.ts';
import { CLI_PATH, firngrid } from './build.ts';
import type { ProbeCommands, ProbeMessage, Stalls } from './probe.ts';
import { schema } from './schema.ts';
import { ShopClient } from './shop-client.ts';

/** Long enough for a bulk load of the largest size to be one call. */
const TIMEOUT_MS = 300_000;
const REBALANCE_SECONDS = 900;
const NO_STALLS: Stalls = { loopMs: 0, ownMs: 0, gcMs: 0 };

export type Medium = 'memory' | 'disk';

/** A real `firngrid node` process, with the probe preloaded. */
export class NodeProcess extends Child {
  readonly url: string;
  readonly port: number;
  /** When it said that it was ready. */
  readyAt: number = NaN;
  stalls: Stalls = NO_STALLS;

  constructor(port: number, flags: readonly string[]) {
    const probe = ['--expose-gc', '--import', join(import.meta.dirname, 'probe.js')];
    super(process.execPath, [...probe, CLI_PATH, 'node', '--port', String(port), ...flags], {
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    this.url = `ws://${LOOPBACK}:${port}`;
    this.port = port;
    this.process.stdout!.once('data', () => (this.readyAt = performance.now()));
    this.process.on('message', (message: ProbeMessage) => {
      if ('stalls' in message) this.stalls = message.stalls;
      else this.process.emit('answer', message.answer);
    });
  }

  /** From now on, `stalls` holds the longest since this call. */
  async watchStalls(): Promise<void> {
    await this.ask('resetStalls');
    this.stalls = NO_STALLS;
  }

  /** One question at a time. */
  ask<Name extends keyof ProbeCommands>(
    name: Name,
    ...args: Parameters<ProbeCommands[Name]>
  ): Promise<Awaited<ReturnType<ProbeCommands[Name]>>> {
    return new Promise((resolve, reject) => {
      this.process.once('answer', resolve).send([name, ...args]);
      void this.exited.then(() => reject(new Error(`Node ${this.url} has ended`)));
    });
  }
}

/** Node processes on a directory coordinator, and one client of them. */
export class Cluster {
  readonly nodes: NodeProcess[] = [];
  client!: ShopClient;
  private readonly flags: readonly string[];

  private constructor(backups: number, medium: Medium, flags: readonly string[]) {
    this.flags = [
      '--coordinator',
      scratchDirectory(),
      '--backups',
      String(backups),
      ...(medium === 'memory' ? ['--memory'] : []),
      ...flags,
    ];
  }

  static async start(
    size: number,
    backups: number = size > 1 ? 1 : 0,
    medium: Medium = 'memory',
    flags: readonly string[] = [],
  ): Promise<Cluster> {
    const cluster = new Cluster(backups, medium, flags);
    while (cluster.nodes.length < size) await cluster.startNode();
    const urls = cluster.nodes.map((node) => node.url);
    cluster.client = new ShopClient(await firngrid.connect(urls, { schema, timeoutMs: TIMEOUT_MS }));
    await cluster.balanced();
    return cluster;
  }

  /** Resolves once the cluster has given the new node its share. */
  async addNode(onReady?: (node: NodeProcess) => Promise<void>): Promise<void> {
    const node = await this.startNode();
    await onReady?.(node);
    await this.balanced();
  }

  /** Resolves once it is ready. It is no member, and the caller stops it. */
  async startAnalytics(): Promise<NodeProcess> {
    const node = new NodeProcess(await freePort(), [...this.flags, '--role', 'analytics']);
    await node.printed(/ready/);
    return node;
  }

  /** SIGTERM drains the node, and SIGKILL crashes it. */
  async removeNode(node: NodeProcess, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    await node.stop(signal);
    this.nodes.splice(this.nodes.indexOf(node), 1);
  }

  /** Kills the one node and starts it again. The times are from that start. */
  async restart(): Promise<{ readyMs: number; healthyMs: number }> {
    const [{ port }] = this.nodes;
    await this.removeNode(this.nodes[0], 'SIGKILL');
    const startedAt = performance.now();
    const { readyAt } = await this.startNode(port);
    await this.balanced();
    return { readyMs: readyAt - startedAt, healthyMs: performance.now() - startedAt };
  }

  /** Waits until exactly the running nodes are members, each leads partitions, and nothing is moving. */
  balanced(): Promise<void> {
    return waitUntil('the cluster to be healthy', REBALANCE_SECONDS, async () => {
      const { healthy, nodes } = await this.client.grid.status();
      const allLead = this.nodes.every(({ pid }) => nodes.some((node) => node.pid === pid && node.leads > 0));
      return healthy && allLead && nodes.length === this.nodes.length;
    });
  }

  async close(): Promise<void> {
    await this.client.grid.close();
    await Promise.all(this.nodes.map((node) => node.stop()));
  }

  private async startNode(port?: number): Promise<NodeProcess> {
    const node = new NodeProcess(port ?? (await freePort()), this.flags);
    this.nodes.push(node);
    await node.printed(/ready/);
    return node;
  }
}
