import { LIMITS } from '../../base/limits.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { generationOf, PIN, type Pinned, type PinOrder } from '../../wire/moments.ts';
import type { Budget, ClusterLink } from '../cluster-link.ts';
import { backoffMs, type Backoff } from '../link/backoff.ts';
import { hasCode } from '../link/call-error.ts';

const RETRY: Backoff = { firstMs: 5, longestMs: 100 };
/** A pin that lasts this long is worth a message that lets the nodes keep fewer versions. */
const FIRST_RENEWAL_MS = 200;
const RENEWAL_MS = LIMITS.snapshotIdleMs / 6;

export interface Clocks {
  readonly least: number;
  readonly greatest: number;
  readonly generation: number;
  /** No member stamps anything at or below this, even after a restart. */
  readonly closedThrough: number;
}

/** Gives every member the order, until all have answered under one generation. `asked` gathers their ids. */
export async function askClocks(
  link: ClusterLink,
  order: PinOrder,
  budget: Budget,
  asked: Set<string> = new Set(),
): Promise<Clocks> {
  for (let attempt = 1; ; attempt++) {
    const { map } = link;
    const generation = generationOf(map);
    const members = hasDroppedLeader(map) ? [] : map.members.filter(({ state }) => state !== 'dropped');
    for (const { id } of members) asked.add(id);
    const answers = await Promise.allSettled(members.map(({ id }) => link.pin(id, order, budget)));
    const clocks: number[] = [];
    let closedThrough = Infinity;
    let obstacle = 'partitions are changing their leaders';
    for (const answer of answers) {
      if (answer.status === 'rejected' && !hasCode(answer.reason, 'UNAVAILABLE')) throw answer.reason;
      if (answer.status === 'rejected') obstacle = (answer.reason as Error).message;
      else if (answer.value[1] === generation) {
        clocks.push(answer.value[0]);
        closedThrough = Math.min(closedThrough, answer.value[2]);
      }
    }
    if (clocks.length > 0 && clocks.length === members.length) {
      return { least: Math.min(...clocks), greatest: Math.max(...clocks), generation, closedThrough };
    }
    await backOff(link, attempt, budget, `cannot take a snapshot (${obstacle})`);
    await link.refreshMap(budget);
  }
}

export function backOff(link: ClusterLink, attempt: number, budget: Budget, subject: string): Promise<void> {
  return link.pause(backoffMs(RETRY, attempt, link.host.random), budget, subject);
}

/** It may still be taking writes, at stamps that no other member has heard of. */
function hasDroppedLeader({ members, partitions }: ClusterMap): boolean {
  return members.some(({ id, state }) => state === 'dropped' && partitions.some(({ leader }) => leader === id));
}

/** A pin on every member, which the reads that wanted one in the same tick share. */
export class PinShare {
  readonly budget: Budget;
  readonly taken: Promise<Pinned>;
  /** Its requests have not left, so it will show every write that has been acknowledged by now. */
  isJoinable: boolean = true;
  private readonly link: ClusterLink;
  private readonly id: number;
  private readonly members: Set<string> = new Set();
  private users: number = 0;
  private stamp: number = 0;
  private renewAt: number = Infinity;

  constructor(link: ClusterLink, id: number, budget: Budget) {
    this.link = link;
    this.id = id;
    this.budget = budget;
    this.taken = new Promise<void>((resolve) => link.host.clock.defer(resolve)).then(() => this.take());
  }

  /** Each call needs its `release`. */
  join(): void {
    this.users++;
  }

  renew(): void {
    const now = this.link.host.clock.monotonic();
    if (now < this.renewAt) return;
    this.renewAt = now + RENEWAL_MS;
    this.tell([PIN.hold, this.id, this.stamp]);
  }

  release(): void {
    if (--this.users === 0) this.tell([PIN.release, this.id, 0]);
  }

  private async take(): Promise<Pinned> {
    this.isJoinable = false;
    const { greatest, generation } = await askClocks(this.link, [PIN.take, this.id, 0], this.budget, this.members);
    this.stamp = greatest;
    this.renewAt = this.link.host.clock.monotonic() + FIRST_RENEWAL_MS;
    return [greatest, generation];
  }

  /** A member that cannot be told has lost the socket, and the pin with it, or will let it lapse. */
  private tell(order: PinOrder): void {
    const budget = this.link.budget({ timeoutMs: RENEWAL_MS });
    for (const member of this.members) this.link.pin(member, order, budget).catch(() => undefined);
  }
}
