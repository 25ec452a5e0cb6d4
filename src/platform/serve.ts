import { createHash, timingSafeEqual } from 'node:crypto';
import { servedMemory } from './memory.ts';
import type { Coordinator } from '../base/coordinator.ts';
import type { Disk } from '../base/disk.ts';
import { GridError } from '../base/errors.ts';
import { parseNodeUrl } from '../base/node-url.ts';
import { GridNode } from '../node/grid-node.ts';
import { advertisedUrl, isLoopback, isWildcard, withoutBrackets } from './addresses.ts';
import { archiveFor, type ArchiveOptions } from './archive.ts';
import { realHost } from './host.ts';
import { listen, type Listener } from './listener.ts';
import { withPolling } from './polling.ts';
import type { Observer } from './observer.ts';
import { checkWholeNumber, invalidOption } from '../base/options.ts';

const SECRET_LENGTH = 1024;

export interface ServeOptions extends ArchiveOptions {
  readonly coordinator: Coordinator;
  /** 0 takes any free port. */
  readonly port: number;
  /** The address to listen on. Default: 127.0.0.1. */
  readonly host?: string;
  /** Where peers and clients reach this node: `HOST`, `HOST:PORT` or a URL. Default: `host` and `port`. */
  readonly advertise?: string;
  readonly zone?: string;
  /** Bytes, or a size such as `4GB`. Default: a share of the machine or container. */
  readonly maxMemory?: number | string;
  /** A folder that the caller has locked. Without one, the data is in memory only. */
  readonly disk?: Disk;
  /** Asked of every peer and client. Required beyond loopback. */
  readonly secret?: string;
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
  /** Stops at once and frees the port. To hand partitions over, await `node.drain()` first. */
  close(): Promise<void>;
}

function checkExposure(host: string, { advertise, secret, port }: ServeOptions): void {
  if (secret !== undefined && (secret === '' || secret.length > SECRET_LENGTH)) {
    throw invalidOption(`the secret must have 1 to ${SECRET_LENGTH} characters`);
  }
  const { hostname } = parseNodeUrl(advertisedUrl(advertise ?? host, port));
  const exposed = [host, hostname].find((name) => !isLoopback(name));
  if (exposed !== undefined && secret === undefined) {
    throw invalidOption(`${JSON.stringify(exposed)} is beyond loopback, so the cluster needs a secret (--secret)`);
  }
  if (isWildcard(hostname)) {
    throw invalidOption(`others cannot dial ${hostname}: say where they reach this node (--advertise)`);
  }
}

/** Compares digests, which have one length, so that timing tells nothing about the secret. */
function admitting(secret: string): (token: string | null) => boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  const expected = digest(secret);
  return (token: string | null): boolean => typeof token === 'string' && timingSafeEqual(digest(token), expected);
}

/** A node waits out an outage, but waiting cannot mend a wrong password or a folder that it may not write. */
async function checkCoordinator(coordinator: Coordinator): Promise<void> {
  try {
    await coordinator.read();
  } catch (error) {
    if (error instanceof GridError && !error.retryable) throw error;
  }
}

async function joinThrough(listener: Listener, url: string, options: ServeOptions): Promise<ServedNode> {
  const { coordinator, secret, zone, partitions, backups, log } = options;
  const node = new GridNode({
    disk: options.disk,
    archive: await archiveFor(options),
    host: realHost,
    coordinator,
    url,
    pid: process.pid,
    activity: options.observer?.activity,
    memory: servedMemory(options.maxMemory),
    zone,
    partitions,
    backups,
    token: secret,
    admits: secret === undefined ? undefined : admitting(secret),
    residentBytes: (): number => process.memoryUsage.rss(),
    log,
  });
  listener.serve(withPolling(node, url));
  if (options.observer) listener.serveHttp(options.observer.watch({ node, url, host: realHost, access: undefined }));
  const released = node.stopped.then(() => listener.close());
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
  return { node, url, close };
}

/** Runs one node in this process. Resolves once it has joined its cluster and serves. */
export async function serveNode(options: ServeOptions): Promise<ServedNode> {
  const host = withoutBrackets(options.host ?? '127.0.0.1');
  checkWholeNumber('port', options.port, 0, 65_535);
  checkExposure(host, options);
  await checkCoordinator(options.coordinator);

  const listener = await listen({
    host,
    port: options.port,
    allowOrigins: options.allowOrigins,
    anyHostName: options.secret !== undefined,
  });
  try {
    return await joinThrough(listener, advertisedUrl(options.advertise ?? host, listener.port), options);
  } catch (error) {
    await listener.close();
    throw error;
  }
}
