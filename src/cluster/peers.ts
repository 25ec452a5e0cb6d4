import type { Socket, SocketEvents } from '../base/host.ts';
import type { Member } from '../wire/cluster-map.ts';
import { decode, encode } from '../wire/codec.ts';
import { type Hello, type Incarnation, WIRE_VERSION } from '../wire/requests.ts';
import { EpochGate, type MapView } from './map-view.ts';
import { type ChannelOwner, isWholeFrame, PeerChannel } from './peer-channel.ts';
import type { Stamps } from './stamps.ts';
import type { WorkQueue } from './work-queue.ts';

/** Makes the peer acknowledge, and tells it the sender's epoch. */
export interface Heartbeat {
  readonly type: 'heartbeat';
}

/** How each layer above sends its own kinds of message. */
export interface Post<Message> {
  /** Messages to one member arrive in order, once each, for as long as both are members. */
  send(to: string, message: Message): void;
  /** The latest message to this member, if it has not left yet and so can still be added to. */
  unsent(to: string): { readonly type: string } | undefined;
}

export interface PeersContext<Message> {
  readonly view: MapView;
  readonly work: WorkQueue;
  readonly stamps: Stamps;
  readonly token: string | null;
  readonly channelOwner: ChannelOwner;
  /** Under the sender's map or a later one. */
  isMessage(value: unknown): boolean;
  /** A member has sent what makes no sense, and will not send it again, so this incarnation cannot go on. */
  confused(by: string): void;
  deliver(from: string, messages: readonly Message[]): void;
}

type Parcel<Message> = readonly [epoch: number, stamp: number, messages: readonly Message[]];

interface Peer<Message> {
  readonly member: Member;
  readonly channel: PeerChannel;
  readonly inbox: EpochGate<readonly Message[]>;
}

/** One incarnation's messages to and from the members of its map, itself included, coalesced per event. */
export class Peers<Message extends { readonly type: string }> implements Post<Message> {
  private readonly context: PeersContext<Message>;
  private readonly peers: Map<string, Peer<Message>> = new Map();
  private outboxes: Map<string, Message[]> = new Map();

  constructor(context: PeersContext<Message>) {
    this.context = context;
  }

  send(to: string, message: Message): void {
    const outbox = this.outboxes.get(to);
    if (outbox !== undefined) return void outbox.push(message);
    if (!this.context.view.members.has(to)) return;
    if (this.outboxes.size === 0) this.context.work.addDeferred(() => this.flush());
    this.outboxes.set(to, [message]);
  }

  unsent(to: string): Message | undefined {
    return this.outboxes.get(to)?.at(-1);
  }

  /** The channel to a member other than this node. */
  channelTo(member: Member): PeerChannel {
    return this.peerFor(member).channel;
  }

  get contacts(): Iterable<Peer<Message>> {
    return this.peers.values();
  }

  /** Takes a socket whose hello named a peer, which may have joined later than this node's map. */
  accept([id, since]: Incarnation, socket: Socket): SocketEvents['frame'] {
    const { view } = this.context;
    const gate = new EpochGate<Uint8Array>(view, (frame) => {
      const member = view.members.get(id);
      // What a damaged frame held is sent again on the next socket.
      if (member?.since === since && id !== view.self.id && isWholeFrame(frame))
        this.receive(this.peerFor(member), frame);
      else socket.close();
    });
    return (frame) => gate.pass(since, frame);
  }

  /** Call before the other parts see the map, so that nothing meant for an earlier incarnation reaches a later. */
  forget(departed: readonly string[]): void {
    for (const id of departed) {
      this.peers.get(id)?.channel.close();
      this.peers.delete(id);
      this.outboxes.delete(id);
    }
  }

  tick(): void {
    for (const { channel } of this.peers.values()) channel.tick();
  }

  close(): void {
    for (const { channel } of this.peers.values()) channel.close();
  }

  private flush(): void {
    const { view, stamps, work } = this.context;
    const outboxes = this.outboxes;
    this.outboxes = new Map();
    for (const [to, messages] of outboxes) {
      if (to === view.self.id) work.addUrgent(() => this.context.deliver(to, messages));
      else this.channelTo(view.members.get(to)!).send(encode([view.map.epoch, stamps.latest, messages]));
    }
  }

  private receive(peer: Peer<Message>, frame: Uint8Array): void {
    const bytes = peer.channel.receive(frame);
    if (bytes === undefined) return;
    const parcel = openParcel<Message>(bytes);
    if (parcel === undefined) return this.context.work.addUrgent(() => this.context.confused(peer.member.id));
    const [epoch, stamp, messages] = parcel;
    this.context.stamps.observe(stamp);
    this.context.work.addUrgent(() => peer.inbox.pass(epoch, messages));
  }

  private peerFor(member: Member): Peer<Message> {
    const known = this.peers.get(member.id);
    if (known !== undefined) return known;
    const { view, channelOwner } = this.context;
    const hello = (): Hello => ({
      wire: WIRE_VERSION,
      token: this.context.token,
      role: 'peer',
      cluster: view.map.cluster,
      from: [view.self.id, view.self.since],
      to: [member.id, member.since],
    });
    const peer: Peer<Message> = {
      member,
      channel: new PeerChannel(member.url, () => encode(hello()), channelOwner),
      inbox: new EpochGate(view, (messages) => {
        if (this.peers.get(member.id) !== peer) return;
        if (messages.every((message) => this.context.isMessage(message))) this.context.deliver(member.id, messages);
        else this.context.confused(member.id);
      }),
    };
    this.peers.set(member.id, peer);
    return peer;
  }
}

function openParcel<Message>(bytes: Uint8Array): Parcel<Message> | undefined {
  try {
    const [epoch, stamp, messages] = decode(bytes) as Parcel<Message>;
    const isParcel = Number.isSafeInteger(epoch) && Number.isSafeInteger(stamp) && Array.isArray(messages);
    return isParcel ? [epoch, stamp, messages] : undefined;
  } catch {
    return undefined;
  }
}
