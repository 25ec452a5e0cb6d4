import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { programPath } from '../platform/programs.ts';
import { VARIABLE_PREFIX } from './options.ts';
import { withAdmin } from './session.ts';

export interface NodeProcess {
  readonly url: string;
  readonly pid: number;
  readonly pgPort: number | undefined;
  /** Resolves to how it ended. */
  readonly ended: Promise<string>;
}

export interface ClusterOptions {
  /** 0 takes any free port. */
  readonly ports: readonly number[];
  /** Each node's port for the PostgreSQL protocol. */
  readonly pgPorts?: readonly number[];
  /** One for each port. Without them, the nodes keep their data in memory. */
  readonly dataFolders?: readonly string[];
  /** How many of the ports, from the end, are for analytics nodes. */
  readonly analytics?: number;
  /** Further options for the nodes, as their variables. */
  readonly variables?: Readonly<Record<string, string>>;
  /** Gets each node's warnings, and all of its log once it is ready. */
  readonly log?: (line: string) => void;
}

const HEALTH_POLL_MS = 50;
const HEALTH_TIMEOUT_MS = 120_000;

/** `firngrid node` processes around a coordinator folder. They do not outlive this process. */
export class ProcessCluster {
  readonly folder: string;
  private readonly isTemporary: boolean;
  private readonly running: Map<ChildProcessByStdio<null, Readable, Readable>, Promise<string>> = new Map();
  /** Detached, so that a signal to the whole process group spares it. */
  private readonly sweeper: ChildProcessByStdio<Writable, null, null>;

  /** Without a folder, the data is in memory, and the coordinator's folder goes with the cluster. */
  constructor(folder?: string) {
    this.isTemporary = folder === undefined;
    this.folder = folder ?? mkdtempSync(join(tmpdir(), 'firngrid-'));
    this.sweeper = spawn(process.execPath, [...script('sweeper'), ...(this.isTemporary ? [this.folder] : [])], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      windowsHide: true,
    });
    // Without the sweeper, `stop` still cleans up.
    this.sweeper.on('error', () => {}).stdin.on('error', () => {});
  }

  /** Resolves once every node is a member and the cluster is healthy. */
  async start(options: ClusterOptions): Promise<NodeProcess[]> {
    const { ports, analytics = 0 } = options;
    const count = ports.length - analytics;
    const nodes = await Promise.all(ports.slice(0, count).map((_, at) => this.startNode(at, options, 'serving')));
    await untilHealthy(nodes);
    return [
      ...nodes,
      ...(await Promise.all(ports.slice(count).map((_, at) => this.startNode(count + at, options, 'analytics')))),
    ];
  }

  /** Nothing is handed over: what was acknowledged is on disk, or else goes with the cluster. */
  async stop(): Promise<void> {
    for (const child of this.running.keys()) child.kill('SIGKILL');
    await Promise.all(this.running.values());
    if (this.isTemporary) rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    this.sweeper.kill('SIGKILL');
  }

  private startNode(at: number, options: ClusterOptions, role: string): Promise<NodeProcess> {
    const { variables, log } = options;
    const [port, data] = [options.ports[at], options.dataFolders?.[at]];
    const settings = Object.entries({ coordinator: this.folder, role, port, data, 'pg-port': options.pgPorts?.[at] });
    const flags = settings.filter(([, value]) => value !== undefined).map(([name, value]) => `--${name}=${value}`);
    // Variables meant for a node of another cluster must not reach these.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith(VARIABLE_PREFIX)));
    const child = spawn(
      process.execPath,
      [...script('main'), 'node', ...(data === undefined ? ['--memory'] : []), ...flags],
      {
        env: { ...env, FIRNGRID_LOG_FORMAT: 'text', ...variables },
        stdio: ['ignore', 'pipe', 'pipe'],
      },
    );
    const ended = new Promise<string>((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) => resolve(signal === null ? `exit code ${code}` : signal));
    });
    this.running.set(child, ended);
    this.tellSweeper();

    return new Promise((resolve, reject) => {
      let url: string | undefined;
      let complaint: string | undefined;
      createInterface({ input: child.stderr }).on('line', (line) => {
        if (url !== undefined) log?.(`${url} ${line}`);
        else if (line.includes(' warn ')) log?.(line);
        else complaint = /error.*?: (.*)/i.exec(line)?.[1] ?? complaint;
      });
      createInterface({ input: child.stdout }).on('line', (line) => {
        url ??= /ready at (\S+)/.exec(line)?.[1];
        const pgPort = /PostgreSQL on port (\d+)/.exec(line)?.[1];
        if (url !== undefined)
          resolve({ url, pid: child.pid!, pgPort: pgPort === undefined ? undefined : Number(pgPort), ended });
      });
      void ended.then((how) => {
        this.running.delete(child);
        this.tellSweeper();
        reject(new Error(`a node did not start: ${complaint ?? how}`));
      });
    });
  }

  private tellSweeper(): void {
    const pids = [...this.running.keys()].flatMap(({ pid }) => pid ?? []);
    this.sweeper.stdin.write(`${JSON.stringify(pids)}\n`);
  }
}

/** How a line that names a node ends. */
export function postgresNote(pgPort: number | undefined): string {
  return pgPort === undefined ? '' : `; PostgreSQL on port ${pgPort}`;
}

/** Node's arguments to run a file of this folder as this one runs: built, or from source through a loader. */
function script(name: 'main' | 'sweeper'): string[] {
  return [...process.execArgv, programPath(`cli/${name}`)];
}

/** Waits until the cluster is healthy with just these nodes. */
export function untilHealthy(nodes: readonly NodeProcess[]): Promise<void> {
  return withAdmin({ url: nodes.map(({ url }) => url) }, async (admin) => {
    const deadline = performance.now() + HEALTH_TIMEOUT_MS;
    while (performance.now() < deadline) {
      const status = await admin.status();
      if (status.healthy && status.nodes.length === nodes.length) return;
      await sleep(HEALTH_POLL_MS);
    }
    throw new Error(`the cluster was not healthy after ${HEALTH_TIMEOUT_MS / 1000} s`);
  });
}
