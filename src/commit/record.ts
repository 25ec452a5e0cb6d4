import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Replication } from '../connected/replication.ts';
import type { Leadership } from '../partition/leadership.ts';
import { MARK, type Mark } from '../partition/ledger.ts';
import type { Receipt } from '../partition/messages.ts';
import type { Store } from '../storage/store.ts';
import { apply } from './apply.ts';
import type { Staged } from './staged.ts';

export interface WriteWatcher {
  /** In the task that stored and logged the rows. */
  applied(leadership: Leadership, staged: Staged, stamp: number): void;
  /** In place of `applied`, when whole segments were stored. */
  restart(): void;
}

/** What recording a write needs of its node. */
export interface Recorder {
  readonly store: Store;
  readonly replication: Replication;
  readonly stamps: Stamps;
  readonly work: WorkQueue;
  readonly watcher: WriteWatcher | undefined;
}

/** How a leader changes a partition, but for loading whole segments: it stores what is staged, and logs one entry. */
export function record(
  node: Recorder,
  leadership: Leadership,
  stamp: number,
  staged: Staged | undefined,
  receipt: Receipt | null,
  mark: Mark | undefined,
): void {
  const { partition, term } = leadership;
  if (mark?.[0] === MARK.prepare) node.replication.mayHavePrepared = true;
  const changes = staged === undefined ? [] : apply(node.store, node.replication.linker, partition, staged, stamp);
  if (mark !== undefined) leadership.append([partition, term, stamp, changes, receipt, mark]);
  else if (receipt !== null || changes.length > 0) leadership.append([partition, term, stamp, changes, receipt]);
  if (changes.length > 0) node.watcher?.applied(leadership, staged!, stamp);
}
