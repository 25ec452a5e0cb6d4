import { GridError } from '../base/errors.ts';
import type { Socket } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import { EpochGate } from '../cluster/map-view.ts';
import { writeInteger } from '../engine/values/pack.ts';
import { decode, encode } from '../wire/codec.ts';
import { ReplyFrameWriter } from '../wire/reply-frame.ts';
import { OUTCOME, type Outcome, type RequestFrame } from '../wire/requests.ts';
import { RequestHandler } from './request-handler.ts';
import type { Replies, Serving } from './serving.ts';

/** Larger frames stop client and node from working at the same time. */
const FLUSH_BYTES = 128 * 1024;
/** What a frame costs beyond its bytes while it waits for a newer map. */
const PARKING_BYTES = 1024;

/** One client's socket: its frames in, its replies out. */
export class ClientSession implements Replies {
  readonly frame: ReplyFrameWriter = new ReplyFrameWriter();
  isClosed: boolean = false;
  private readonly node: Serving;
  private readonly socket: Socket;
  private readonly handler: RequestHandler;
  private readonly gate: EpochGate<RequestFrame>;
  private parkedBytes: number = 0;
  /** A flush is already due, at the end of the present frame or event. */
  private willFlush: boolean = false;

  constructor(node: Serving, socket: Socket, client: string) {
    this.node = node;
    this.socket = socket;
    this.handler = new RequestHandler(node, this, client);
    this.gate = new EpochGate(node.view, (frame) => this.handle(frame));
  }

  receive(bytes: Uint8Array): void {
    this.node.work.add(() => {
      if (this.isClosed) return;
      const frame = decodeFrame(bytes);
      this.parkedBytes = this.gate.parkedCount === 0 ? 0 : this.parkedBytes + bytes.length + PARKING_BYTES;
      if (frame === undefined || this.parkedBytes > LIMITS.frameBytes) this.close();
      else this.gate.pass(frame[0], frame);
    });
  }

  close(): void {
    this.socket.close();
  }

  /** Either side has closed the socket. */
  closed(): void {
    this.isClosed = true;
    this.gate.close();
    this.handler.reads.close();
  }

  awaits(writeNumber: number): boolean {
    return !this.isClosed && writeNumber >= this.handler.floor;
  }

  reply(id: number, outcome: Outcome, payload: unknown): void {
    if (typeof payload !== 'number') return this.replyEncoded(id, outcome, encode(payload));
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
    this.frame.end(mark, id, outcome);
    if (this.frame.out.length >= FLUSH_BYTES) return this.flush();
    if (this.willFlush) return;
    this.willFlush = true;
    this.node.work.addDeferred(() => this.flushIfAny());
  }

  private handle([epoch, stamp, floor, requests]: RequestFrame): void {
    if (this.isClosed) return;
    this.node.stamps.observeClient(stamp);
    if (requests.length === 0) return this.flush();
    this.willFlush = true;
    this.handler.beginFrame(epoch, floor, requests);
    for (const request of requests) {
      if (this.socket.backlogBytes > LIMITS.frameBytes) this.handler.refusal = 'the client is not reading its replies';
      try {
        if (!this.handler.handle(request)) return this.close();
      } catch (error) {
        if (!(error instanceof GridError)) throw error;
        this.reply(request[1], OUTCOME.failed, [error.code, error.message]);
      }
    }
    // Ahead of the replies, which takes a socket write off a subscriber's wait.
    this.node.live.publish();
    this.flushIfAny();
  }

  private flushIfAny(): void {
    this.willFlush = false;
    if (this.frame.replies > 0) this.flush();
  }

  private flush(): void {
    this.socket.send(this.frame.take(this.node.view.map.epoch, this.node.stamps.latest));
  }
}

function decodeFrame(bytes: Uint8Array): RequestFrame | undefined {
  try {
    const frame = decode(bytes) as RequestFrame;
    const [epoch, stamp, floor, requests] = frame;
    const isWhole = Number.isSafeInteger(epoch) && Number.isSafeInteger(stamp) && Number.isSafeInteger(floor);
    return isWhole &&
      requests.every(
        (request) => Array.isArray(request) && Number.isInteger(request[0]) && Number.isInteger(request[1]),
      )
      ? frame
      : undefined;
  } catch {
    return undefined;
  }
}
