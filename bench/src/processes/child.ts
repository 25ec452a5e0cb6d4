import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const LOOPBACK = '127.0.0.1';
const KEPT_OUTPUT = 4000;

const running = new Set<Child>();
const directories: string[] = [];

process.on('exit', () => {
  for (const child of running) child.process.kill(child.stopSignal);
  for (const directory of directories) rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => process.exit(1));

/** Removed when the benchmark exits. */
export function scratchDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), 'firngrid-bench-'));
  directories.push(directory);
  return directory;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, LOOPBACK);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function waitUntil(what: string, seconds: number, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = performance.now() + seconds * 1000;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`Waited ${seconds} s for ${what}`);
    await sleep(100);
  }
}

/** A server that the benchmark started, and that ends with it. */
export class Child {
  readonly process: ChildProcess;
  readonly stopSignal: NodeJS.Signals;
  readonly exited: Promise<void>;
  private output: string = '';

  constructor(
    command: string,
    args: readonly string[],
    options: SpawnOptions = {},
    stopSignal: NodeJS.Signals = 'SIGKILL',
  ) {
    this.process = spawn(command, args, options);
    this.stopSignal = stopSignal;
    const keep = (text: string): void => {
      this.output = (this.output + text).slice(-KEPT_OUTPUT);
    };
    this.process.stdout?.setEncoding('utf8').on('data', keep);
    this.process.stderr?.setEncoding('utf8').on('data', keep);
    this.process.on('error', (error) => keep(error.message));
    running.add(this);
    this.exited = new Promise((resolve) => {
      this.process.on('close', (code) => {
        running.delete(this);
        if (!this.process.killed) console.error(`${command} ended by itself (${code}):\n${this.output}`);
        resolve();
      });
    });
  }

  get pid(): number {
    return this.process.pid!;
  }

  async printed(pattern: RegExp): Promise<void> {
    const name = this.process.spawnargs.join(' ');
    await waitUntil(`${name} to start`, 120, () => {
      if (!running.has(this)) throw new Error(`Could not start ${name}`);
      return pattern.test(this.output);
    });
  }

  stop(signal: NodeJS.Signals = this.stopSignal): Promise<void> {
    this.process.kill(signal);
    return this.exited;
  }
}
