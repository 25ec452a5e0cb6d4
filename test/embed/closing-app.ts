// An app that uses a grid, closes it twice, and prints what would still keep its process alive.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { openGrid } from '../../src/index.ts';
import { expectStocked, schema, stock } from '../platform/library.ts';

await openGrid({ schema, partitions: 0 }).catch(() => {});
const grid = await openGrid({ schema, nodes: 3, partitions: 8 });
await stock(grid);
await expectStocked(grid);
await grid.close();
await grid.close();
await nextTurn();
const held = process.getActiveResourcesInfo().filter((resource) => /Timeout|TCP/.test(resource));
console.log(`left behind: ${JSON.stringify(held)}`);
