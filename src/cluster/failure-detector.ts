import { awayFrom, type Member } from '../wire/cluster-map.ts';
import type { MapView } from './map-view.ts';
import type { PeerChannel } from './peer-channel.ts';
import type { Heartbeat, Post } from './peers.ts';
import {
  DROP_WAIT_TICKS,
  HEARTBEAT_TICKS,
  LAPSED_TICKS,
  MINORITY_TICKS,
  RESTART_GRACE_TICKS,
  SILENT_TICKS,
  UNHEARD_TICKS,
} from './timing.ts';

/** Each node watches this many neighbours on either side, and any peer that owes it an acknowledgement. */
const NEIGHBOURS = 2;
const HEARTBEAT: Heartbeat = { type: 'heartbeat' };

export interface WatchedPeers extends Post<Heartbeat> {
  readonly contacts: Iterable<{ readonly member: Member; readonly channel: PeerChannel }>;
  channelTo(member: Member): PeerChannel;
}

/** Decides which members to drop, and when a dropped one's lease has certainly run out. */
export class FailureDetector {
  private readonly view: MapView;
  private readonly peers: WatchedPeers;
  private others: readonly Member[] = [];
  private neighbours: readonly Member[] = [];
  /** The tick at which this node learned of each drop, by incarnation. */
  private droppedAt: Map<string, number> = new Map();
  /** Likewise for each node that is expected back, by id. */
  private awayAt: Map<string, number> = new Map();
  private ticks: number = 0;

  constructor(view: MapView, peers: WatchedPeers) {
    this.view = view;
    this.peers = peers;
  }

  mapChanged(): void {
    const { map, self } = this.view;
    const usable = map.members.filter(({ state }) => state !== 'dropped');
    const own = usable.findIndex(({ id }) => id === self.id);
    this.others = usable.filter((_, at) => at !== own);
    this.neighbours = usable.filter((_, at) => {
      const apart = Math.abs(at - own);
      return apart > 0 && Math.min(apart, usable.length - apart) <= NEIGHBOURS;
    });
    this.awayAt = new Map(awayFrom(map).map((id) => [id, this.awayAt.get(id) ?? this.ticks]));
    const dropped = map.members.filter(({ state }) => state === 'dropped');
    this.droppedAt = new Map(
      dropped.map((member) => [nameOf(member), this.droppedAt.get(nameOf(member)) ?? this.ticks]),
    );
  }

  tick(hasLease: boolean): void {
    if (!hasLease) {
      // Nobody can be dropped now, and what happened during an outage says little about afterwards.
      for (const { channel } of this.peers.contacts) channel.silentTicks = channel.lapsedTicks = 0;
    }
    if (this.ticks++ % HEARTBEAT_TICKS !== 0) return;
    const contacts = [...this.peers.contacts].filter(({ member }) => this.view.usable(member.id) !== undefined);
    // Once a peer falls silent, it matters how many of all the members this node can still hear.
    const isTroubled = contacts.some(({ channel }) => channel.silentTicks >= UNHEARD_TICKS);
    // Only a newer frame tells that a peer has its lease again.
    const lapsed = contacts.filter(({ channel }) => channel.lapsedTicks > 0).map(({ member }) => member);
    for (const member of new Set([...(isTroubled ? this.others : this.neighbours), ...lapsed])) {
      if (this.peers.channelTo(member).isIdle) this.peers.send(member.id, HEARTBEAT);
    }
  }

  /** Tells every member that there is a new map, sooner than its next read would. */
  announce(): void {
    for (const { id } of this.view.map.members) if (id !== this.view.self.id) this.peers.send(id, HEARTBEAT);
  }

  suspects(): string[] {
    let unheard = 0;
    for (const { member, channel } of this.peers.contacts) {
      if (channel.silentTicks >= UNHEARD_TICKS && this.view.usable(member.id) !== undefined) unheard++;
    }
    const inMajority = 2 * unheard < this.others.length + 1;
    const patience = SILENT_TICKS + (inMajority ? 0 : MINORITY_TICKS);
    const suspects: string[] = [];
    for (const { member, channel } of this.peers.contacts) {
      const isFailing = channel.isRefusing || channel.silentTicks >= patience || channel.lapsedTicks >= LAPSED_TICKS;
      if (isFailing && this.view.usable(member.id) !== undefined) suspects.push(member.id);
    }
    return suspects;
  }

  /** The nodes that were expected back, and have not come. */
  overdue(): string[] {
    return [...this.awayAt].filter(([, tick]) => this.ticks - tick >= RESTART_GRACE_TICKS).map(([id]) => id);
  }

  /** The dropped members that can no longer be serving. */
  expired(): string[] {
    return this.view.map.members
      .filter(
        (member) => member.state === 'dropped' && this.ticks - this.droppedAt.get(nameOf(member))! >= DROP_WAIT_TICKS,
      )
      .map(({ id }) => id);
  }
}

function nameOf({ id, since }: Member): string {
  return `${id}@${since}`;
}
