import { AsyncLocalStorage } from 'node:async_hooks';
import { GridError } from '../base/errors.ts';
import type { Clock, Host } from '../base/host.ts';
import { GridNode } from '../node/grid-node.ts';
import type { NodeOptions } from '../node/node-options.ts';
import { MemoryCoordinator } from '../platform/memory-coordinator.ts';
import { embeddedMemory } from '../platform/memory.ts';
import { realRandom } from '../platform/random.ts';
import type { GridFolder } from './grid-folder.ts';
import { LocalClock } from './local-clock.ts';
import { MemoryNetwork } from './memory-network.ts';

export interface ClusterShape {
  /** Default: 1. */
  readonly nodes?: number;
  /** Backups of each partition, as far as there are other nodes. Default: 1. */
  readonly backups?: number;
  /** Nodes that follow the others, for `grid.analytics`. Default: 0. */
  readonly analytics?: number;
  /** Default: 256. */
  readonly partitions?: number;
  /** The most that each node's data may take: bytes, or a size such as `4GB`. Default: a share of the machine. */
  readonly maxMemory?: number | string;
}

export interface LocalSurroundings {
  readonly folder?: GridFolder | undefined;
  readonly archive?: NodeOptions['archive'];
  readonly routines?: NodeOptions['routines'];
  readonly clock?: Clock;
}

/** Nodes that share this process and a network in memory. */
export class LocalCluster {
  readonly host: Host;
  readonly urls: readonly string[];
  private readonly nodes: readonly GridNode[];
  private readonly analysts: GridNode[] = [];
  private readonly place: (Node: typeof GridNode, url: string, disk?: NodeOptions['disk']) => GridNode;
  private readonly folder: GridFolder | undefined;
  private hasStarted: boolean = false;

  constructor(
    { nodes = 1, analytics = 0, backups, partitions, maxMemory }: ClusterShape,
    { folder, archive, routines, clock = new LocalClock() }: LocalSurroundings = {},
  ) {
    this.folder = folder;
    const network = new MemoryNetwork();
    const coordinator = folder?.coordinator ?? new MemoryCoordinator();
    const host = (this.host = {
      clock,
      network,
      random: realRandom,
      newScope: () => new AsyncLocalStorage(),
    });
    const residentBytes = (): number => process.memoryUsage.rss();
    // Damage and a full disk must not pass unseen, and an app has no other way to hear of them.
    const log = (level: string, message: string): void => {
      if (folder !== undefined && level === 'warn' && message.includes(folder.path))
        process.emitWarning(message, 'FirngridWarning');
    };
    this.urls = Array.from({ length: folder?.disks.length ?? nodes }, (_, index) => `memory://node-${index + 1}`);
    this.place = (Node, url, disk) => {
      const node = new Node({
        host,
        coordinator,
        disk,
        archive,
        routines,
        log,
        url,
        pid: process.pid,
        memory: embeddedMemory(maxMemory, this.urls.length + analytics),
        partitions,
        backups,
        residentBytes,
      });
      network.listen(url, node.accept);
      void node.stopped.then(() => {
        network.stopListening(url);
        if (this.hasStarted && node.failure !== undefined) log('warn', node.failure.message);
      });
      return node;
    };
    this.nodes = this.urls.map((url, index) => this.place(GridNode, url, folder?.disks[index]));
  }

  async start(): Promise<void> {
    // A damaged node waits for the others.
    if (this.folder !== undefined) await Promise.all(this.nodes.map((node) => node.start()));
    else for (const node of this.nodes) await node.start();
    this.hasStarted = true;
  }

  /** Resolves once they are ready, which takes a cluster that serves. */
  async startAnalytics(count: number): Promise<void> {
    const { AnalyticsNode } = await import('../node/analytics/analytics-node.ts');
    for (let at = 1; at <= count; at++) this.analysts.push(this.place(AnalyticsNode, `memory://analytics-${at}`));
    await Promise.all(this.analysts.map((node) => node.start()));
  }

  /** Throws what would keep the cluster from ever being healthy. */
  checkWhole(): void {
    for (const { failure, keeper } of this.nodes) {
      if (failure !== undefined) throw failure;
      const isHere = (id: string): boolean => this.nodes.some((node) => node.id === id);
      const { schema, partitions } = keeper.map!;
      const lost = schema === null ? undefined : partitions.find(({ inSync }) => !inSync.some(isHere));
      if (lost === undefined) continue;
      throw new GridError(
        'UNAVAILABLE',
        `${this.folder!.path} lacks the folder of node ${lost.inSync.join(' or ')}, which has rows that no other has`,
      );
    }
  }

  async stop(): Promise<void> {
    const nodes = [...this.analysts, ...this.nodes];
    for (const node of nodes) node.stop();
    await Promise.all(nodes.map((node) => node.stopped));
  }
}
