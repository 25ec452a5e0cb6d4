import { resolve } from 'node:path';
import { DEFAULT_FOLDER, nodeFoldersIn } from '../../platform/node-folders.ts';
import { type ArchiveFlags, archiveVariables } from '../bucket-options.ts';
import { ProcessCluster } from '../process-cluster.ts';
import { onStopSignal } from '../signals.ts';
import { print, printError } from '../terminal.ts';

interface DevOptions extends ArchiveFlags {
  readonly nodes: number;
  readonly port: number;
  readonly data?: string;
  readonly memory?: boolean;
  readonly allowOrigin?: readonly string[];
  readonly backups?: number;
  readonly partitions?: number;
}

export async function runDev(options: DevOptions): Promise<void> {
  const { port, backups, partitions, data = DEFAULT_FOLDER } = options;
  const dataFolders = options.memory ? undefined : await nodeFoldersIn(data, options.nodes);
  const count = dataFolders?.length ?? options.nodes;
  const portOf = (index: number): number => (port === 0 ? 0 : port + index);
  if (portOf(count - 1) > 65_535) throw new Error(`${count} nodes from port ${port} would pass port 65535`);
  const ports = Array.from({ length: count }, (_, index) => portOf(index));

  const signalled = new Promise<void>(onStopSignal);
  const cluster = new ProcessCluster(dataFolders && resolve(data));
  let stopping = false;
  const log = (line: string): void => {
    if (!stopping) printError(line);
  };
  try {
    const nodes = await Promise.race([
      cluster.start({
        ports,
        dataFolders,
        backups,
        partitions,
        log,
        allowOrigins: options.allowOrigin,
        variables: archiveVariables(options),
      }),
      signalled,
    ]);
    if (nodes === undefined) return;
    print(
      ...nodes.map(({ url, pid }) => `node ${url} (pid ${pid})`),
      `add a node with: firngrid node --port ${portOf(count)} --coordinator ${shellWord(cluster.folder)}${options.memory ? ' --memory' : ''}`,
      `cluster ready at ${nodes[0].url}; its data is in ${options.memory ? 'memory only' : cluster.folder}, and Ctrl-C ends it`,
    );
    for (const { url, ended } of nodes) void ended.then((how) => log(`${url} ended (${how})`));
    await signalled;
  } finally {
    stopping = true;
    await cluster.stop();
  }
}

function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
