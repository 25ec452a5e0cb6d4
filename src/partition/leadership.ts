import { Queue } from '../base/queue.ts';
import type { Post } from '../cluster/peers.ts';
import type { Entry, LeaderMessage, Position } from './messages.ts';
import type { ReplicaLog } from './replica-log.ts';
import type { Replica } from './replica.ts';

/** A node that is sent this partition's log. */
export interface Follower {
  readonly id: string;
  /** Its incarnation; undefined while it is in sync but no member, and so can acknowledge nothing. */
  readonly since: number | undefined;
  readonly attempt: number;
  /** `asked` for its position; found `diverged`; being sent what it lacks; or known to have a prefix of the log. */
  state: 'asked' | 'diverged' | 'replacing' | 'level';
  /** The length of log that it is known to have. */
  has: number;
  /** In the map's in-sync set. */
  listed: boolean;
  /** Where its log ended when it was found to have diverged. */
  position: Position | undefined;
  /** Its disk is full, so it is sent nothing that it lacks. */
  isFull: boolean;
}

/** Told whether the log that it waited for reached every backup, and every disk. False means that the leadership ended first. */
export type CommitWaiter = (committed: boolean) => void;

interface HandOver {
  readonly successor: string;
  isPutDown: boolean;
}

/** One term of leading one partition. */
export class Leadership {
  readonly partition: number;
  readonly term: number;
  readonly replica: Replica;
  followers: Follower[] = [];
  /** Once this is set it takes no request, since the successor may already lead. */
  handOver: HandOver | undefined = undefined;
  ended: boolean = false;
  /** The length of log that this node's disk and every awaited follower have; -1 until they are all level. */
  committed: number = -1;
  /** Why no new write may begin: this node's disk is full, or a backup's. */
  noRoom: string | undefined = undefined;
  /** The length of log that a crash of this node cannot shorten; Infinity without a disk. */
  private synced: number = Infinity;
  /** The latest sync that it waits for, and the length of log which that covers. */
  private syncing: { readonly batch: number; length: number } | undefined = undefined;
  private readonly post: Post<LeaderMessage>;
  /** It is in this set at least for as long as it is not open, or not committed. */
  private readonly unsettled: Set<Leadership>;
  private readonly waiters: Queue<{ readonly length: number; readonly waiter: CommitWaiter }> = new Queue();

  constructor(replica: Replica, term: number, post: Post<LeaderMessage>, unsettled: Set<Leadership>) {
    this.partition = replica.partition;
    this.term = term;
    this.replica = replica;
    this.post = post;
    this.unsettled = unsettled.add(this);
    const { length, log } = replica;
    if (log !== undefined) this.synced = log.isSynced ? length : -1;
    if (this.synced < 0) log!.afterSync(() => this.markSynced(length));
  }

  get isOpen(): boolean {
    return !this.ended && this.handOver === undefined;
  }

  /** Whether what can be read here now may be shown, with nothing earlier still waiting to be. */
  get isCommitted(): boolean {
    return this.committed === this.replica.length && this.waiters.length === 0 && !this.ended;
  }

  /** Logs an entry whose changes the caller has applied. */
  append(entry: Entry): void {
    this.replica.advance(entry);
    const { log } = this.replica;
    if (log !== undefined) this.awaitSync(log);
    let awaited = log !== undefined;
    for (const follower of this.followers) {
      awaited ||= isAwaited(follower);
      if (follower.state === 'diverged' || follower.since === undefined) continue;
      const unsent = this.post.unsent(follower.id) as LeaderMessage | undefined;
      if (unsent?.type === 'append') unsent.entries.push(entry);
      else this.post.send(follower.id, { type: 'append', entries: [entry] });
    }
    if (awaited) this.unsettled.add(this);
    else this.committed = this.replica.length;
  }

  beginHandOver(successor: string): HandOver {
    this.unsettled.add(this);
    return (this.handOver = { successor, isPutDown: false });
  }

  /** Waiters are told in the order in which they came, which keeps a home's messages to its holders in order. */
  afterCommit(waiter: CommitWaiter): void {
    if (this.ended) waiter(false);
    else if (this.isCommitted) waiter(true);
    else this.waiters.push({ length: this.replica.length, waiter });
  }

  /** Call after any change to the followers. */
  recount(): void {
    let least = Math.min(this.replica.length, this.synced);
    for (const follower of this.followers) if (isAwaited(follower) && follower.has < least) least = follower.has;
    if (least > this.committed) this.committed = least;
    while (this.waiters.length > 0 && this.waiters.peek()!.length <= this.committed) this.waiters.shift()!.waiter(true);
  }

  end(): void {
    this.ended = true;
    this.unsettled.delete(this);
    while (this.waiters.length > 0) this.waiters.shift()!.waiter(false);
  }

  private awaitSync(log: ReplicaLog): void {
    const { length } = this.replica;
    if (this.syncing?.batch === log.batch) return void (this.syncing.length = length);
    const syncing = (this.syncing = { batch: log.batch, length });
    log.afterSync(() => this.markSynced(syncing.length));
  }

  private markSynced(length: number): void {
    this.synced = Math.max(this.synced, length);
    if (!this.ended) this.recount();
  }
}

/** A recruit is waited for from the moment it is level, since any swap after that may list it. */
function isAwaited({ listed, state }: Follower): boolean {
  return listed || state === 'level';
}

/** Tells `done` once all that these partitions hold now is on their backups, or that one of them was lost first. */
export function afterAllCommit(leaderships: Iterable<Leadership>, done: CommitWaiter): void {
  let waiting = 1;
  let allCommitted = true;
  const one: CommitWaiter = (committed) => {
    allCommitted &&= committed;
    if (--waiting === 0) done(allCommitted);
  };
  for (const leadership of leaderships) {
    waiting++;
    leadership.afterCommit(one);
  }
  one(true);
}
