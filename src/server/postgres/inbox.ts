import type { Socket } from 'node:net';
import { SessionError } from '../sessions/session-error.ts';
import { POSTGRES_LIMITS } from './limits.ts';

const READ_AHEAD_BYTES = 1024 * 1024;

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function textOf(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new SessionError('characterNotInRepertoire', 'invalid byte sequence for encoding "UTF8"');
  }
}

export function violation(cause: string): SessionError {
  return new SessionError('protocolViolation', cause);
}

/** Reads the fields of a message, or of a value in binary format, in turn. */
export class Fields {
  /** Empty for a message that opens a connection. */
  readonly kind: string;
  private readonly buffer: Buffer;
  private readonly start: number;
  private readonly end: number;
  private at: number;

  constructor(kind: string, buffer: Buffer, start: number = 0, end: number = buffer.length) {
    this.kind = kind;
    this.buffer = buffer;
    this.at = this.start = start;
    this.end = end;
  }

  get isAtEnd(): boolean {
    return this.at === this.end;
  }

  /** A second reader, from the first field. */
  copy(): Fields {
    return new Fields(this.kind, this.buffer, this.start, this.end);
  }

  int16(): number {
    return this.buffer.readInt16BE(this.advance(2));
  }

  int32(): number {
    return this.buffer.readInt32BE(this.advance(4));
  }

  int64(): bigint {
    return this.buffer.readBigInt64BE(this.advance(8));
  }

  bytes(count: number = this.end - this.at): Buffer {
    return this.buffer.subarray(this.advance(count), this.at);
  }

  /** A length and that many bytes, or null. */
  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }

  text(): string {
    const length = this.buffer[this.at] === 0 ? 0 : this.buffer.indexOf(0, this.at) - this.at;
    const text = length === 0 ? '' : textOf(this.bytes(length));
    this.advance(1);
    return text;
  }

  list<T>(item: () => T): T[] {
    const items: T[] = [];
    for (let left = this.int16() & 0xffff; left > 0; left--) items.push(item());
    return items;
  }

  private advance(count: number): number {
    if (count < 0 || this.at + count > this.end) throw violation('insufficient data left in message');
    return (this.at += count) - count;
  }
}

/** Cuts a socket's bytes into messages, and reads only a little further than is wanted. */
export class Inbox {
  /** Until the startup message, messages have no byte for their kind. */
  areKindsSent: boolean = false;
  mostBytes: number = POSTGRES_LIMITS.startupBytes;
  private readonly socket: Socket;
  private unread: Buffer = Buffer.alloc(0);
  /** Where the next message to be cut starts in `unread`. */
  private at: number = 0;
  private arrived: Buffer[] = [];
  private arrivedBytes: number = 0;
  private isInterrupted: boolean = false;
  /** Messages that have been looked at, and not taken. */
  private readonly seen: Fields[] = [];
  private wake: (() => void) | undefined = undefined;

  constructor(socket: Socket) {
    this.socket = socket;
    socket.on('close', () => this.wake?.());
    socket.on('data', (chunk: Buffer) => {
      this.arrived.push(chunk);
      this.arrivedBytes += chunk.length;
      if (this.wake !== undefined) this.wake();
      else if (this.arrivedBytes > Math.min(READ_AHEAD_BYTES, this.mostBytes)) socket.pause();
    });
  }

  get hasUnread(): boolean {
    return this.unread.length - this.at + this.arrivedBytes > 0;
  }

  /** The next message, if all of it is here. */
  take(): Fields | undefined {
    return this.seen.shift() ?? this.cut();
  }

  /** The message that `take` will give after this many others, if all of it is here. Ask for them in order. */
  ahead(others: number): Fields | undefined {
    const message = others < this.seen.length ? undefined : this.cut();
    if (message !== undefined) this.seen.push(message);
    return this.seen.at(others);
  }

  /** From now on `next` does not wait. */
  interrupt(): void {
    this.isInterrupted = true;
    this.wake?.();
  }

  /** Undefined once the socket has closed. */
  async next(): Promise<Fields | undefined> {
    for (;;) {
      const message = this.take();
      if (message !== undefined || this.socket.destroyed || this.isInterrupted) return message;
      this.socket.resume();
      await new Promise<void>((resolve) => (this.wake = resolve));
      this.wake = undefined;
    }
  }

  async peek(): Promise<Fields | undefined> {
    const message = await this.next();
    if (message !== undefined) this.seen.unshift(message);
    return message;
  }

  private cut(): Fields | undefined {
    const start = Number(this.areKindsSent);
    if (!this.gather(start + 4)) return undefined;
    const length = this.unread.readInt32BE(this.at + start);
    if (length < 4) throw violation('invalid message length');
    if (length > this.mostBytes)
      throw new SessionError('programLimitExceeded', `a message may have ${this.mostBytes} bytes`);
    if (!this.gather(start + length)) return undefined;
    const { unread, at } = this;
    this.at += start + length;
    return new Fields(start === 0 ? '' : String.fromCharCode(unread[at]), unread, at + start + 4, this.at);
  }

  /** Joins chunks only once there are enough, so a long message is copied once. */
  private gather(count: number): boolean {
    const left = this.unread.length - this.at;
    if (left >= count) return true;
    if (left + this.arrivedBytes < count) return false;
    const isWhole = left === 0 && this.arrived.length === 1;
    this.unread = isWhole ? this.arrived[0] : Buffer.concat([this.unread.subarray(this.at), ...this.arrived]);
    this.at = 0;
    this.arrived = [];
    this.arrivedBytes = 0;
    return true;
  }
}
