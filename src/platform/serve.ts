import type { Coordinator } from '../base/coordinator.ts';
import type { Disk } from '../base/disk.ts';
import { GridError } from '../base/errors.ts';
import { checkWholeNumber } from '../base/options.ts';
import { parseMap } from '../cluster/map-keeper.ts';
import { GridNode } from '../node/grid-node.ts';
import { withoutBrackets } from './addresses.ts';
import { archiveFor, type ArchiveOptions } from './archive.ts';
import { listen, type Listener } from './listener.ts';
import { servedMemory } from './memory.ts';
import { loadRoutines, type ModuleOptions } from './modules.ts';
import type { Observer } from './observer.ts';
import { withPolling } from './polling.ts';
import { nodeUrlFor, openSecurity, type Security, type SecurityOptions } from './security.ts';
import { checkTrust } from './trust.ts';

export interface ServeOptions extends ArchiveOptions, ModuleOptions, SecurityOptions {
  readonly coordinator: Coordinator;
  /** 0 takes any free port. */
  readonly port: number;
  /** The address to listen on. Default: 127.0.0.1. */
  readonly host?: string;
  /** Where peers and clients reach this node: `HOST`, `HOST:PORT` or a URL. Default: `host` and `port`. */
  readonly advertise?: string;
  readonly zone?: string;
  /** An analytics node follows the serving nodes, and uses no disk or bucket. Default: serving. */
  readonly role?: 'serving' | 'analytics';
  /** Bytes, or a size such as `4GB`. Default: a share of the machine or container. */
  readonly maxMemory?: number | string;
  /** A folder that the caller has locked. Without one, the data is in memory only. */
  readonly disk?: Disk;
  /** The origins of the web pages that may connect, besides those on loopback. */
  readonly allowOrigins?: readonly string[];
  readonly partitions?: number;
  readonly backups?: number;
  /** Without one, the node counts nothing and serves no plain HTTP. */
  readonly observer?: Observer;
  readonly log?: (level: 'info' | 'warn', message: string) => void;
}

export interface ServedNode {
  readonly node: GridNode;
  readonly url: string;
  readonly security: Security;
  /** Stops at once and frees the port. To hand partitions over, await `node.drain()` first. */
  close(): Promise<void>;
}

/** A node waits out an outage, but waiting cannot mend a wrong password or a folder that it may not write. */
async function readMembers(coordinator: Coordinator): Promise<string[]> {
  try {
    const { version, text } = await coordinator.read();
    return version === 0 ? [] : parseMap(text).members.map(({ url }) => url);
  } catch (error) {
    if (error instanceof GridError && !error.retryable) throw error;
    return [];
  }
}

async function joinThrough(
  listener: Listener,
  url: string,
  security: Security,
  options: ServeOptions,
): Promise<ServedNode> {
  const { host, access } = security;
  const { coordinator, zone, partitions, backups, log } = options;
  const Node =
    options.role === 'analytics' ? (await import('../node/analytics/analytics-node.ts')).AnalyticsNode : GridNode;
  const node = new Node({
    disk: options.disk,
    archive: await archiveFor(options),
    routines: await loadRoutines(options),
    host,
    coordinator,
    url,
    pid: process.pid,
    activity: options.observer?.activity,
    memory: servedMemory(options.maxMemory),
    zone,
    partitions,
    backups,
    access,
    residentBytes: (): number => process.memoryUsage.rss(),
    log,
  });
  listener.serve(withPolling(node, url));
  if (options.observer) listener.serveHttp(options.observer.watch({ node, url, host, access }));
  const released = node.stopped.then(() => listener.close()).finally(() => security.close());
  const close = (): Promise<void> => {
    node.stop();
    return released;
  };
  try {
    await node.start();
  } catch (error) {
    await close();
    throw error;
  }
  return { node, url, security, close };
}

/** Runs one node in this process. Resolves once it has joined its cluster and serves. */
export async function serveNode(options: ServeOptions): Promise<ServedNode> {
  const host = withoutBrackets(options.host ?? '127.0.0.1');
  checkWholeNumber('port', options.port, 0, 65_535);
  const security = await openSecurity(options);
  let listener: Listener | undefined;
  try {
    const urlAt = nodeUrlFor(host, options.advertise, security);
    const members = await readMembers(options.coordinator);
    listener = await listen({
      host,
      port: options.port,
      allowOrigins: options.allowOrigins,
      anyHostName: security.access !== undefined,
      certificate: security.certificate,
    });
    const url = urlAt(listener.port);
    if (security.certificate !== undefined) await checkTrust(security.certificate, url, members);
    return await joinThrough(listener, url, security, options);
  } catch (error) {
    security.close();
    await listener?.close();
    throw error;
  }
}
