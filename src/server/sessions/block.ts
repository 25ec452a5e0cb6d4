import type { Session } from '../../client/transactions/session.ts';
import type { Database } from '../../sql/database.ts';
import { quoted } from '../../sql/errors.ts';
import { SessionError } from './session-error.ts';
import type { Settings } from './settings.ts';

const MOST_SAVEPOINTS = 10_000;
const ROLLED_BACK = new Error('rolled back');

interface Savepoint {
  readonly name: string;
  /** Of the transaction's writes; undefined if it had run no statement. */
  readonly version: number | undefined;
  readonly settings: BlockSettings;
}

/** What is in force now, and what will be after a commit: `SET LOCAL` makes the difference. */
export interface BlockSettings {
  readonly local: Settings;
  readonly lasting: Settings;
}

/** A transaction block. Its client drives it a statement at a time, so a conflict cannot be retried here. */
export class Block {
  /** It ends with its query text or at the next Sync, unless BEGIN adopts it. */
  isImplicit: boolean;
  hasFailed: boolean = false;
  settings: BlockSettings;
  private readonly database: Database;
  private readonly savepoints: Savepoint[] = [];
  private opened: { readonly session: Session; readonly firstVersion: number } | undefined = undefined;
  private ended: Promise<void> = Promise.resolve();
  private failure: unknown = undefined;
  private conclude: ((commits: boolean) => void) | undefined = undefined;

  constructor(database: Database, settings: Settings, isImplicit: boolean) {
    this.database = database;
    this.isImplicit = isImplicit;
    const local = settings.with('transaction_read_only', settings.get('default_transaction_read_only'));
    this.settings = { local, lasting: settings };
  }

  /**
   * The grid's transaction, which begins with the first statement that needs it. If that `onlyReads`, it pins a snapshot:
   * otherwise any write to what it had read would fail its next query.
   */
  async transaction(onlyReads: boolean): Promise<Session> {
    if (this.failure !== undefined) throw this.failure;
    if (this.opened !== undefined) return this.opened.session;
    const session = await new Promise<Session>((begun, failed) => {
      const hold = (held: Session): Promise<void> =>
        new Promise((resolve, reject) => {
          this.conclude = (commits) => (commits ? resolve() : reject(ROLLED_BACK));
          begun(held);
        });
      this.ended = this.database.transaction(hold);
      this.ended.catch((error: unknown) => failed((this.failure = error)));
    });
    this.opened = { session, firstVersion: session.attempt.cache.version };
    if (onlyReads) await session.attempt.reads.confirm();
    return session;
  }

  commit(): Promise<void> {
    this.conclude?.(true);
    return this.ended;
  }

  rollBack(): void {
    this.conclude?.(false);
  }

  save(name: string): void {
    if (this.savepoints.length >= MOST_SAVEPOINTS)
      throw new SessionError('programLimitExceeded', `a transaction may have ${MOST_SAVEPOINTS} savepoints`);
    this.savepoints.push({ name, version: this.opened?.session.attempt.cache.version, settings: this.settings });
  }

  release(name: string): void {
    this.savepoints.length = this.positionOf(name);
  }

  rollBackTo(name: string): void {
    this.savepoints.length = this.positionOf(name) + 1;
    const { version, settings } = this.savepoints.at(-1)!;
    this.opened?.session.attempt.cache.rollBack(version ?? this.opened.firstVersion);
    this.settings = settings;
    this.hasFailed = false;
  }

  private positionOf(name: string): number {
    const position = this.savepoints.findLastIndex((savepoint) => savepoint.name === name);
    if (position < 0) throw new SessionError('invalidSavepoint', `savepoint ${quoted(name)} does not exist`);
    return position;
  }
}
