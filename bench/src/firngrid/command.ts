import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { CLI_PATH } from './build.ts';

const WEIGH_EVERY_MS = 50;

export interface CommandCost {
  readonly ms: number;
  /** The most that the command and its workers had resident together. */
  readonly peakBytes: number;
}

/** Runs `firngrid` as a user does. */
export async function runCommand(...args: string[]): Promise<CommandCost> {
  const startedAt = performance.now();
  const command = promisify(execFile)(process.execPath, [CLI_PATH, ...args]);
  let peakBytes = 0;
  const timer = setInterval(() => (peakBytes = Math.max(peakBytes, residentBytes(command.child.pid!))), WEIGH_EVERY_MS);
  await command.finally(() => clearInterval(timer));
  return { ms: performance.now() - startedAt, peakBytes };
}

function residentBytes(pid: number): number {
  try {
    const own = 1024 * Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    return children.map(Number).reduce((total, child) => total + residentBytes(child), own);
  } catch {
    // It has just ended.
    return 0;
  }
}
