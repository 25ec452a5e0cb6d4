import { GridError } from '../base/errors.ts';
import type { Socket } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import { Queue } from '../base/queue.ts';
import { Inbox } from '../cluster/inbox.ts';
import { EpochGate } from '../cluster/map-view.ts';
import { writeInteger } from '../engine/values/pack.ts';
import { encode } from '../wire/codec.ts';
import { ReplyFrameWriter } from '../wire/reply-frame.ts';
import { ASK, OUTCOME, type Outcome, type Request } from '../wire/requests.ts';
import type { Rights } from '../wire/rights.ts';
import { Admission } from './access/admission.ts';
import { type Arrival, arrivalOf, mayHaveTakenLong } from './intake/frames.ts';
import { OpenRequests } from './intake/open-requests.ts';
import { QueryTurns } from './intake/query-turns.ts';
import { Throttle } from './intake/throttle.ts';
import { RequestTimer } from './observation/request-timer.ts';
import { RequestHandler } from './request-handler.ts';
import type { Replies, Serving } from './serving.ts';

/** Larger frames stop client and node from working at the same time. */
const FLUSH_BYTES = 128 * 1024;
/** What a frame costs beyond its bytes while it waits for a newer map. */
const PARKING_BYTES = 1024;

const OVERLOADED = 'it is overloaded, with too many requests in flight or waiting';
const NOT_READING = 'the client is not reading its replies';

/** One client's socket: its frames in, its replies out. */
export class ClientSession implements Replies {
  readonly frame: ReplyFrameWriter = new ReplyFrameWriter();
  readonly turns: QueryTurns;
  isClosed: boolean = false;
  private readonly node: Serving;
  private readonly socket: Socket;
  private readonly handler: RequestHandler;
  /** Undefined for a client that needs no token. */
  private readonly admission: Admission | undefined;
  private readonly timer: RequestTimer | undefined;
  private readonly inbox: Inbox;
  /** When each frame in the inbox came. */
  private readonly arrivalTimes: Queue<number> = new Queue();
  private readonly gate: EpochGate<Arrival>;
  /** Frames past the gate, of which the first is partly done. */
  private readonly unfinished: Queue<Arrival> = new Queue();
  private readonly open: OpenRequests;
  private readonly throttle: Throttle;
  private parkedBytes: number = 0;
  private wasBacklogged: boolean = false;
  /** A flush is already due, at the end of the present frame or event. */
  private willFlush: boolean = false;

  constructor(node: Serving, socket: Socket, client: string, rights: Rights) {
    this.node = node;
    this.socket = socket;
    this.admission = rights.holder === undefined ? undefined : new Admission(node, this, rights);
    this.turns = new QueryTurns(node.work);
    node.store.onAdopt.add(this.announce);
    this.handler = new RequestHandler(node, this, client);
    this.timer = node.activity && new RequestTimer(node.activity, this.handler);
    this.inbox = new Inbox(node.work, socket, (bytes) => this.take(bytes));
    this.gate = new EpochGate(node.view, (arrival) => this.begin(arrival));
    this.open = new OpenRequests(node.intake);
    this.throttle = new Throttle(node.work, this.inbox, this.open);
  }

  receive(bytes: Uint8Array): void {
    this.arrivalTimes.push(this.node.work.clock.monotonic());
    this.inbox.add(bytes);
  }

  close(): void {
    this.socket.close();
  }

  /** Either side has closed the socket. */
  closed(): void {
    this.isClosed = true;
    this.node.store.onAdopt.delete(this.announce);
    this.inbox.clear();
    this.gate.close();
    this.open.close();
    this.handler.reads.close();
  }

  awaits(writeNumber: number): boolean {
    return !this.isClosed && writeNumber >= this.handler.floor;
  }

  causeToStop(id: number): string | undefined {
    if (this.isClosed || this.open.isCancelled(id)) return 'its client no longer waits for it';
    if (this.turns.isLate) return OVERLOADED;
    return this.isBacklogged ? NOT_READING : undefined;
  }

  reply(id: number, outcome: Outcome, payload: unknown): void {
    if (typeof payload !== 'number')
      return this.replyEncoded(id, outcome, encode(this.admission?.shown(outcome, payload) ?? payload));
    // Most writes answer with a count, which needs no encoder.
    const mark = this.frame.begin();
    writeInteger(this.frame.out, payload);
    this.end(mark, id, outcome);
  }

  replyEncoded(id: number, outcome: Outcome, payload: Uint8Array): void {
    const mark = this.frame.begin();
    this.frame.out.append(payload);
    this.end(mark, id, outcome);
  }

  end(mark: number, id: number, outcome: Outcome): void {
    this.timer?.ended(id, outcome);
    this.frame.end(mark, id, outcome);
    this.open.answered(id);
    if (this.frame.out.length >= FLUSH_BYTES) {
      this.flush();
    } else if (!this.willFlush) {
      this.willFlush = true;
      this.node.work.addDeferred(() => this.flushIfAny());
    }
    this.throttle.afterAnswer();
  }

  /** The backlog grows only by a flush, so the socket is seldom asked. */
  private get isBacklogged(): boolean {
    return (this.wasBacklogged &&= this.socket.backlogBytes > LIMITS.unreadBytes);
  }

  /**
   * Returns true if the frame took no work: it was too late, or its queries only joined their queue. If those waited
   * in the inbox instead, they could not be ranked, and cancels would wait behind them.
   */
  private take(bytes: Uint8Array): boolean | void {
    const arrival = arrivalOf(bytes, this.arrivalTimes.shift()!);
    this.parkedBytes = this.gate.parkedCount === 0 ? 0 : this.parkedBytes + bytes.length + PARKING_BYTES;
    if (arrival === undefined || this.parkedBytes > LIMITS.frameBytes) return this.close();
    this.node.intake.took(bytes.length);
    this.gate.pass(arrival.frame[0], arrival);
    this.throttle.afterFrame();
    return this.throttle.isLate(arrival.arrivedAt) || arrival.frame[3].every(takesNoTurn);
  }

  private begin(arrival: Arrival): void {
    if (this.unfinished.length > 0) return this.unfinished.push(arrival);
    if (this.handle(arrival)) return;
    this.unfinished.push(arrival);
    this.inbox.hold();
    this.node.work.add(() => this.goOn());
  }

  private goOn(): void {
    if (this.handle(this.unfinished.peek()!)) this.unfinished.shift();
    if (this.unfinished.length === 0) this.inbox.release();
    else this.node.work.add(() => this.goOn());
  }

  /** Returns false if it has left some requests for another task, so that heartbeats and other clients get a turn. */
  private handle(arrival: Arrival): boolean {
    const [epoch, stamp, floor, requests] = arrival.frame;
    if (this.isClosed) return true;
    this.node.stamps.observeClient(stamp);
    if (requests.length === 0) {
      this.flush();
      return true;
    }
    this.willFlush = true;
    this.handler.beginFrame(epoch, floor, arrival.next === 0 ? requests : []);
    const isLate = this.throttle.isLate(arrival.arrivedAt);
    while (arrival.next < requests.length && !this.isClosed) {
      const request = requests[arrival.next++];
      this.start(request, arrival, isLate);
      if (mayHaveTakenLong(request, arrival.next) && this.node.work.isSliceOver) break;
    }
    // Ahead of the replies, which takes a socket write off a subscriber's wait.
    this.node.live.publish();
    this.flushIfAny();
    return arrival.next === requests.length;
  }

  private start(request: Request, { bytesEach, arrivedAt }: Arrival, isLate: boolean): void {
    if (request[0] === ASK.cancel) return this.open.cancel(request[1]);
    this.timer?.began(request, arrivedAt);
    if (!this.open.admit(request, bytesEach, isLate)) return this.reply(request[1], OUTCOME.refused, OVERLOADED);
    if (this.isBacklogged) this.handler.refusal = NOT_READING;
    try {
      const admitted = this.admission === undefined ? request : this.admission.admit(request);
      if (admitted !== undefined && !this.handler.handle(admitted)) this.close();
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      this.reply(request[1], OUTCOME.failed, [error.code, error.message]);
    }
  }

  /** Even an empty frame has the epoch, so an idle client learns of a new schema before its next call. */
  private readonly announce = (): void => this.node.work.addDeferred(() => this.isClosed || this.flush());

  private flushIfAny(): void {
    this.willFlush = false;
    if (this.frame.replies > 0) this.flush();
  }

  private flush(): void {
    this.socket.send(this.frame.take(this.node.view.map.epoch, this.node.stamps.latest));
    this.timer?.sent();
    const { backlogBytes } = this.socket;
    this.wasBacklogged = backlogBytes > LIMITS.unreadBytes;
    // Even refusals add up, for a client that asks for ever and never reads.
    if (backlogBytes > 2 * (LIMITS.unreadBytes + LIMITS.resultBytes)) this.close();
  }
}

function takesNoTurn(request: Request): boolean {
  return request[0] === ASK.read || request[0] === ASK.cancel;
}
