import { resolve } from 'node:path';
import { DEFAULT_FOLDER, nodeFoldersIn } from '../../platform/node-folders.ts';
import { postgresNote, ProcessCluster } from '../process-cluster.ts';
import { onStopSignal } from '../signals.ts';
import { print, printError } from '../terminal.ts';

interface DevOptions {
  readonly nodes: number;
  readonly analytics: number;
  readonly port: number;
  readonly pgPort?: number;
  readonly data?: string;
  readonly memory?: boolean;
  readonly bucket?: string;
}

export async function runDev(options: DevOptions, variables: Record<string, string>): Promise<void> {
  const { port, data = DEFAULT_FOLDER } = options;
  const dataFolders = options.memory ? undefined : await nodeFoldersIn(data, options.nodes);
  const count = dataFolders?.length ?? options.nodes;
  const ports = portsFrom(port, count + options.analytics);
  const pgPorts = options.pgPort === undefined ? undefined : portsFrom(options.pgPort, count + options.analytics);

  const signalled = new Promise<void>(onStopSignal);
  const cluster = new ProcessCluster(dataFolders && resolve(data));
  let stopping = false;
  const log = (line: string): void => {
    if (!stopping) printError(line);
  };
  try {
    const nodes = await Promise.race([
      cluster.start({ ports, pgPorts, analytics: options.analytics, dataFolders, log, variables }),
      signalled,
    ]);
    if (nodes === undefined) return;
    print(
      ...nodes.map(
        ({ url, pid, pgPort }, at) =>
          `${at < count ? '' : 'analytics '}node ${url} (pid ${pid})${postgresNote(pgPort)}`,
      ),
      `the console is at ${nodes[0].url.replace(/^ws/, 'http')}/console`,
      `add a node with: firngrid node --port ${port === 0 ? 0 : port + ports.length} --coordinator ${shellWord(cluster.folder)}${options.memory ? ' --memory' : ''}`,
      ...(options.bucket === undefined ? [] : ['give it the same bucket and backup options, which every node needs']),
      `cluster ready at ${nodes[0].url}; its data is in ${options.memory ? 'memory only' : cluster.folder}, and Ctrl-C ends it`,
    );
    for (const { url, ended } of nodes) void ended.then((how) => log(`${url} ended (${how})`));
    await signalled;
  } finally {
    stopping = true;
    await cluster.stop();
  }
}

function portsFrom(first: number, count: number): number[] {
  if (first + count - 1 > 65_535) throw new Error(`${count} nodes from port ${first} would pass port 65535`);
  return Array.from({ length: count }, (_, index) => (first === 0 ? 0 : first + index));
}

function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
