import { type Bug, bug } from './patch.ts';

const MAINTAINER = 'src/live/maintainer.ts';
const TRACKER = 'src/live/tracker.ts';
const STREAMS = 'src/client/live/streams.ts';

export const LIVE_BUGS: readonly Bug[] = [
  bug('a live result shows a write before the backups have it', [
    MAINTAINER,
    'if (leadership.isCommitted) return this.wake();',
    'if (leadership.isOpen) return this.wake();',
  ]),
  bug('live results pass a prepared transaction', [MAINTAINER, 'held = Math.min(held, prepared.stamp);', '']),
  bug('live results pass a copy in doubt', [MAINTAINER, ', copiesGoodThrough(replication.holder))', ')']),
  bug('a client shows what one node has told it', [
    STREAMS,
    'if (isUp && through < reach) reach = through;',
    'if (isUp && (reach === Infinity || through > reach)) reach = through;',
  ]),
  bug('a client shows a stamp inside a gap', [STREAMS, 'this.cut.bar(gaps);', '']),
  bug("a copy's new reference is not followed back", [MAINTAINER, 'tracker.copyLinked(rows, slot);', '']),
  bug('a deleted child leaves its parent as it was', [TRACKER, 'if (links.childUsers > 0)', 'if (false)']),
  bug('a short window is not refilled', [MAINTAINER, "if (verdict !== 'short') continue;", 'continue;']),
  bug('a live minimum keeps a deleted value', ['src/live/tallies.ts', '(before ?? 0) + sign);', '1);']),
  bug("a lost node's rows stay in a live result", [
    'src/client/live/stream.ts',
    'forget(node: string): void { this.drop(node);',
    'forget(node: string): void {',
  ]),
  bug('a semi-join keeps its first keys', [
    'src/client/live/step-source.ts',
    'if (amendments.length > 0)',
    'if (false)',
  ]),
  bug('a client does not wait for an amendment', [STREAMS, 'stream.unamended.add(node!);', '']),
  bug('the feed gives a change before the backups have it', [
    'src/live/changes.ts',
    'afterAllCommit(leaderships, (committed) => done(committed ? answer : undefined));',
    'done(answer);',
  ]),
  bug("a feed's cursor forgets what it gave early", [
    'src/client/live/feed-reader.ts',
    'if (!isLast || ungiven[0] !== position) this.cursor.give(partition, position, isLast ? WHOLE : rows);',
    '',
  ]),
  bug('kept changes do not move with their partition', [
    'src/partition/replica.ts',
    'kept: this.kept.snapshot(),',
    'kept: null,',
  ]),
];
