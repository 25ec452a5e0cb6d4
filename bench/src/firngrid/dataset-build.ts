import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchDirectory } from '../processes/child.ts';
import { CLI_PATH } from './build.ts';
import { schema } from './schema.ts';

const WEIGH_EVERY_MS = 50;

export interface BuildCost {
  readonly ms: number;
  /** The most that the command and its workers had resident together. */
  readonly peakBytes: number;
}

/** Runs `firngrid build` as a user does. */
export async function runBuild(folder: string, location: string, ...flags: string[]): Promise<BuildCost> {
  const schemaPath = join(scratchDirectory(), 'schema.json');
  writeFileSync(schemaPath, JSON.stringify(schema));
  const startedAt = performance.now();
  const build = promisify(execFile)(process.execPath, [
    CLI_PATH,
    'build',
    folder,
    location,
    '--schema',
    schemaPath,
    ...flags,
  ]);
  let peakBytes = 0;
  const timer = setInterval(() => (peakBytes = Math.max(peakBytes, residentBytes(build.child.pid!))), WEIGH_EVERY_MS);
  await build.finally(() => clearInterval(timer));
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
