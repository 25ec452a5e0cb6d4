import type { Host } from '../base/host.ts';
import { GridNode } from '../node/grid-node.ts';
import { MemoryCoordinator } from '../platform/memory-coordinator.ts';
import { realRandom } from '../platform/random.ts';
import { LocalClock } from './local-clock.ts';
import { MemoryNetwork } from './memory-network.ts';

export interface ClusterShape {
  /** Default: 1. */
  readonly nodes?: number;
  /** Backups of each partition, as far as there are other nodes. Default: 1. */
  readonly backups?: number;
  /** Default: 256. */
  readonly partitions?: number;
}

/** Nodes that share this process, a network in memory and a coordinator in memory. */
export class LocalCluster {
  readonly host: Host;
  readonly urls: readonly string[];
  private readonly nodes: readonly GridNode[];

  constructor({ nodes = 1, backups, partitions }: ClusterShape) {
    const network = new MemoryNetwork();
    const coordinator = new MemoryCoordinator();
    const host = (this.host = { clock: new LocalClock(), network, random: realRandom });
    const residentBytes = (): number => process.memoryUsage.rss();
    this.urls = Array.from({ length: nodes }, (_, index) => `memory://node-${index + 1}`);
    this.nodes = this.urls.map((url) => {
      const node = new GridNode({ host, coordinator, url, pid: process.pid, partitions, backups, residentBytes });
      network.listen(url, node.accept);
      void node.stopped.then(() => network.stopListening(url));
      return node;
    });
  }

  async start(): Promise<void> {
    for (const node of this.nodes) await node.start();
  }

  async stop(): Promise<void> {
    for (const node of this.nodes) node.stop();
    await Promise.all(this.nodes.map((node) => node.stopped));
  }
}
