import { hasCode } from '../../client/link/call-error.ts';
import type { Database } from '../../sql/database.ts';
import { fail, quoted } from '../../sql/errors.ts';
import type { Prepared } from '../../sql/prepared.ts';
import type { Statement } from '../../sql/statement.ts';
import type { SqlType, Value } from '../../sql/values/value.ts';
import { Block } from './block.ts';
import type { Answer, Command } from './command.ts';
import { HeldRows } from './held-rows.ts';
import { logRun } from './log-run.ts';
import { type Report, SessionError } from './session-error.ts';
import { Settings } from './settings.ts';
import { utilityOf } from './utilities.ts';

/** What a read may take and still be quick, and what several that are run together may. */
const QUICK = { ms: 20, bytes: 64 * 1024 } as const;
const TOGETHER = { ms: 100, bytes: 4 * 1024 * 1024 } as const;

export interface SessionEvents {
  warn(report: Report): void;
  /** With undefined, all of them. Returns whether there was such a statement. */
  deallocate(name: string | undefined): boolean;
}

/** One user's statements, one at a time, with PostgreSQL's rules for transaction blocks. */
export class SqlSession {
  readonly database: Database;
  readonly events: SessionEvents;
  /** What RESET goes back to. */
  readonly initial: Settings;
  readonly held: HeldRows = new HeldRows();
  block: Block | undefined = undefined;
  private lasting: Settings;
  private running: AbortController = new AbortController();
  private isRunning: boolean = false;

  constructor(database: Database, events: SessionEvents, settings: Settings = new Settings()) {
    this.database = database;
    this.events = events;
    this.initial = this.lasting = settings;
  }

  /** Idle, in a transaction block, or in one that has failed. */
  get status(): 'I' | 'T' | 'E' {
    return this.block === undefined ? 'I' : this.block.hasFailed ? 'E' : 'T';
  }

  get settings(): Settings {
    return this.block?.settings.local ?? this.lasting;
  }

  get isReadOnly(): boolean {
    return this.settings.get(this.block ? 'transaction_read_only' : 'default_transaction_read_only') === 'on';
  }

  prepare(statement: Statement, declared?: readonly (SqlType | undefined)[]): Command {
    const utility = utilityOf(this, statement);
    this.admit(utility?.recovers === true);
    if (utility !== undefined) return utility;
    const prepared = this.database.prepare(statement, declared);
    const { parameters, columns } = prepared;
    const command: Command = {
      parameters,
      columns,
      writes: prepared.command !== 'SELECT' && prepared.command !== 'EXPLAIN',
      recovers: false,
      quickRead: undefined,
      run: (values) => this.query(command, prepared, values),
    };
    return command;
  }

  /**
   * Answers quick reads outside a block. They show one moment, just as if they had run in turn with no write between.
   * Undefined if that fails for any reason, or stops being quick: each must then be run in its turn.
   */
  async readTogether(reads: readonly (readonly [Command, readonly Value[]])[]): Promise<Answer[] | undefined> {
    const queries = reads.map(([command, values]) => ({ prepared: command.quickRead!, values }));
    const { signal } = this.running;
    const timeoutMs = Math.min(this.settings.timeoutMs, TOGETHER.ms);
    let room: number = TOGETHER.bytes;
    const hold = (bytes: number): void => {
      if ((room -= bytes) < 0) fail('outOfMemory', 'the reads are not small');
      this.held.add(bytes);
    };
    const began = performance.now();
    this.isRunning = true;
    try {
      const results = await this.database.readTogether(this, queries, { signal, timeoutMs, hold });
      const elapsedMs = performance.now() - began;
      return queries.map(({ prepared }, at) => {
        logRun(prepared.statement, elapsedMs);
        return { rows: results[at], tag: (sent) => prepared.tag(sent) };
      });
    } catch {
      if (signal.aborted) throw canceled();
      for (const [command] of reads) command.quickRead = undefined;
      return undefined;
    } finally {
      // Some of them may still be running.
      room = -1;
      this.isRunning = false;
    }
  }

  /** Statements that come together are atomic together, so a write that is not the `last` of them opens a block. */
  execute(command: Command, values: readonly Value[], isLast: boolean): Promise<Answer> {
    this.admit(command.recovers);
    if ((command.writes || command.isLocal) && !isLast) this.block ??= new Block(this.database, this.lasting, true);
    return command.run(values);
  }

  /** Runs every statement of a text, and returns how many there were. It leaves no implicit block open. */
  async runText(text: string, show: (command: Command, answer: Answer) => Promise<void> | void): Promise<number> {
    const { bytes } = this.held;
    try {
      const statements = this.database.split(text);
      for (const [at, statement] of statements.entries()) {
        const isLast = at === statements.length - 1;
        const command = this.prepare(statement);
        const answer = await this.execute(command, [], isLast);
        if (isLast) await this.endImplicit();
        await show(command, answer);
        this.held.keepOnly(bytes);
      }
      return statements.length;
    } catch (error) {
      this.fail();
      throw error;
    }
  }

  endImplicit(): Promise<void> | undefined {
    return this.block?.isImplicit ? this.commit() : undefined;
  }

  /** Call after any error. */
  fail(): void {
    if (this.block?.isImplicit === false) this.block.hasFailed = true;
    else this.rollBack();
  }

  begin(): void {
    if (this.block?.isImplicit === false)
      this.events.warn({ sqlState: '25001', message: 'there is already a transaction in progress' });
    this.block ??= new Block(this.database, this.lasting, false);
    this.block.isImplicit = false;
  }

  async commit(): Promise<void> {
    const { block } = this;
    this.block = undefined;
    await block?.commit();
    this.lasting = block?.settings.lasting ?? this.lasting;
  }

  rollBack(): void {
    this.block?.rollBack();
    this.block = undefined;
  }

  configure(change: (settings: Settings) => Settings, isLocal: boolean): void {
    const { block } = this;
    const local = change(this.settings);
    if (block !== undefined)
      block.settings = { local, lasting: isLocal ? block.settings.lasting : change(block.settings.lasting) };
    else if (isLocal)
      this.events.warn({ sqlState: '25P01', message: 'this SET has no effect outside a transaction block' });
    else this.lasting = local;
  }

  deallocate(name: string | undefined): void {
    if (!this.events.deallocate(name) && name !== undefined) throw noSuchStatement(name);
  }

  /** Stops the statement that is running, if there is one. */
  cancel(): void {
    if (!this.isRunning) return;
    this.running.abort();
    this.running = new AbortController();
  }

  close(): void {
    this.cancel();
    this.rollBack();
    this.held.close();
  }

  private admit(recovers: boolean): void {
    if (recovers || !this.block?.hasFailed) return;
    throw new SessionError(
      'inFailedTransaction',
      'current transaction is aborted, commands ignored until end of transaction block',
    );
  }

  private async query(command: Command, prepared: Prepared, values: readonly Value[]): Promise<Answer> {
    const { writes } = command;
    if (writes && this.isReadOnly)
      throw new SessionError('readOnlyTransaction', `cannot execute ${prepared.command} in a read-only transaction`);
    const { signal } = this.running;
    const { timeoutMs } = this.settings;
    const hold = (bytes: number): void => this.held.add(bytes);
    const began = performance.now();
    const { bytes } = this.held;
    this.isRunning = true;
    try {
      const transaction = this.block && (await this.block.transaction(!writes));
      const { rows, count } = await prepared.run(values, { signal, timeoutMs, transaction, hold });
      const isQuick = performance.now() - began < QUICK.ms && this.held.bytes - bytes < QUICK.bytes;
      if (prepared.command === 'SELECT') command.quickRead = isQuick ? prepared : undefined;
      return { rows, tag: (sent) => prepared.tag(writes ? count : sent) };
    } catch (error) {
      // A write that may have been applied keeps the code that says so.
      if (!hasCode(error, 'UNAVAILABLE')) throw error;
      if (signal.aborted) throw canceled();
      if (performance.now() - began < timeoutMs) throw error;
      throw new SessionError('queryCanceled', `canceling statement due to statement timeout (${error.message})`);
    } finally {
      this.isRunning = false;
      logRun(prepared.statement, performance.now() - began);
    }
  }
}

function canceled(): SessionError {
  return new SessionError('queryCanceled', 'canceling statement due to user request');
}

export function noSuchStatement(name: string): SessionError {
  return new SessionError('invalidStatementName', `prepared statement ${quoted(name)} does not exist`);
}
