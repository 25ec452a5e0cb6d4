// A process that swaps as fast as it can, and prints each version that it was told it stored.
import { writeSync } from 'node:fs';
import { openCoordinator } from '../../src/platform/coordinators.ts';

const coordinator = openCoordinator(process.argv[2]);
for (let attempt = 0; attempt < 50_000; attempt++) {
  const { version, text } = await coordinator.read();
  if (version > 0 && text !== `${version};`.repeat(200)) throw new Error(`version ${version} holds ${text}`);
  if (await coordinator.swap(version, `${version + 1};`.repeat(200))) writeSync(1, `${version + 1}\n`);
}
