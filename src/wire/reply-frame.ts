import { ByteWriter } from './byte-writer.ts';
import type { Outcome } from './requests.ts';

// A frame is the node's epoch and stamp, then replies. A reply is its request's id, an outcome, and the length of
// the one msgpack value that follows. The lengths let the client decode each value with its own plan's records.
const FRAME_HEADER = 16;
const REPLY_HEADER = 9;
/** The one tag that msgpack never uses. A position in the frame's `enclosed` follows. */
const ENCLOSED = 0xc1;

/** Within one process, a reply's value may travel beside the bytes. */
interface Frame extends Uint8Array {
  enclosed?: readonly object[];
}

export class ReplyFrameWriter {
  /** Payloads are written here, between `begin` and `end`. */
  readonly out: ByteWriter = new ByteWriter();
  replies: number = 0;
  private enclosed: object[] = [];

  constructor() {
    this.out.skip(FRAME_HEADER);
  }

  /** Returns the mark to give to `end` or `abandon`. */
  begin(): number {
    return this.out.skip(REPLY_HEADER);
  }

  end(mark: number, id: number, outcome: Outcome): void {
    const { view, length } = this.out;
    view.setUint32(mark, id);
    view.setUint8(mark + 4, outcome);
    view.setUint32(mark + 5, length - mark - REPLY_HEADER);
    this.replies++;
  }

  /** Makes `value` the payload. The reply must end next, and be for a client in this process. */
  enclose(value: object): void {
    const at = this.out.skip(3);
    this.out.bytes[at] = ENCLOSED;
    // A frame is sent long before it has this many replies.
    this.out.view.setUint16(at + 1, this.enclosed.push(value) - 1);
  }

  abandon(mark: number): void {
    this.out.length = mark;
  }

  /** Takes back the payload written since `begin`, to send it later. */
  withdraw(mark: number): Uint8Array {
    const payload = this.out.copy(mark + REPLY_HEADER);
    this.abandon(mark);
    return payload;
  }

  take(epoch: number, stamp: number): Uint8Array {
    this.out.view.setFloat64(0, epoch);
    this.out.view.setFloat64(8, stamp);
    const frame: Frame = this.out.take();
    if (this.enclosed.length > 0) [frame.enclosed, this.enclosed] = [this.enclosed, []];
    this.out.skip(FRAME_HEADER);
    this.replies = 0;
    return frame;
  }
}

/** Undefined for a payload that is encoded. */
export function enclosedAt(frame: Frame, start: number): object | undefined {
  return frame[start] === ENCLOSED ? frame.enclosed?.[(frame[start + 1] << 8) | frame[start + 2]] : undefined;
}

export interface ReplyReader {
  header(epoch: number, stamp: number): void;
  reply(id: number, outcome: Outcome, frame: Uint8Array, start: number, end: number): void;
}

export function readReplyFrame(frame: Uint8Array, reader: ReplyReader): void {
  const view = new DataView(frame.buffer, frame.byteOffset, frame.byteLength);
  reader.header(view.getFloat64(0), view.getFloat64(8));
  for (let at = FRAME_HEADER; at < frame.length;) {
    const start = at + REPLY_HEADER;
    const end = start + view.getUint32(at + 5);
    reader.reply(view.getUint32(at), frame[at + 4] as Outcome, frame, start, end);
    at = end;
  }
}
