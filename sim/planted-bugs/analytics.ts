import { type Bug, bug } from './patch.ts';

const TAILS = 'src/node/analytics/read-tails.ts';

export const ANALYTICS_BUGS: readonly Bug[] = [
  bug('analytics passes a prepared transaction', [
    TAILS,
    '(earliestPrepared(answered)?.stamp ?? Infinity) - 1',
    'Infinity',
  ]),
  bug('analytics follows the leader that is furthest ahead', [
    'src/node/analytics/poller.ts',
    'Math.min(this.backlog.through, ...clocks)',
    'this.backlog.through && Math.max(...clocks)',
  ]),
  bug('analytics is sent entries before the backups have them', [
    'src/node/analytics/feeder.ts',
    'afterAllCommit(leaderships,',
    'afterAllCommit([],',
  ]),
  bug("an analytics node's copies outlast their rows' changes", [
    'src/node/analytics/mirror.ts',
    'holder.copies[table].rows.size === 0',
    'true',
  ]),
  bug('a tail hides the entries that it has dropped', [
    'src/partition/tail.ts',
    'const count = length - this.from[1];',
    'const count = length - this.from[1]; if (count < 0) return 0;',
  ]),
  bug('an analytics node takes entries, but not the segments before them', [
    'src/node/analytics/backlog.ts',
    'this.segments.set(partition, segments);',
    'if (this.wholeFrom !== undefined) this.segments.set(partition, segments);',
  ]),
  bug('an analytics node answers for facts that it has yet to load', [
    'src/node/analytics/threshold.ts',
    'this.share.has(partition)',
    'partition >= 0',
  ]),
  bug('an analytics node does not wait for the stamp that its client has seen', [
    'src/node/analytics/applied-stamps.ts',
    'this.asked = stamp;',
    '',
  ]),
];

export const ANALYTICS_LOAD_BUGS: readonly Bug[] = [
  bug('a tail takes a load of whole segments for an ordinary entry', [
    'src/partition/tail.ts',
    'if (isLoad) return',
    'if (false) return',
  ]),
];
