import { GridError } from '../../../base/errors.ts';
import { LIMITS } from '../../../base/limits.ts';
import { TooLarge } from '../source.ts';
import { type Connection, formatPosition, quoteName, quoteText } from './connection.ts';
import { Decoder, type Edit, type Listener, statusUpdate } from './pgoutput.ts';

/** Transactions are taken together up to these sizes, and reading pauses at twice as much. */
const BATCH_EDITS = 10_000;
const BATCH_BYTES = 8 * 1024 * 1024;
const STATUS_MS = 250;
/** A busy source answers within half its wal_sender_timeout, which is a minute by default. */
const SILENT_STATUSES = 90_000 / STATUS_MS;

interface Transaction {
  readonly edits: Edit[];
  readonly id: number;
  readonly commitTimeMs: number;
  describes: boolean;
  bytes: number;
  position: number;
}

export interface Taken {
  /** The last has no edits, and says how far the log has been read. */
  readonly transactions: readonly Pick<Transaction, 'edits' | 'position'>[];
  /** The ids of the transactions that described a table, which they or an earlier one may have altered. */
  readonly describing: readonly number[];
}

/** Reads a slot's transactions a little ahead of their use, and keeps its connection alive meanwhile. */
export class LogReader implements Listener {
  private readonly connection: Connection;
  private readonly timer: NodeJS.Timeout;
  private readonly queue: Transaction[] = [];
  private queuedEdits: number = 0;
  private queuedBytes: number = 0;
  private open: Transaction | undefined = undefined;
  private applying: readonly Transaction[] = [];

  private stored: number;
  private taken: number;
  private received: number;
  private silentStatuses: number = 0;
  /** A position with no changes is worth storing only now and then. */
  private isIdleTurn: boolean = false;
  private failure: Error | undefined = undefined;
  private wake: (() => void) | undefined = undefined;

  constructor(connection: Connection, slot: string, position: number) {
    this.connection = connection;
    this.stored = this.taken = this.received = position;
    const decoder = new Decoder(this);
    connection.onCopyData((message) => {
      this.silentStatuses = 0;
      if (this.failure === undefined) decoder.receive(message);
    });
    const options = `proto_version '1', publication_names ${quoteText(quoteName(slot))}`;
    connection.rows(`START_REPLICATION SLOT ${quoteName(slot)} LOGICAL ${formatPosition(position)} (${options})`).then(
      () => this.fail(new GridError('UNAVAILABLE', `PostgreSQL at ${connection.name} is shutting down`)),
      (error: Error) => this.fail(error),
    );
    this.timer = setInterval(() => this.tick(), STATUS_MS);
  }

  /** When the first transaction after `stored` committed, by the source's clock, if one has arrived. */
  oldestPendingMs(stored: number): number | undefined {
    return (this.applying.find(({ position }) => position > stored) ?? this.queue.at(0) ?? this.open)?.commitTimeMs;
  }

  /** Confirms what was taken last. Undefined if nothing has come for a moment. */
  async take(): Promise<Taken | undefined> {
    this.stored = this.taken;
    this.applying = [];
    if (this.queue.length === 0 && this.failure === undefined) {
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    const batch: Transaction[] = [];
    let [edits, bytes] = [0, 0];
    for (const next of this.queue) {
      if (batch.length > 0 && (edits + next.edits.length > BATCH_EDITS || bytes + next.bytes > BATCH_BYTES)) break;
      batch.push(next);
      [edits, bytes] = [edits + next.edits.length, bytes + next.bytes];
    }
    this.queue.splice(0, batch.length);
    this.count(-edits, -bytes);
    if (batch.length === 0 && this.failure !== undefined) throw this.failure;
    if (batch.length === 0 && !(this.isIdleTurn && this.received > this.taken)) return undefined;
    const describing = batch.filter(({ describes }) => describes).map(({ id }) => id);
    this.isIdleTurn = false;
    this.applying = batch;
    this.taken = this.queue.length === 0 ? this.received : batch.at(-1)!.position;
    return { transactions: [...batch, { edits: [], position: this.taken }], describing };
  }

  begin(commitTimeMs: number, id: number): void {
    this.open = { edits: [], id, commitTimeMs, describes: false, bytes: 0, position: 0 };
  }

  described(): void {
    this.open!.describes = true;
  }

  edit(edit: Edit, bytes: number): void {
    const open = this.open!;
    open.bytes += bytes;
    if (open.edits.push(edit) <= LIMITS.transactionRows && open.bytes <= LIMITS.transactionBytes) return;
    this.fail(new TooLarge(`more than ${LIMITS.transactionRows} rows or ${LIMITS.transactionBytes} bytes`));
  }

  commit(position: number): void {
    const open = this.open!;
    this.open = undefined;
    this.received = open.position = position;
    if (open.edits.length === 0) return;
    this.queue.push(open);
    this.count(open.edits.length, open.bytes);
    this.wake?.();
  }

  keepAlive(position: number): void {
    if (this.open !== undefined || position <= this.received) return;
    this.received = position;
    if (this.isIdleTurn) this.wake?.();
  }

  private count(edits: number, bytes: number): void {
    this.queuedEdits += edits;
    this.queuedBytes += bytes;
    if (this.queuedEdits > 2 * BATCH_EDITS || this.queuedBytes > 2 * BATCH_BYTES) this.connection.socket.pause();
    else this.connection.socket.resume();
  }

  private tick(): void {
    const { connection } = this;
    if (!connection.socket.isPaused() && ++this.silentStatuses > SILENT_STATUSES) {
      return this.fail(new GridError('UNAVAILABLE', `PostgreSQL at ${connection.name} has fallen silent`));
    }
    connection.sendCopyData(statusUpdate(this.stored));
    this.isIdleTurn = true;
    this.wake?.();
  }

  /** The transactions that came whole before it are still given. */
  private fail(error: Error): void {
    this.failure ??= error;
    this.open = undefined;
    clearInterval(this.timer);
    this.wake?.();
  }
}
