import { type Bug, bug } from './patch.ts';

const RELOCATION = 'src/connected/relocation.ts';

export const MEMORY_BUGS: readonly Bug[] = [
  bug('a leader takes writes that its backup has no memory for', [
    'src/partition/full-nodes.ts',
    "state === 'level' && this.full.has(id)",
    'false',
  ]),
  bug("a moved row's holds stay behind", [RELOCATION, 'holds.add(holder, table.index, to);', ';']),
  bug("a moved row's children stay behind", [RELOCATION, 'mendFamily(store, segment, from, to);', ';']),
  bug('links do not follow a moved copy', [RELOCATION, 'held.isGuard || moves.length === 0', 'true']),
];
