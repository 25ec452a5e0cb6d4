import { type Bug, bug } from './patch.ts';

const RELOCATION = 'src/connected/relocation.ts';

export const MEMORY_BUGS: readonly Bug[] = [
  bug('a leader takes writes that its backup has no memory for', [
    'src/partition/full-nodes.ts',
    "state === 'level' && this.full.has(id)",
    'false',
  ]),
  bug("a moved row's holds stay behind", [RELOCATION, 'holds.add(holder, table.index, to);', ';']),
  bug('a full node refuses deletes', [
    'src/commit/write.ts',
    'lack !== undefined && this.storesRows',
    'lack !== undefined',
  ]),
  bug('links do not follow a moved copy', [RELOCATION, 'if (moves.length === 0) return;', 'return;']),
];
