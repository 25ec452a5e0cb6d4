import { LIMITS } from '../base/limits.ts';
import { Queue } from '../base/queue.ts';
import type { Receipt, Verdict } from './messages.ts';

/** Well above the longest that a client keeps retrying. */
const CLIENT_MEMORY_MS = 2 * LIMITS.timeoutMs;
const KEY_MEMORY_MS = 60 * 60_000;
const FEW_RECEIPTS = 8;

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
    }
    known.idleSince = undefined;
    known.floor = Math.max(known.floor, floor);
    known.highest = Math.max(known.highest, writeNumber);
    while (known.recent.length > 0 && known.recent.peek()![1] < known.floor) {
      const [, passed] = known.recent.shift()!;
      known.byNumber?.delete(passed);
    }
    known.recent.push(receipt);
    if (known.recent.length <= FEW_RECEIPTS) known.byNumber = undefined;
    else known.byNumber?.set(writeNumber, receipt);
    if (idempotencyKey !== null) this.keyed.set(idempotencyKey, { receipt, idleSince: undefined });
  }

  /** Recording these in order gives an equal table. */
  all(): Receipt[] {
    const keyed = Array.from(this.keyed.values(), ({ receipt }) => receipt);
    return [...keyed, ...[...this.clients.values()].flatMap(({ recent }) => [...recent])];
  }

  expire(now: number): void {
    expireIdle(this.clients, now, CLIENT_MEMORY_MS);
    expireIdle(this.keyed, now, KEY_MEMORY_MS);
  }
}

function findRecent(known: ClientReceipts, writeNumber: number): Receipt | undefined {
  if (known.recent.length <= 2 * FEW_RECEIPTS) return [...known.recent].find(([, number]) => number === writeNumber);
  known.byNumber ??= new Map(Array.from(known.recent, (receipt) => [receipt[1], receipt]));
  return known.byNumber.get(writeNumber);
}

function expireIdle(remembered: Map<string, Remembered>, now: number, lifetimeMs: number): void {
  for (const [name, entry] of remembered) {
    entry.idleSince ??= now;
    if (now - entry.idleSince > lifetimeMs) remembered.delete(name);
  }
}
