import { LIMITS } from '../base/limits.ts';
import { Queue } from '../base/queue.ts';
import { cellsBytes } from '../client/link/sizes.ts';
import type { Receipt, Verdict } from './messages.ts';

/** Well above the longest that a client keeps retrying. */
const CLIENT_MEMORY_MS = 2 * LIMITS.timeoutMs;
const KEY_MEMORY_MS = 60 * 60_000;
const FEW_RECEIPTS = 8;

// What these take on the heap, roughly.
const CLIENT_BYTES = 256;
const RECEIPT_BYTES = 128;
const KEY_BYTES = 112;
const ROW_BYTES = 160;

interface Remembered {
  /** Set by the first `expire` after its latest use, which spares each write a look at the clock. */
  idleSince: number | undefined;
}

/** Writes overtake each other, so every result above the floor is kept, not just the highest number. */
class ClientReceipts implements Remembered {
  readonly client: string;
  idleSince: number | undefined = undefined;
  floor: number = 0;
  highest: number = 0;
  bytes: number = 0;
  private latest: Receipt | undefined = undefined;
  /** In the order logged, which is near enough the order in which the floor passes them. Mostly there are none. */
  private earlier: Queue<Receipt> | undefined = undefined;
  /** The same by write number, only while there are many: a map that is always changing makes much garbage. */
  private byNumber: Map<number, Receipt> | undefined = undefined;

  constructor(client: string) {
    this.client = client;
  }

  get all(): Receipt[] {
    return [...(this.earlier ?? []), this.latest!];
  }

  find(writeNumber: number): Receipt | undefined {
    if (writeNumber > this.highest) return undefined;
    if (this.earlier === undefined || this.earlier.length <= 2 * FEW_RECEIPTS)
      return this.all.find(([, number]) => number === writeNumber);
    return (this.byNumber ??= new Map(this.all.map((receipt) => [receipt[1], receipt]))).get(writeNumber);
  }

  add(receipt: Receipt): void {
    this.idleSince = undefined;
    this.floor = Math.max(this.floor, receipt[2]);
    if (this.latest !== undefined && this.highest >= this.floor) {
      this.keepLatest();
    } else {
      this.earlier = this.byNumber = undefined;
      this.bytes = 0;
    }
    this.latest = receipt;
    this.highest = Math.max(this.highest, receipt[1]);
    this.bytes += bytesOf(receipt);
    this.byNumber?.set(receipt[1], receipt);
  }

  private keepLatest(): void {
    const earlier = (this.earlier ??= new Queue());
    earlier.push(this.latest!);
    while (earlier.length > 0 && earlier.peek()![1] < this.floor) {
      const passed = earlier.shift()!;
      this.byNumber?.delete(passed[1]);
      this.bytes -= bytesOf(passed);
    }
    if (earlier.length < FEW_RECEIPTS) this.byNumber = undefined;
  }
}

/** The results of a partition's recent writes. They travel with its log and its segments. */
export class Receipts {
  /** Of what it keeps for clients' retries, and for idempotency keys. */
  clientBytes: number = 0;
  keyedBytes: number = 0;
  private readonly clients: Map<string, ClientReceipts> = new Map();
  private readonly keyed: Map<string, Remembered & { readonly receipt: Receipt }> = new Map();
  /** Of the latest write. A partition is seldom in the processor's cache, and a search of `clients` misses it often. */
  private latest: ClientReceipts | undefined = undefined;

  /** How this write ended before, or `abandoned` if its client has stopped waiting for it. */
  lookUp(client: string, writeNumber: number, idempotencyKey: string | null): Verdict | 'abandoned' | undefined {
    const known = this.of(client);
    if (known !== undefined && writeNumber < known.floor) return 'abandoned';
    const receipt = known?.find(writeNumber);
    return (receipt ?? (idempotencyKey === null ? undefined : this.keyed.get(idempotencyKey)?.receipt))?.[3];
  }

  record(receipt: Receipt): void {
    const client = receipt[0];
    const idempotencyKey = receipt[4];
    let known = this.of(client);
    if (known === undefined) {
      this.clients.set(client, (known = new ClientReceipts(client)));
      this.clientBytes += CLIENT_BYTES;
    }
    this.latest = known;
    this.clientBytes -= known.bytes;
    known.add(receipt);
    this.clientBytes += known.bytes;

    if (idempotencyKey === null) return;
    const former = this.keyed.get(idempotencyKey);
    this.keyedBytes += keyedBytesOf(receipt) - (former === undefined ? 0 : keyedBytesOf(former.receipt));
    this.keyed.set(idempotencyKey, { receipt, idleSince: undefined });
  }

  /** Recording these in order gives an equal table. */
  all(): Receipt[] {
    const keyed = Array.from(this.keyed.values(), ({ receipt }) => receipt);
    return [...keyed, ...[...this.clients.values()].flatMap(({ all }) => all)];
  }

  expire(now: number): void {
    this.latest = undefined;
    for (const { bytes } of expireIdle(this.clients, now, CLIENT_MEMORY_MS)) this.clientBytes -= CLIENT_BYTES + bytes;
    for (const { receipt } of expireIdle(this.keyed, now, KEY_MEMORY_MS)) this.keyedBytes -= keyedBytesOf(receipt);
  }

  private of(client: string): ClientReceipts | undefined {
    return this.latest?.client === client ? this.latest : this.clients.get(client);
  }
}

function bytesOf(receipt: Receipt): number {
  const verdict = receipt[3];
  if (typeof verdict === 'number') return RECEIPT_BYTES;
  if (verdict instanceof Uint8Array) return RECEIPT_BYTES + verdict.length;
  if ('failure' in verdict) return RECEIPT_BYTES + ROW_BYTES + verdict.failure[1].length;
  if ('id' in verdict) return RECEIPT_BYTES + ROW_BYTES + (verdict.result?.length ?? 0);
  let bytes = RECEIPT_BYTES;
  for (const batch of verdict[1]) for (const row of batch[1]) bytes += ROW_BYTES + cellsBytes(row);
  return bytes;
}

function keyedBytesOf(receipt: Receipt): number {
  return KEY_BYTES + receipt[4]!.length + bytesOf(receipt);
}

/** Returns those that it has forgotten. */
function expireIdle<T extends Remembered>(remembered: Map<string, T>, now: number, lifetimeMs: number): T[] {
  const expired: T[] = [];
  for (const [name, entry] of remembered) {
    entry.idleSince ??= now;
    if (now - entry.idleSince > lifetimeMs && remembered.delete(name)) expired.push(entry);
  }
  return expired;
}
