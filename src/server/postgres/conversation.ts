import type { Socket } from 'node:net';
import type { Database } from '../../sql/database.ts';
import { quoted } from '../../sql/errors.ts';
import type { Pass } from '../../wire/rights.ts';
import type { Command } from '../sessions/command.ts';
import { reportOf, SessionError } from '../sessions/session-error.ts';
import type { Settings } from '../sessions/settings.ts';
import { SqlSession } from '../sessions/sql-session.ts';
import { type Fields, type Inbox, violation } from './inbox.ts';
import type { Line } from './line.ts';
import type { Outbox } from './outbox.ts';
import { type Portal, Statements } from './statements.ts';

const EXTENDED_QUERY = 'PBDECH';
/** What a client that began a COPY may still send, and a server that is not copying ignores. */
const COPY_LEFTOVERS = 'dcf';

/**
 * An authenticated connection's simple and extended queries, one message after another. Only the quick reads of a
 * pipeline are run before their turn, and they are answered in it.
 */
export class Conversation {
  readonly session: SqlSession;
  private readonly socket: Socket;
  private readonly inbox: Inbox;
  private readonly outbox: Outbox;
  private readonly statements: Statements = new Statements();
  private readonly told: Map<string, string> = new Map();
  private toldOf: Settings | undefined = undefined;
  private skipsUntilSync: boolean = false;

  constructor({ socket, inbox, outbox }: Line, database: Database, settings: Settings) {
    this.socket = socket;
    this.inbox = inbox;
    this.outbox = outbox;
    this.session = new SqlSession(
      database,
      { warn: (report) => outbox.report('WARNING', report), deallocate: (name) => this.statements.close(name) },
      settings,
    );
  }

  /** Resolves when the client leaves, and rejects at an error after which the two would be out of step. */
  async run(pass: Pass | undefined): Promise<void> {
    const { inbox, outbox } = this;
    this.ready();
    while (!this.socket.destroyed) {
      let message = inbox.take();
      if (message === undefined) {
        await outbox.flush();
        message = await inbox.next();
      } else if (outbox.isFull) await outbox.drain();
      const lapse = pass?.lapse();
      if (lapse !== undefined) throw new SessionError('invalidAuthorization', lapse);
      if (message === undefined || message.kind === 'X') return;
      const { kind } = message;
      const endsQuery = kind === 'S' || kind === 'Q';
      if (!endsQuery && !EXTENDED_QUERY.includes(kind) && !COPY_LEFTOVERS.includes(kind))
        throw violation(`invalid frontend message type ${kind.charCodeAt(0)}`);
      if (this.skipsUntilSync && kind !== 'S') continue;
      try {
        const handling = this.handle(message);
        if (handling !== undefined) {
          outbox.flushIfKept();
          await handling;
        }
      } catch (error) {
        this.session.fail();
        this.statements.forgetAhead();
        this.skipsUntilSync = true;
        outbox.report('ERROR', reportOf(error));
      }
      if (endsQuery) this.ready();
      this.session.held.keepOnly(this.statements.heldBytes);
    }
  }

  /** Has `run` end, though the client says nothing. */
  interruptIfLapsed(pass: Pass): void {
    if (pass.lapse() === undefined) return;
    this.session.cancel();
    this.inbox.interrupt();
  }

  private handle(message: Fields): Promise<void> | void {
    const { statements, outbox, session } = this;
    switch (message.kind) {
      case 'Q':
        return this.query(message.text());
      case 'P':
        statements.parse(session, message);
        return outbox.message('1');
      case 'B':
        statements.bind(message);
        return outbox.message('2');
      case 'D':
        return this.describe(isStatement(message), message.text());
      case 'E':
        return this.execute(message.text(), message.int32());
      case 'C':
        if (isStatement(message)) statements.close(message.text());
        else statements.portals.delete(message.text());
        return outbox.message('3');
      case 'H':
        return outbox.flush();
      case 'S':
        return session.endImplicit();
      default:
    }
  }

  private async query(text: string): Promise<void> {
    const count = await this.session.runText(text, (command, answer) => {
      if (command.columns !== undefined) this.outbox.describe(command.columns, []);
      return this.send({ command, values: [], formats: [], answer, sent: 0, bytes: 0 }, 0);
    });
    if (count === 0) this.outbox.message('I');
  }

  private describe(ofStatement: boolean, name: string): void {
    const { outbox, statements } = this;
    if (!ofStatement) {
      const { command, formats } = statements.portal(name);
      return outbox.describe(command?.columns, formats);
    }
    const { command, oids } = statements.statement(name);
    outbox.message('t', () => {
      outbox.int16(oids.length);
      for (const oid of oids) outbox.int32(oid);
    });
    outbox.describe(command?.columns, []);
  }

  private execute(name: string, mostRows: number): Promise<void> | void {
    const portal = this.statements.portal(name);
    const { command } = portal;
    if (command === undefined) return this.outbox.message('I');
    if (portal.answer === undefined)
      return this.answer(portal, command, name === '').then(() => this.send(portal, mostRows));
    if (command.columns !== undefined) return this.send(portal, mostRows);
    throw new SessionError('notInPrerequisiteState', `portal ${quoted(name)} cannot be run`);
  }

  private async answer(portal: Portal, command: Command, isUnnamed: boolean): Promise<void> {
    const { session, inbox } = this;
    const isIdle = session.status === 'I';
    const later = isIdle && isUnnamed && command.quickRead !== undefined ? this.statements.bindAhead(inbox) : [];
    if (later.length > 0 && (await this.answerTogether([portal, ...later]))) return;
    // A write that stands alone needs no block, and is tried again after a conflict.
    const isLast = command.writes && isIdle && (inbox.ahead(0) ?? (await inbox.peek()))?.kind === 'S';
    const { bytes } = session.held;
    portal.answer = await session.execute(command, portal.values, isLast);
    portal.bytes = session.held.bytes - bytes;
  }

  private async answerTogether(portals: readonly Portal[]): Promise<boolean> {
    const { held } = this.session;
    const { bytes } = held;
    const answers = await this.session.readTogether(portals.map(({ command, values }) => [command!, values]));
    if (answers === undefined) held.keepOnly(bytes);
    else portals.forEach((portal, at) => (portal.answer = answers[at]));
    // The last to be sent accounts for the rows of all.
    portals.at(-1)!.bytes = held.bytes - bytes;
    return answers !== undefined;
  }

  /** All the rows that are left, if `mostRows` is not positive. There is a promise only if they fill the outbox. */
  private send(portal: Portal, mostRows: number, first: number = portal.sent): Promise<void> | void {
    const { outbox } = this;
    const { command, answer, formats } = portal;
    // The statements that came with this one must not run on, or commit, for a client that has gone.
    if (this.socket.destroyed) throw new SessionError('queryCanceled', 'the connection has closed');
    const end = Math.min(answer!.rows.length, mostRows > 0 ? first + mostRows : Infinity);
    while (portal.sent < end) {
      outbox.row(answer!.rows[portal.sent++], command!.columns!, formats);
      if (outbox.isFull) return outbox.drain().then(() => this.send(portal, mostRows, first));
    }
    if (mostRows > 0 && end - first === mostRows) outbox.message('s');
    else outbox.message('C', () => outbox.text(answer!.tag(end - first)));
  }

  private ready(): void {
    const { outbox, session } = this;
    const { status, settings } = session;
    this.skipsUntilSync = false;
    if (status !== 'T') this.statements.portals.clear();
    if (settings !== this.toldOf) this.tell(settings);
    outbox.message('Z', () => outbox.byte(status.charCodeAt(0)));
  }

  private tell(settings: Settings): void {
    const { outbox } = this;
    for (const [name, value] of settings.reported()) {
      if (this.told.get(name) !== value) outbox.message('S', () => [name, value].forEach((text) => outbox.text(text)));
      this.told.set(name, value);
    }
    this.toldOf = settings;
  }
}

/** Describe and Close name a statement or a portal. */
function isStatement(message: Fields): boolean {
  const which = message.bytes(1).toString('latin1');
  if (which !== 'S' && which !== 'P') throw violation('expected a statement or a portal');
  return which === 'S';
}
