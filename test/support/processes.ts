import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { programPath } from '../../src/platform/programs.ts';

const running = new Set<Program>();
let sweeper: { readonly folder: string; readonly input: Socket } | undefined;

/** It removes its folder and kills what still runs however the tests end, which an exit handler would not. */
function startSweeper() {
  const folder = mkdtempSync(join(tmpdir(), 'firngrid-tests-'));
  // PostgreSQL runs as another user.
  chmodSync(folder, 0o711);
  const args = ['--import', import.meta.resolve('tsx'), programPath('cli/sweeper'), folder];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
  child.unref();
  return { folder, input: (child.stdin as Socket).unref() };
}

function tellSweeper(): void {
  (sweeper ??= startSweeper()).input.write(`${JSON.stringify([...running].flatMap(({ pid }) => pid ?? []))}\n`);
}

/** A new folder, which is removed when the tests end. */
export function scratchFolder(): string {
  return mkdtempSync(join((sweeper ??= startSweeper()).folder, 'f'));
}

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Asks until the answer is truthy, and returns it. */
export async function until<T>(what: string, ask: () => T | Promise<T>, timeoutMs = 30_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(10)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** A child process, which is killed at the latest when the tests end. */
export class Program {
  /** Everything that it has printed, on either stream. */
  output = '';
  /** Its exit code, or null if a signal ended it. */
  readonly exited: Promise<number | null>;
  private readonly child: ChildProcess;

  constructor(command: string, args: readonly string[], env: NodeJS.ProcessEnv = {}) {
    this.child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
    running.add(this);
    tellSweeper();
    for (const stream of [this.child.stdout!, this.child.stderr!]) {
      stream.setEncoding('utf8').on('data', (text: string) => (this.output += text));
    }
    this.child.on('error', (error) => (this.output += `${error.message}\n`));
    this.exited = new Promise((resolve) => {
      this.child.on('close', (code) => {
        running.delete(this);
        tellSweeper();
        resolve(code);
      });
    });
  }

  get pid(): number {
    return this.child.pid!;
  }

  get alive(): boolean {
    return running.has(this);
  }

  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  /** Sends the signal and waits for the exit. */
  end(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.signal(signal);
    return this.exited;
  }

  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return until(`output that matches ${pattern}`, () => {
      const match = pattern.exec(this.output);
      if (match === null && !this.alive) throw new Error(`${this.child.spawnfile} ended early:\n${this.output}`);
      return match;
    });
  }
}

export function runTypeScript(file: string, args: readonly string[], env?: NodeJS.ProcessEnv): Program {
  return new Program(process.execPath, ['--import', 'tsx', file, ...args], env);
}

export function runCommand(args: readonly string[], env?: NodeJS.ProcessEnv): Program {
  return runTypeScript(programPath('cli/main'), args, env);
}

export type NodeProcess = Program & { readonly url: string; readonly port: number };

/** Starts `firngrid node` on loopback, by default on any free port, and waits until it serves. */
export async function startNode(
  coordinator: string,
  {
    port = 0,
    data,
    args = [],
    env,
  }: { port?: number; data?: string; args?: readonly string[]; env?: NodeJS.ProcessEnv } = {},
): Promise<NodeProcess> {
  const command = [
    'node',
    '--port',
    String(port),
    '--coordinator',
    coordinator,
    ...(data === undefined ? ['--memory'] : ['--data', data]),
    ...args,
  ];
  const program = runCommand(command, env);
  try {
    const [, url, boundPort] = await program.printed(/^(?=.*\bready\b).*?(ws:\/\/\S+:(\d+)).*\n/m);
    return Object.assign(program, { url, port: Number(boundPort) });
  } catch (error) {
    await program.end();
    throw error;
  }
}
