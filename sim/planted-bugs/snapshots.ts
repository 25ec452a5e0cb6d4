import { type Bug, bug } from './patch.ts';

const MOMENT = 'src/client/reads/moment.ts';
const MOMENT_READ = 'src/node/reads/moment-read.ts';
const KEYED_READ = 'src/node/reads/keyed-read.ts';
const REWIND = 'src/engine/versions/rewind.ts';
const VIEWPOINT = 'src/storage/viewpoint.ts';

/** Each takes away one rule that makes a read show one moment. */
export const SNAPSHOT_BUGS: readonly Bug[] = [
  bug("a loose read's answers are merged though no stamp fits them all", [
    MOMENT,
    'if (!this.fits(interval))',
    'if (false)',
  ]),
  bug('a pin keeps no old versions', [
    'src/storage/keeper.ts',
    'if (stamp > this.upTo) return;',
    'if (stamp > 0) return;',
  ]),
  bug('a read does not wait for prepared transactions', [
    'src/node/reads/obstacles.ts',
    'prepared.stamp <= stamp &&',
    'false &&',
  ]),
  bug('a keyed read ignores prepared transactions', [KEYED_READ, 'if (isRelevant)', 'if (false)']),
  bug(
    'a pinned read goes on under another leader',
    [
      'src/node/reads/reading.ts',
      'return isQuiet || this.pins.covers(stamp) ? undefined : snapshotGone();',
      'return undefined;',
    ],
    ['src/node/reads/reading.ts', 'if (generation !== this.generation)', 'if (false)'],
  ),
  bug('a snapshot joins to the newest copy', [
    VIEWPOINT,
    'return copies.stamps.values[slot] <= this.stamp &&',
    'return true &&',
  ]),
  bug('a rewind passes over the changed copies', [
    REWIND,
    'if (copies.lastStamp <= stamp) return true;',
    'return true;',
  ]),
  bug('a rewind leaves the old cells in place', [REWIND, 'other = stored;', '']),
  bug('a paused read does not pin itself', [MOMENT_READ, 'if (this.generation !== 0) this.pin', 'if (false) this.pin']),
];

/** The rule that keeps a transaction's repeated reads true until it commits. */
export const VALIDATION_BUGS: readonly Bug[] = [
  bug('a repeated read passes over what others have prepared', [
    MOMENT_READ,
    'refuseOthers(prepared, validating);',
    '{}',
  ]),
];

export const AS_OF_BUGS: readonly Bug[] = [
  bug(
    'asOf leaves the clocks as they are',
    ['src/client/reads/moments.ts', 'this.passed < asOf;', 'false;'],
    [MOMENT_READ, 'asOf !== undefined && asOf > began', 'false'],
  ),
  bug('asOf shows a version that had been replaced', ['src/storage/history.ts', 'until > this.stamp &&', '']),
  bug('history does not wait for prepared transactions', [
    'src/engine/plan-tables.ts',
    '? [owner.index] :',
    '? this.stored :',
  ]),
];
