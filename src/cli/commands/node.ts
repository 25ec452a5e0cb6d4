import type { Coordinator } from '../../base/coordinator.ts';
import type { Disk } from '../../base/disk.ts';
import { type DataFolderLock, lockDataFolder } from '../../platform/folder-lock.ts';
import { lockDefaultFolder } from '../../platform/node-folders.ts';
import { serveNode } from '../../platform/serve.ts';
import { type ArchiveFlags, archiveOptionsOf } from '../bucket-options.ts';
import { coordinatorFrom, type CoordinatorOptions } from '../coordinator-options.ts';
import { readSecret } from '../secret.ts';
import { onStopSignal } from '../signals.ts';
import { print, printError } from '../terminal.ts';

interface NodeOptions extends CoordinatorOptions, ArchiveFlags {
  readonly data?: string;
  readonly memory?: boolean;
  readonly port: number;
  readonly host: string;
  readonly advertise?: string;
  readonly zone?: string;
  readonly allowOrigin?: readonly string[];
  readonly backups?: number;
  readonly partitions?: number;
  readonly secret?: string;
  readonly secretFile?: string;
}

export async function runNode(options: NodeOptions): Promise<void> {
  const coordinator = await coordinatorFrom(options);
  const lock = await lockFolder(options);
  try {
    await serve(options, coordinator, lock?.disk);
  } finally {
    await lock?.release();
  }
}

async function lockFolder({ memory, data, coordinator, port }: NodeOptions): Promise<DataFolderLock | undefined> {
  if (memory) return undefined;
  return data === undefined ? lockDefaultFolder(coordinator, port) : lockDataFolder(data);
}

async function serve(options: NodeOptions, coordinator: Coordinator, disk: Disk | undefined): Promise<void> {
  const { port, host, advertise, zone, backups, partitions } = options;

  const secret = await readSecret(options.secret, options.secretFile);

  let onSignal: () => void = stopAtOnce;
  onStopSignal(() => onSignal());
  const served = await serveNode({
    coordinator,
    disk,
    port,
    host,
    advertise,
    zone,
    backups,
    partitions,
    secret,
    allowOrigins: options.allowOrigin,
    log,
    ...(await archiveOptionsOf(options)),
  });
  const signalled = new Promise<void>((resolve) => (onSignal = resolve));
  print(`node ${served.node.id} is ready at ${served.url} (pid ${process.pid})`);

  if (disk !== undefined) log('info', `its data is in ${disk.location}`);

  const drained = signalled.then(() => {
    onSignal = stopAtOnce;
    log('info', 'handing partitions over; a second signal stops at once');
    return served.node.leaveForRestart();
  });
  try {
    await Promise.race([drained, served.node.stopped]);
  } finally {
    await served.close();
  }
  if (served.node.failure !== undefined) throw served.node.failure;
  log('info', 'stopped');
}

function stopAtOnce(): never {
  log('warn', 'stopped without handing over');
  process.exit(1);
}

function log(level: 'info' | 'warn', message: string): void {
  printError(`${new Date().toISOString()} ${level} ${message}`);
}
