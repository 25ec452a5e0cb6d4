import { type DataFolderLock, lockDataFolder } from '../../platform/folder-lock.ts';
import { lockDefaultFolder } from '../../platform/node-folders.ts';
import { type ServedNode, serveNode, type ServeOptions } from '../../platform/serve.ts';
import { type ArchiveFlags, archiveOptionsOf } from '../bucket-options.ts';
import { coordinatorFrom, type CoordinatorOptions } from '../coordinator-options.ts';
import { surviveLateUse } from '../late-use.ts';
import { type MonitoringFlags, startMonitoring } from '../monitoring-options.ts';
import { openPostgresPort } from '../postgres-port.ts';
import { postgresNote } from '../process-cluster.ts';
import { type SecurityFlags, securityOptionsOf } from '../security-options.ts';
import { onStopSignal } from '../signals.ts';
import { print } from '../terminal.ts';

interface NodeOptions extends CoordinatorOptions, SecurityFlags, ArchiveFlags, MonitoringFlags {
  readonly data?: string;
  readonly memory?: boolean;
  readonly port: number;
  readonly pgPort?: number;
  readonly host: string;
  readonly advertise?: string;
  readonly zone?: string;
  readonly module?: readonly string[];
  readonly role: 'serving' | 'analytics';
  readonly maxMemory?: number;
  readonly allowOrigin?: readonly string[];
  readonly backups?: number;
  readonly partitions?: number;
}

export async function runNode(options: NodeOptions): Promise<void> {
  const coordinator = await coordinatorFrom(options);
  const security = securityOptionsOf(options);
  const lock = await lockFolder(options);
  let node: ServedNode['node'] | undefined;
  const standby = options.role === 'analytics' ? () => node!.stamps.latest : undefined;
  let announce!: (served: ServedNode | undefined) => void;
  const serving = new Promise<ServedNode | undefined>((resolve) => (announce = resolve));
  let postgres: Awaited<ReturnType<typeof openPostgresPort>> | undefined;
  try {
    if (options.pgPort !== undefined)
      postgres = await openPostgresPort({
        host: options.host,
        port: options.pgPort,
        served: serving,
        standby,
        ...security,
      });
    await serve(options, { coordinator, disk: lock?.disk }, (served) => {
      node = served.node;
      announce(served);
      print(`node ${served.node.id} is ready at ${served.url} (pid ${process.pid})${postgresNote(postgres?.port)}`);
    });
  } finally {
    announce(undefined);
    await postgres?.close();
    await lock?.release();
  }
}

async function lockFolder({ memory, data, coordinator, port, role }: NodeOptions): Promise<DataFolderLock | undefined> {
  if (role === 'analytics' && data !== undefined)
    throw new Error('an analytics node keeps nothing on disk, so it takes no --data');
  if (memory || role === 'analytics') return undefined;
  return data === undefined ? lockDefaultFolder(coordinator, port) : lockDataFolder(data);
}

async function serve(
  options: NodeOptions,
  { coordinator, disk }: Pick<ServeOptions, 'coordinator' | 'disk'>,
  ready: (served: ServedNode) => void,
): Promise<void> {
  const { port, host, advertise, zone, backups, partitions } = options;
  const { logger, observer } = await startMonitoring(options);
  const log = (level: 'info' | 'warn', message: string): void => logger[level](message);
  const stopAtOnce = (): never => {
    log('warn', 'stopped without handing over');
    process.exit(1);
  };
  let onSignal: () => void = stopAtOnce;
  onStopSignal(() => onSignal());
  if (options.module !== undefined) surviveLateUse((message) => log('warn', message));
  const served = await serveNode({
    module: options.module,
    coordinator,
    disk,
    port,
    host,
    advertise,
    zone,
    backups,
    partitions,
    ...securityOptionsOf(options),
    allowOrigins: options.allowOrigin,
    maxMemory: options.maxMemory,
    role: options.role,
    log,
    observer,
    ...(await archiveOptionsOf(options)),
  });
  const signalled = new Promise<void>((resolve) => (onSignal = resolve));
  logger.setBindings({ node: served.node.id });
  ready(served);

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
