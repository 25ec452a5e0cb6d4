import { LIMITS } from '../../base/limits.ts';
import { ASK, type Request } from '../../wire/requests.ts';
import { isTransactionStep, partOf } from '../../wire/transactions.ts';

/** A connection with fewer requests than this is served however busy the others keep the node. */
const FEW_REQUESTS = 32;
/** Smaller writes are bounded well enough by their number. */
const LARGE_WRITE_BYTES = 4096;

/** What is left past this share of a limit takes the rest of a frame. */
const NEARLY = 7 / 8;

const NO_WORK: readonly number[] = [ASK.map, ASK.status, ASK.pin, ASK.drain];

/** What all of a node's clients have in flight. */
export class Intake {
  requests: number = 0;
  bytes: number = 0;
  /** Requests that were turned away for overload, since the node joined. */
  refusals: number = 0;
  /** Hears the size of each frame before it is handled. */
  readonly took: (bytes: number) => void;

  constructor(took: (bytes: number) => void = () => {}) {
    this.took = took;
  }
}

/** The requests of one connection that have had no answer yet. */
export class OpenRequests {
  private readonly all: Intake;
  private count: number = 0;
  private bytes: number = 0;
  /** By id. */
  private readonly largeWrites: Map<number, number> = new Map();
  private readonly cancelled: Set<number> = new Set();

  constructor(all: Intake) {
    this.all = all;
  }

  get isNearlyFull(): boolean {
    return this.reaches(NEARLY);
  }

  /** Counts a request of about `bytes`. Returns false if it is to be refused. */
  admit(request: Request, bytes: number, isLate: boolean): boolean {
    if (request[0] === ASK.prepare) return true;
    const isAdmitted = !(isLate || this.reaches(1)) || !addsWork(request);
    const id = request[1];
    // A cancel can cross its request's answer, after which the id is used again.
    if (this.cancelled.size > 0) this.cancelled.delete(id);
    this.add(1, 0);
    if (!isAdmitted) this.all.refusals++;
    else if (
      bytes >= LARGE_WRITE_BYTES &&
      (request[0] === ASK.write || request[0] === ASK.call) &&
      !this.largeWrites.has(id)
    ) {
      this.largeWrites.set(id, bytes);
      this.add(0, bytes);
    }
    return isAdmitted;
  }

  answered(id: number): void {
    if (this.count === 0) return;
    this.add(-1, this.largeWrites.size === 0 ? 0 : -(this.largeWrites.get(id) ?? 0));
    if (this.largeWrites.size > 0) this.largeWrites.delete(id);
    if (this.cancelled.size === 0) return;
    if (this.count === 0) this.cancelled.clear();
    else this.cancelled.delete(id);
  }

  cancel(id: number): void {
    if (this.count > 0 && this.cancelled.size < LIMITS.openCalls) this.cancelled.add(id);
  }

  isCancelled(id: number): boolean {
    return this.cancelled.size > 0 && this.cancelled.has(id);
  }

  close(): void {
    this.add(-this.count, -this.bytes);
  }

  private reaches(share: number): boolean {
    const { count, bytes, all } = this;
    return (
      count >= share * LIMITS.requestsInFlight ||
      bytes >= share * LIMITS.bytesInFlight ||
      (count >= FEW_REQUESTS && all.requests >= share * LIMITS.nodeRequestsInFlight) ||
      (bytes > 0 && all.bytes >= share * LIMITS.nodeBytesInFlight)
    );
  }

  private add(requests: number, bytes: number): void {
    this.count += requests;
    this.bytes += bytes;
    this.all.requests += requests;
    this.all.bytes += bytes;
  }
}

/** False for what costs next to nothing, and for what ends a transaction whose locks the others may be waiting for. */
function addsWork(request: Request): boolean {
  if (request[0] === ASK.write) return !isTransactionStep(request[4]) || partOf(request[4]) !== null;
  if (request[0] === ASK.get || request[0] === ASK.read) return request[5]?.validating === undefined;
  return !NO_WORK.includes(request[0]);
}
