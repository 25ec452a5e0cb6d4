import { LIMITS } from '../base/limits.ts';
import { Queue } from '../base/queue.ts';
import { sumBy } from '../base/sum.ts';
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
interface ClientReceipts extends Remembered {
  floor: number;
  highest: number;
  /** In the order logged, which is near enough the order in which the floor passes them. */
  readonly recent: Queue<Receipt>;
  /** The same by write number, only while there are many: a map that is always changing makes much garbage. */
  byNumber: Map<number, Receipt> | undefined;
}

/** The results of a partition's recent writes. They travel with its log and its segments. */
export class Receipts {
  /** Of what it keeps for clients' retries, and for idempotency keys. */
  clientBytes: number = 0;
  keyedBytes: number = 0;
  private readonly clients: Map<string, ClientReceipts> = new Map();
  private readonly keyed: Map<string, Remembered & { readonly receipt: Receipt }> = new Map();

  /** How this write ended before, or `abandoned` if its client has stopped waiting for it. */
  lookUp(client: string, writeNumber: number, idempotencyKey: string | null): Verdict | 'abandoned' | undefined {
    const known = this.clients.get(client);
    if (known !== undefined && writeNumber < known.floor) return 'abandoned';
    const mayBeKnown = known !== undefined && writeNumber <= known.highest;
    const receipt = mayBeKnown ? findRecent(known, writeNumber) : undefined;
    return (receipt ?? (idempotencyKey === null ? undefined : this.keyed.get(idempotencyKey)?.receipt))?.[3];
  }

  record(receipt: Receipt): void {
    const [client, writeNumber, floor, , idempotencyKey] = receipt;
    let known = this.clients.get(client);
    if (known === undefined) {
      known = { floor, highest: writeNumber, recent: new Queue(), byNumber: undefined, idleSince: undefined };
      this.clients.set(client, known);
      this.clientBytes += CLIENT_BYTES;
    }
    known.idleSince = undefined;
    known.floor = Math.max(known.floor, floor);
    known.highest = Math.max(known.highest, writeNumber);
    while (known.recent.length > 0 && known.recent.peek()![1] < known.floor) {
      const passed = known.recent.shift()!;
      known.byNumber?.delete(passed[1]);
      this.clientBytes -= bytesOf(passed);
    }
    known.recent.push(receipt);
    this.clientBytes += bytesOf(receipt);
    if (known.recent.length <= FEW_RECEIPTS) known.byNumber = undefined;
    else known.byNumber?.set(writeNumber, receipt);
    if (idempotencyKey === null) return;
    const former = this.keyed.get(idempotencyKey);
    this.keyedBytes += keyedBytesOf(receipt) - (former === undefined ? 0 : keyedBytesOf(former.receipt));
    this.keyed.set(idempotencyKey, { receipt, idleSince: undefined });
  }

  /** Recording these in order gives an equal table. */
  all(): Receipt[] {
    const keyed = Array.from(this.keyed.values(), ({ receipt }) => receipt);
    return [...keyed, ...[...this.clients.values()].flatMap(({ recent }) => [...recent])];
  }

  expire(now: number): void {
    for (const { recent } of expireIdle(this.clients, now, CLIENT_MEMORY_MS))
      this.clientBytes -= CLIENT_BYTES + sumBy([...recent], bytesOf);
    for (const { receipt } of expireIdle(this.keyed, now, KEY_MEMORY_MS)) this.keyedBytes -= keyedBytesOf(receipt);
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

function findRecent(known: ClientReceipts, writeNumber: number): Receipt | undefined {
  if (known.recent.length <= 2 * FEW_RECEIPTS) return [...known.recent].find(([, number]) => number === writeNumber);
  known.byNumber ??= new Map(Array.from(known.recent, (receipt) => [receipt[1], receipt]));
  return known.byNumber.get(writeNumber);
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
