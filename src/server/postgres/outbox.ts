import type { Socket } from 'node:net';
import type { Column } from '../../sql/expression.ts';
import type { Row } from '../../sql/values/value.ts';
import type { Report } from '../sessions/session-error.ts';
import { binaryOf } from './binary.ts';

const FULL_BYTES = 64 * 1024;
const MOST_BYTES_PER_UNIT = 3;
const LONGEST_KEPT_MS = 10;

/** Whether the value at a position is in binary format. No format means text, and one stands for all. */
export function isBinaryAt(formats: readonly number[], at: number): boolean {
  return formats[formats.length === 1 ? 0 : at] === 1;
}

/** Builds messages for one socket, and sends them together. */
export class Outbox {
  private readonly socket: Socket;
  private buffer: Buffer = Buffer.alloc(0);
  /** Of `buffer`, whose own methods for numbers are slower. */
  private view: DataView = new DataView(this.buffer.buffer);
  /** What has been sent stays where it is, since the socket may still be reading it. */
  private start: number = 0;
  private end: number = 0;
  private timer: NodeJS.Timeout | undefined = undefined;

  constructor(socket: Socket) {
    this.socket = socket;
  }

  get isFull(): boolean {
    return this.end - this.start >= FULL_BYTES;
  }

  /** A message whose `fields` throws is left out whole. */
  message(kind: string, fields?: () => void): void {
    const offset = this.end - this.start;
    this.byte(kind.charCodeAt(0));
    this.int32(0);
    try {
      fields?.();
    } catch (error) {
      this.end = this.start + offset;
      throw error;
    }
    this.view.setInt32(this.start + offset + 1, this.end - this.start - offset - 1);
  }

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.end++] = value;
  }

  int16(value: number): void {
    this.reserve(2);
    this.view.setInt16(this.end, value);
    this.end += 2;
  }

  int32(value: number): void {
    this.reserve(4);
    this.view.setInt32(this.end, value);
    this.end += 4;
  }

  bytes(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.buffer.set(bytes, this.end);
    this.end += bytes.length;
  }

  /** A NUL would end it early, and let the rest pass for other fields. */
  text(text: string): void {
    this.reserve(MOST_BYTES_PER_UNIT * text.length);
    this.end += this.buffer.write(text.replaceAll('\0', ' '), this.end);
    this.byte(0);
  }

  report(severity: 'ERROR' | 'FATAL' | 'WARNING', { sqlState, message, position }: Report): void {
    this.message(severity === 'WARNING' ? 'N' : 'E', () => {
      for (const field of [`S${severity}`, `V${severity}`, `C${sqlState}`, `M${message}`]) this.text(field);
      if (position !== undefined) this.text(`P${position}`);
      this.byte(0);
    });
  }

  describe(columns: readonly Column[] | undefined, formats: readonly number[]): void {
    if (columns === undefined) return this.message('n');
    this.message('T', () => {
      this.int16(columns.length);
      columns.forEach(({ name, type, modifier }, at) => {
        this.text(name);
        this.int32(0);
        this.int16(0);
        this.int32(type.oid);
        this.int16(type.length);
        this.int32(modifier);
        this.int16(Number(isBinaryAt(formats, at)));
      });
    });
  }

  row(row: Row, columns: readonly Column[], formats: readonly number[]): void {
    this.message('D', () => {
      this.int16(columns.length);
      for (let at = 0; at < columns.length; at++) {
        const { type } = columns[at];
        if (row[at] === null) this.int32(-1);
        else if (isBinaryAt(formats, at)) this.binaryValue(binaryOf(type, row[at]));
        else this.textValue(type.format(row[at]));
      }
    });
  }

  /** Resolves once the socket has taken it all, and other work has had a turn. */
  async drain(): Promise<void> {
    await new Promise((resolve) => this.socket.write(this.takeAll(), resolve));
    await new Promise(setImmediate);
  }

  /** There is a promise only if the client is behind. */
  flush(): Promise<void> | undefined {
    if (this.socket.writableNeedDrain) return this.drain();
    if (this.end > this.start) this.socket.write(this.takeAll());
    return undefined;
  }

  /** Replies wait for the rest of their pipeline, but not for a slow statement in it. */
  flushIfKept(): void {
    if (this.end > this.start) this.timer ??= setTimeout(() => void this.flush(), LONGEST_KEPT_MS);
  }

  private takeAll(): Buffer {
    clearTimeout(this.timer);
    this.timer = undefined;
    const bytes = this.buffer.subarray(this.start, this.end);
    this.start = this.end;
    if (this.buffer.length > 4 * FULL_BYTES) this.moveTo(Buffer.alloc(0));
    return bytes;
  }

  private binaryValue(bytes: Uint8Array): void {
    this.int32(bytes.length);
    this.bytes(bytes);
  }

  private textValue(text: string): void {
    this.reserve(4 + MOST_BYTES_PER_UNIT * text.length);
    const length = this.buffer.write(text, this.end + 4);
    this.view.setInt32(this.end, length);
    this.end += 4 + length;
  }

  private reserve(count: number): void {
    if (this.end + count <= this.buffer.length) return;
    this.moveTo(Buffer.allocUnsafe(Math.max(FULL_BYTES / 4, 2 * (this.end - this.start) + count)));
  }

  private moveTo(buffer: Buffer): void {
    this.end = this.buffer.copy(buffer, 0, this.start, this.end);
    this.start = 0;
    this.buffer = buffer;
    this.view = new DataView(buffer.buffer, buffer.byteOffset, buffer.length);
  }
}
