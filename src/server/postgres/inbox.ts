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
  private readonly body: Buffer;
  private at: number = 0;

  constructor(kind: string, body: Buffer) {
    this.kind = kind;
    this.body = body;
  }

  get isAtEnd(): boolean {
    return this.at === this.body.length;
  }

  int16(): number {
    return this.body.readInt16BE(this.advance(2));
  }

  int32(): number {
    return this.body.readInt32BE(this.advance(4));
  }

  int64(): bigint {
    return this.body.readBigInt64BE(this.advance(8));
  }

  bytes(count: number = this.body.length - this.at): Buffer {
    return this.body.subarray(this.advance(count), this.at);
  }

  /** A length and that many bytes, or null. */
  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }

  text(): string {
    const length = this.body.indexOf(0, this.at) - this.at;
    const text = length === 0 ? '' : textOf(this.bytes(length));
    this.at++;
    return text;
  }

  list<T>(item: () => T): T[] {
    const items: T[] = [];
    for (let left = this.int16() & 0xffff; left > 0; left--) items.push(item());
    return items;
  }

  private advance(count: number): number {
    if (count < 0 || this.at + count > this.body.length) throw violation('insufficient data left in message');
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
  private arrived: Buffer[] = [];
  private arrivedBytes: number = 0;
  private isInterrupted: boolean = false;
  private peeked: Fields | undefined = undefined;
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
    return this.unread.length + this.arrivedBytes > 0;
  }

  /** The next message, if all of it is here. */
  take(): Fields | undefined {
    const message = this.peeked ?? this.cut();
    this.peeked = undefined;
    return message;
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
    return (this.peeked = await this.next());
  }

  private cut(): Fields | undefined {
    const start = Number(this.areKindsSent);
    if (!this.gather(start + 4)) return undefined;
    const length = this.unread.readInt32BE(start);
    if (length < 4) throw violation('invalid message length');
    if (length > this.mostBytes)
      throw new SessionError('programLimitExceeded', `a message may have ${this.mostBytes} bytes`);
    if (!this.gather(start + length)) return undefined;
    const { unread } = this;
    this.unread = unread.subarray(start + length);
    return new Fields(start === 0 ? '' : String.fromCharCode(unread[0]), unread.subarray(start + 4, start + length));
  }

  /** Joins chunks only once there are enough, so a long message is copied once. */
  private gather(count: number): boolean {
    if (this.unread.length >= count) return true;
    if (this.unread.length + this.arrivedBytes < count) return false;
    this.unread = Buffer.concat([this.unread, ...this.arrived]);
    this.arrived = [];
    this.arrivedBytes = 0;
    return true;
  }
}
