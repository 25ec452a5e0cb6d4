import { type Bug, bug } from './patch.ts';

const UPLOADER = 'src/node/archive/uploader.ts';
const GARBAGE = 'src/persistence/objects/garbage.ts';

export const BACKUP_BUGS: readonly Bug[] = [
  bug('a backup reads rows as they are now', [
    UPLOADER,
    'segmentAt(viewpoint, tables[next++], partition)',
    'node.store.tables[next++].segments[partition]',
  ]),
  bug('a backup reuses a segment that has changed', [UPLOADER, 'known?.changes === changes', 'known !== undefined']),
  bug(
    'a backup commits after a failed upload',
    [UPLOADER, 'if (this.hasFailed) throw this.failures[0];', ''],
    ['src/node/archive/take-backup.ts', 'await checkPresent(series, contents);', ''],
  ),
  bug("garbage collection takes an open draft's uploads", [GARBAGE, '!openDrafts.has(draft) &&', '']),
  bug("garbage collection takes an open draft's base", [
    GARBAGE,
    'if (base.length > 0) need(decodeManifest(key, base));',
    '',
  ]),
  bug(
    'garbage collection misses a commit between its listings',
    [GARBAGE, 'if ((await series.versions()).join() !== versions.join()) return false;', ''],
    [GARBAGE, 'if ((await series.versions()).at(-1) !== versions.at(-1)) return false;', ''],
  ),
];
