// Loaded into the soak's nodes, and the soak itself.
import { getHeapSpaceStatistics } from 'node:v8';

export function measureMemory() {
  gc!();
  const { heapUsed, external, rss } = process.memoryUsage();
  // It is empty now, and V8 resizes it by tens of MiB as it sees fit.
  const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space')!;
  // What is left after a collection shows a leak long before RSS does.
  return { retained: heapUsed + external, resident: rss - young.physical_space_size };
}

process.on('SIGUSR2', () => console.log(`memory ${JSON.stringify(measureMemory())}`));
