import { crc32 } from 'node:zlib';
import type { ByteWriter } from '../../wire/byte-writer.ts';

// docs/durability.md has the layout.
const MAGIC = 0x46474c;
export const LOG_VERSION = 1;
const AT = { salt: 4, checksum: 8, length: 12, serial: 16, run: 24, stamp: 32, firstFile: 40 } as const;
export const BATCH_HEADER = 44;
const RECORD_AT = { kind: 4, partition: 5, term: 7, index: 11 } as const;
const RECORD_HEADER = 19;

export interface BatchHeader {
  /** Counts a folder's batches from 1, so that none can go missing unnoticed. */
  readonly serial: number;
  /** Names the process that wrote it. */
  readonly run: number;
  /** The node's clock, which is above every stamp in the log. */
  readonly stamp: number;
  /** Once this batch is synced, files with lower numbers are not needed. */
  readonly firstFile: number;
}

/** What one sync made durable: all of it or none. */
export interface Batch extends BatchHeader {
  readonly offset: number;
  /** With the header. */
  readonly bytes: Uint8Array;
}

/** Fills in the room that was left at the start of `bytes`. */
export function sealBatch(bytes: Uint8Array, salt: number, { serial, run, stamp, firstFile }: BatchHeader): void {
  const view = viewOf(bytes);
  view.setUint32(0, MAGIC * 256 + LOG_VERSION);
  view.setUint32(AT.salt, salt);
  view.setUint32(AT.length, bytes.length);
  view.setFloat64(AT.serial, serial);
  view.setFloat64(AT.run, run);
  view.setFloat64(AT.stamp, stamp);
  view.setUint32(AT.firstFile, firstFile);
  view.setUint32(AT.checksum, crc32(bytes.subarray(AT.length)));
}

/** Every whole batch in a file, those after a damaged one too. No row can pass for one, since the salt is secret. */
export function batchesIn(file: Uint8Array, salt: number): Batch[] {
  const buffer = Buffer.from(file.buffer, file.byteOffset, file.length);
  const opening = Buffer.alloc(AT.checksum);
  opening.writeUInt32BE(MAGIC * 256 + LOG_VERSION);
  opening.writeUInt32BE(salt, AT.salt);
  const batches: Batch[] = [];
  for (let offset = buffer.indexOf(opening); offset >= 0;) {
    const batch = batchAt(buffer, offset);
    if (batch !== undefined) batches.push(batch);
    offset = buffer.indexOf(opening, offset + (batch?.bytes.length ?? 1));
  }
  return batches;
}

function batchAt(file: Buffer, offset: number): Batch | undefined {
  if (offset + BATCH_HEADER > file.length) return undefined;
  const length = file.readUInt32BE(offset + AT.length);
  if (length < BATCH_HEADER || offset + length > file.length) return undefined;
  const bytes = file.subarray(offset, offset + length);
  if (crc32(bytes.subarray(AT.length)) !== bytes.readUInt32BE(AT.checksum)) return undefined;
  return {
    offset,
    bytes,
    serial: bytes.readDoubleBE(AT.serial),
    run: bytes.readDoubleBE(AT.run),
    stamp: bytes.readDoubleBE(AT.stamp),
    firstFile: bytes.readUInt32BE(AT.firstFile),
  };
}

/** `term` and `index` are the position of the partition's log before the record. */
export function writeRecord(
  out: ByteWriter,
  kind: number,
  partition: number,
  term: number,
  index: number,
  body: Uint8Array,
): void {
  const at = out.skip(RECORD_HEADER + body.length);
  const { view } = out;
  view.setUint32(at, body.length);
  view.setUint8(at + RECORD_AT.kind, kind);
  view.setUint16(at + RECORD_AT.partition, partition);
  view.setUint32(at + RECORD_AT.term, term);
  view.setFloat64(at + RECORD_AT.index, index);
  out.bytes.set(body, at + RECORD_HEADER);
}

/** Walks the records of a batch, and makes no object for those that are passed over. */
export class Records {
  private readonly batch: Uint8Array;
  private readonly view: DataView;
  private at: number = 0;
  private end: number = BATCH_HEADER;

  constructor(batch: Uint8Array) {
    this.batch = batch;
    this.view = viewOf(batch);
  }

  next(): boolean {
    if (this.end >= this.batch.length) return false;
    this.at = this.end;
    this.end += RECORD_HEADER + this.view.getUint32(this.at);
    return true;
  }

  get kind(): number {
    return this.view.getUint8(this.at + RECORD_AT.kind);
  }

  get partition(): number {
    return this.view.getUint16(this.at + RECORD_AT.partition);
  }

  get term(): number {
    return this.view.getUint32(this.at + RECORD_AT.term);
  }

  get index(): number {
    return this.view.getFloat64(this.at + RECORD_AT.index);
  }

  get body(): Uint8Array {
    return this.batch.subarray(this.at + RECORD_HEADER, this.end);
  }
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
