import { type GridError, messageOf } from '../../base/errors.ts';
import type { Cancel, Socket } from '../../base/host.ts';
import { memberById } from '../../wire/cluster-map.ts';
import { decode, encode } from '../../wire/codec.ts';
import { type Amendment, type Batch, type LiveRequest, type News, ORDER, type Order } from '../../wire/live.ts';
import type { Hello } from '../../wire/requests.ts';
import { type Backoff, backoffMs } from '../link/backoff.ts';
import { type Greeted, setback, type Setback, shakeHands } from '../link/handshake.ts';
import type { Link } from '../link/link.ts';
import type { Stream } from './stream.ts';

const REDIAL: Backoff = { firstMs: 20, longestMs: 500 };
const PING_MS = 500;
const FIRST_PATIENCE_MS = 2000;
const LONGEST_PATIENCE_MS = 32_000;
const ORDERS_PER_FRAME = 256;
/** A channel starts again once a batch has waited this long for other nodes, and this much more has come behind it. */
const LONGEST_WAIT_MS = 5000;
const MOST_WAITING_BYTES = 16 * 1024 * 1024;

export interface ChannelEvents {
  heard(channel: Channel, news: News): void;
  /** Its streams have lost their parts. It dials again by itself. */
  lost(error: GridError): void;
}

/** The socket for live queries to one node, under one generation of the map. */
export class Channel {
  readonly node: string;
  readonly streams: Map<number, Stream> = new Map();
  /** The node has answered on the present socket. */
  isUp: boolean = false;
  through: number = 0;
  /** Heard, and not yet applied. */
  batches: Batch[] = [];
  private readonly link: Link;
  private readonly generation: number;
  private readonly events: ChannelEvents;
  private socket: Socket | undefined = undefined;
  private cancel: Cancel | undefined = undefined;
  private orders: Order[] = [];
  private wanted: number = 0;
  private failures: number = 0;
  private patienceMs: number = FIRST_PATIENCE_MS;
  private silentMs: number = 0;
  private sentAt: number = 0;
  /** The stamp of one batch that is not applied yet, and the time and the bytes heard since it was chosen. */
  private waitingStamp: number = 0;
  private waitingMs: number = 0;
  private waitingBytes: number = 0;

  constructor(link: Link, node: string, generation: number, events: ChannelEvents) {
    this.link = link;
    this.node = node;
    this.generation = generation;
    this.events = events;
    this.cancel = link.host.clock.after(0, () => this.dial());
  }

  add(stream: Stream): void {
    this.streams.set(stream.id, stream);
    this.order([ORDER.open, stream.id, stream.plan, stream.params, [...stream.keyLists.keys()]]);
  }

  amend({ id }: Stream, amendments: readonly Amendment[]): void {
    this.order([ORDER.amend, id, amendments]);
  }

  remove({ id }: Stream): void {
    if (this.streams.delete(id)) this.order([ORDER.close, id]);
  }

  /** One question is open at a time, so under load an answer serves many changes. */
  askThrough(stamp: number): void {
    if (!this.isUp || stamp <= this.through || this.wanted > this.through) return;
    this.wanted = stamp;
    this.send([]);
  }

  tick(elapsedMs: number): void {
    if (this.socket === undefined) return;
    this.silentMs += elapsedMs;
    if (this.silentMs >= this.patienceMs) return this.lose(setback('silence', `node ${this.node} stopped answering`));
    if (this.isOverfull(elapsedMs)) {
      return this.lose(setback('closed', `too many changes from node ${this.node} waited for a node that is behind`));
    }
    this.pingIfDue();
  }

  close(): void {
    this.cancel?.();
    this.socket?.close();
    this.socket = this.cancel = undefined;
    this.isUp = false;
    this.through = this.wanted = this.waitingStamp = 0;
    this.batches = [];
    this.orders = [];
  }

  /** Bytes alone would not do: a large result waits for a moment too, and would be loaded again and again. */
  private isOverfull(elapsedMs: number): boolean {
    if (this.batches.some(([, stamp]) => stamp <= this.waitingStamp)) {
      this.waitingMs += elapsedMs;
      return this.waitingMs >= LONGEST_WAIT_MS && this.waitingBytes > MOST_WAITING_BYTES;
    }
    this.waitingStamp = this.batches.at(-1)?.[1] ?? 0;
    this.waitingMs = this.waitingBytes = 0;
    return false;
  }

  private dial(): void {
    const { host, hello, map } = this.link;
    const member = memberById(map, this.node);
    if (member === undefined || member.state === 'dropped') {
      return this.lose(setback('closed', `node ${this.node} was dropped from the cluster, and has no successor yet`));
    }
    try {
      this.cancel = shakeHands(host, member.url, { ...hello, isLive: true } as Hello, this.patienceMs, {
        greeted: (greeted) => this.greeted(greeted),
        failed: (cause) => this.lose(cause),
      });
    } catch (error) {
      this.lose(setback('closed', `${member.url}: ${messageOf(error)}`));
    }
  }

  private greeted(greeted: Greeted): void {
    this.cancel = undefined;
    this.socket = greeted.socket;
    this.silentMs = 0;
    if (greeted.node !== this.node || greeted.map.cluster !== this.link.map.cluster) {
      return this.lose(setback('answer', `another node has the address of node ${this.node} now`));
    }
    greeted.attach({
      frame: (frame) => this.hear(frame),
      closed: ({ detail }) => this.lose(setback('closed', `the connection to node ${this.node} closed (${detail})`)),
    });
    this.send([]);
  }

  private hear(frame: Uint8Array): void {
    let news: News;
    try {
      news = decode(frame) as News;
      for (const batch of news[2]) this.batches.push(batch);
    } catch (error) {
      return this.lose(setback('closed', `node ${this.node} sent a malformed frame (${messageOf(error)})`));
    }
    this.silentMs = 0;
    this.waitingBytes += frame.length;
    this.through = news[0];
    if (news[2].length > 0) this.failures = 0;
    if (!this.isUp) {
      this.isUp = true;
      for (const stream of this.streams.values()) this.add(stream);
    }
    this.events.heard(this, news);
    this.pingIfDue();
  }

  private pingIfDue(): void {
    if (this.isUp && this.link.host.clock.monotonic() - this.sentAt >= PING_MS) this.send([]);
  }

  private lose({ kind, error }: Setback): void {
    const { clock, random } = this.link.host;
    this.close();
    // The cause may have been a large frame on a slow network.
    if (kind === 'silence') this.patienceMs = Math.min(2 * this.patienceMs, LONGEST_PATIENCE_MS);
    this.cancel = clock.after(backoffMs(REDIAL, ++this.failures, random), () => this.dial());
    for (const stream of this.streams.values()) stream.forget(this.node);
    this.events.lost(error);
  }

  private order(order: Order): void {
    if (!this.isUp || this.orders.push(order) > 1) return;
    this.link.host.clock.defer(() => {
      const { orders } = this;
      this.orders = [];
      for (let at = 0; at < orders.length; at += ORDERS_PER_FRAME) this.send(orders.slice(at, at + ORDERS_PER_FRAME));
    });
  }

  private send(orders: readonly Order[]): void {
    this.sentAt = this.link.host.clock.monotonic();
    this.socket?.send(encode([this.generation, this.wanted, orders] satisfies LiveRequest));
  }
}
