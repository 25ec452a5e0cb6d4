import { type Bug, bug } from './patch.ts';

const ADMISSION = 'src/commit/loads/admission.ts';

export const DATASET_BUGS: readonly Bug[] = [
  bug('a published table takes writes', [
    'src/commit/loads/published.ts',
    'if (dataset !== undefined) {',
    'if (false) {',
  ]),
  bug('a version is published without asking who refers to what it deletes', [
    'src/commit/loads/staged-load.ts',
    'return deletes.length > 0 &&',
    'return false &&',
  ]),
  bug('a publisher goes on from a version that another has replaced', [
    ADMISSION,
    'else if (!isCurrent(store, partition, load))',
    'else if (false)',
  ]),
  bug('a get does not wait for a whole segment', [
    'src/partition/ledger.ts',
    'if (this.part[4]?.segments.some(([loaded]) => loaded === table))',
    'if (false)',
  ]),
  bug(
    'homes trust their holds after a load',
    ['src/commit/loads/commit-load.ts', 'replication.forgetWhoIsResolved();', ''],
    ['src/connected/replication.ts', 'if (home.leadership.replica.ledger.load !== undefined) return null;', ''],
  ),
  bug('a load commits at the stamp of its first prepare', [
    'src/client/loads/load-run.ts',
    'reduce((most, each) => Math.max(most, each))',
    'at(0)!',
  ]),
  bug('backups leave out whole segments', [
    'src/partition/loaded-segments.ts',
    'const segments = installSegments(store, prepared.get(mark![1] as string)!.part[4]!, stamp);',
    'const segments: Segment[] = [];',
  ]),
];
