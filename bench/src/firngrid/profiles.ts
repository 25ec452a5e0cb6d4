import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { startProfile } from '../measure/profiler.ts';
import type { NodeProcess } from './cluster.ts';

/** Writes a CPU profile of the client, and of each node that runs from start to end, while `work` runs. */
export async function profile(
  folder: string,
  name: string,
  nodes: readonly NodeProcess[],
  work: () => Promise<unknown>,
): Promise<void> {
  const file = (process: string): string => join(folder, `${name.replaceAll(/\W+/g, '-')}.${process}.cpuprofile`);
  const profiled = [...nodes];
  await mkdir(folder, { recursive: true });
  await Promise.all(profiled.map((node) => node.ask('startProfile')));
  const finishClient = await startProfile();
  await work();
  await finishClient(file('client'));
  for (const [index, node] of profiled.entries()) {
    if (node.process.connected) await node.ask('finishProfile', file(`node${index + 1}`));
  }
}
