import { messageOf } from '../../base/errors.ts';
import type { Clock, CloseCause, Socket, SocketEvents } from '../../base/host.ts';
import { Queue } from '../../base/queue.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { decode, encode } from '../../wire/codec.ts';
import { readReplyFrame, type ReplyReader } from '../../wire/reply-frame.ts';
import { ASK, OUTCOME, type Outcome, type Request, type RequestFrame } from '../../wire/requests.ts';
import { isWrite, requestOf, UNSENT, type Call, type Carrier } from './call.ts';
import type { CommonBudget } from './common-budget.ts';
import { setback, type Greeted, type Setback } from './handshake.ts';
import { InFlight } from './in-flight.ts';
import { PreparedPlans } from './prepared-plans.ts';

// Frames are kept small so that the node works on one while the client builds the next.
const FRAME_REQUESTS = 32;
const FRAME_BYTES = 64 * 1024;
const BACKLOG_BYTES = 4 * 1024 * 1024;

const PING_AFTER_MS = 150;
const SUSPECT_AFTER_MS = 300;

const MAP_REQUEST_ID = 0;

/** The side of a client that its connections report to. */
export interface Session {
  readonly map: ClusterMap;
  readonly stamp: number;
  readonly floor: number;
  readonly commonBudget: CommonBudget;
  heard(connection: Connection, epoch: number, stamp: number): void;
  adopt(map: ClusterMap): void;
  replied(call: Call, node: string, outcome: Outcome, frame: Uint8Array, start: number, end: number): void;
  expired(call: Call): void;
  /** The socket has too much unsent: call `flush` again soon. */
  congested(): void;
}

/** One greeted socket: it packs calls into frames, matches replies to them, and measures the node's silence. */
export class Connection implements Carrier, SocketEvents, ReplyReader {
  readonly node: string;
  /** Some call has had its reply here. */
  answered: boolean = false;
  private readonly socket: Socket;
  private readonly clock: Clock;
  private readonly session: Session;
  private readonly lost: (cause: Setback) => void;
  private readonly plans: PreparedPlans = new PreparedPlans();
  private readonly inFlight: InFlight = new InFlight();
  /** It may still list calls that were withdrawn. */
  private readonly queue: Queue<Call> = new Queue();
  private unsent: number = 0;
  private readonly cancels: Request[] = [];
  private flushDeferred: boolean = false;
  private awaitingWord: boolean = false;
  private pinged: boolean = false;
  private silentMs: number = 0;

  constructor(greeted: Greeted, clock: Clock, session: Session, lost: (cause: Setback) => void) {
    this.node = greeted.node;
    this.socket = greeted.socket;
    this.clock = clock;
    this.session = session;
    this.lost = lost;
    greeted.attach(this);
  }

  get suspect(): boolean {
    return this.silentMs >= SUSPECT_AFTER_MS;
  }

  carry(call: Call): void {
    call.carrier = this;
    this.queue.push(call);
    if (++this.unsent === FRAME_REQUESTS || call.bytes > FRAME_BYTES / 2) this.flush();
    else this.flushSoon();
  }

  withdraw(call: Call): void {
    call.carrier = undefined;
    if (call.requestId === UNSENT) {
      this.unsent--;
      return;
    }
    this.inFlight.giveUp(call.requestId);
    if (!isWrite(call)) this.cancel(call.requestId);
    call.requestId = UNSENT;
    call.inDoubt = true;
  }

  flush(): void {
    // First, since a reply may have freed one of these ids for the next request.
    if (this.cancels.length > 0) this.socket.send(this.frameOf(this.cancels.splice(0)));
    while (this.unsent > 0 && this.socket.backlogBytes < BACKLOG_BYTES) {
      const requests = this.takeRequests();
      if (requests.length > 0) this.send(requests);
    }
    if (this.unsent > 0) {
      this.awaitingWord = true;
      this.session.congested();
    }
    if (this.queue.length > 2 * this.unsent) for (const call of this.takeWaiting()) this.queue.push(call);
  }

  /** The reply carries the node's epoch, so this is also how a newer map is looked for. */
  ping(): void {
    if (this.pinged) return;
    this.pinged = true;
    this.send([]);
  }

  askForMap(): void {
    this.send([[ASK.map, MAP_REQUEST_ID]]);
  }

  /** Counts `elapsedMs` against a node that owes a reply, and gives it up after `patienceMs`. */
  watch(elapsedMs: number, patienceMs: number): void {
    this.flush();
    if (!this.awaitingWord) return;
    this.silentMs += elapsedMs;
    if (this.silentMs >= patienceMs) this.lost(setback('silence', `node ${this.node} stopped answering`));
    else if (this.silentMs >= PING_AFTER_MS) this.ping();
  }

  /** Withdraws every call, and returns them. */
  close(): Call[] {
    this.socket.close();
    const calls = new Set([...this.inFlight.all(), ...this.takeWaiting()]);
    for (const call of calls) this.withdraw(call);
    return [...calls];
  }

  frame(frame: Uint8Array): void {
    this.silentMs = 0;
    this.pinged = false;
    try {
      readReplyFrame(frame, this);
    } catch (error) {
      return this.lost(setback('closed', `node ${this.node} sent a malformed frame (${messageOf(error)})`));
    }
    if (this.unsent >= FRAME_REQUESTS || !this.flushDeferred) this.flush();
    this.awaitingWord = this.inFlight.size > 0 || this.unsent > 0;
  }

  closed({ detail }: CloseCause): void {
    this.lost(setback('closed', `the connection to node ${this.node} closed (${detail})`));
  }

  header(epoch: number, stamp: number): void {
    this.session.heard(this, epoch, stamp);
  }

  reply(id: number, outcome: Outcome, frame: Uint8Array, start: number, end: number): void {
    const call = this.inFlight.take(id);
    if (call) {
      this.answered = true;
      call.carrier = undefined;
      call.requestId = UNSENT;
      this.session.replied(call, this.node, outcome, frame, start, end);
    } else if (id === MAP_REQUEST_ID && outcome === OUTCOME.ok) {
      this.session.adopt(decode(frame, start, end) as ClusterMap);
    }
  }

  private readonly deferredFlush = (): void => {
    this.flushDeferred = false;
    this.flush();
  };

  private flushSoon(): void {
    if (this.flushDeferred) return;
    this.flushDeferred = true;
    this.clock.defer(this.deferredFlush);
  }

  private cancel(id: number): void {
    this.cancels.push([ASK.cancel, id]);
    this.flushSoon();
  }

  private isWaiting(call: Call): boolean {
    return call.carrier === this && call.requestId === UNSENT;
  }

  private takeWaiting(): Call[] {
    const calls = Array.from({ length: this.queue.length }, () => this.queue.shift()!);
    return calls.filter((call) => this.isWaiting(call));
  }

  private takeRequests(): Request[] {
    const { queue, session } = this;
    const now = this.clock.monotonic();
    session.commonBudget.close(now);
    const requests: Request[] = [];
    let bytes = 0;
    while (this.unsent > 0 && requests.length < FRAME_REQUESTS) {
      const call = queue.peek()!;
      const waiting = this.isWaiting(call);
      if (waiting && bytes > 0 && bytes + call.bytes > FRAME_BYTES) break;
      queue.shift();
      if (!waiting) continue;
      if (call.budget.deadline <= now) {
        session.expired(call);
        continue;
      }
      this.unsent--;
      bytes += call.bytes;
      call.requestId = this.inFlight.add(call);
      const planId = call.statement ? this.plans.idOf(call.statement, requests) : 0;
      requests.push(requestOf(call, planId, session.map.epoch));
    }
    return requests;
  }

  private send(requests: readonly Request[]): void {
    this.awaitingWord = true;
    this.socket.send(this.frameOf(requests));
  }

  private frameOf(requests: readonly Request[]): Uint8Array {
    const { map, stamp, floor } = this.session;
    return encode([map.epoch, stamp, floor, requests] satisfies RequestFrame);
  }
}
