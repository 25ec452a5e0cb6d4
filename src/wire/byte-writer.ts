const INITIAL_BYTES = 1024;
const RETAINED_BYTES = 1024 * 1024;
const SLAB_BYTES = 128 * 1024;

// Small copies share a buffer, since making one costs as much as answering a request.
let slab = new Uint8Array(0);
let slabUsed = 0;

/** A growing buffer. Code that writes to `bytes` or `view` directly calls `reserve` first, which may replace both. */
export class ByteWriter {
  bytes: Uint8Array = new Uint8Array(INITIAL_BYTES);
  view: DataView = new DataView(this.bytes.buffer);
  length: number = 0;

  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.resize(Math.max(this.length + count, this.bytes.length * 2));
  }

  /** Leaves room to fill in later, and returns where it starts. */
  skip(count: number): number {
    this.reserve(count);
    this.length += count;
    return this.length - count;
  }

  append(bytes: Uint8Array): void {
    const start = this.skip(bytes.length);
    this.bytes.set(bytes, start);
  }

  copy(start: number): Uint8Array {
    const size = this.length - start;
    if (size > SLAB_BYTES / 4) return this.bytes.slice(start, this.length);
    if (slabUsed + size > slab.length) [slab, slabUsed] = [new Uint8Array(SLAB_BYTES), 0];
    slab.set(this.bytes.subarray(start, this.length), slabUsed);
    return slab.subarray(slabUsed, (slabUsed += size));
  }

  /** Returns all that was written and starts again. */
  take(): Uint8Array {
    const written = this.copy(0);
    this.length = 0;
    if (this.bytes.length > RETAINED_BYTES) this.resize(INITIAL_BYTES);
    return written;
  }

  private resize(capacity: number): void {
    const bytes = new Uint8Array(capacity);
    bytes.set(this.bytes.subarray(0, this.length));
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }
}
