import { readFile } from 'node:fs/promises';
import { openCoordinator } from '../../platform/coordinators.ts';
import { serveNode } from '../../platform/serve.ts';
import { readSecret } from '../secret.ts';
import { onStopSignal } from '../signals.ts';
import { print, printError } from '../terminal.ts';

interface NodeOptions {
  readonly coordinator: string;
  readonly port: number;
  readonly host: string;
  readonly advertise?: string;
  readonly zone?: string;
  readonly backups?: number;
  readonly partitions?: number;
  readonly secret?: string;
  readonly secretFile?: string;
  readonly etcdCa?: string;
  readonly etcdCert?: string;
  readonly etcdKey?: string;
  readonly etcdUser?: string;
  readonly etcdPassword?: string;
}

export async function runNode(options: NodeOptions): Promise<void> {
  const { port, host, advertise, zone, backups, partitions } = options;
  const pemFiles = [options.etcdCa, options.etcdCert, options.etcdKey];
  const [ca, cert, key] = await Promise.all(
    pemFiles.map(async (file) => (file === undefined ? file : readFile(file, 'utf8'))),
  );
  const coordinator = openCoordinator(options.coordinator, {
    ca,
    cert,
    key,
    user: options.etcdUser,
    password: options.etcdPassword,
  });
  const secret = await readSecret(options.secret, options.secretFile);

  let onSignal: () => void = stopAtOnce;
  onStopSignal(() => onSignal());
  const served = await serveNode({ coordinator, port, host, advertise, zone, backups, partitions, secret, log });
  const signalled = new Promise<void>((resolve) => (onSignal = resolve));
  print(`node ${served.node.id} is ready at ${served.url} (pid ${process.pid})`);

  const drained = signalled.then(() => {
    onSignal = stopAtOnce;
    log('info', 'handing partitions over; a second signal stops at once');
    return served.node.drain();
  });
  try {
    await Promise.race([drained, served.node.stopped]);
  } finally {
    await served.close();
  }
  log('info', 'stopped');
}

function stopAtOnce(): never {
  log('warn', 'stopped without handing over');
  process.exit(1);
}

function log(level: 'info' | 'warn', message: string): void {
  printError(`${new Date().toISOString()} ${level} ${message}`);
}
