import { quoted, unsupported } from '../../sql/errors.ts';
import { arrayOf } from '../../sql/values/arrays.ts';
import { FLOAT8, TEXT, TYPES, UNKNOWN } from '../../sql/values/types.ts';
import type { SqlType, Value } from '../../sql/values/value.ts';
import type { Answer, Command } from '../sessions/command.ts';
import { SessionError } from '../sessions/session-error.ts';
import { noSuchStatement, type SqlSession } from '../sessions/sql-session.ts';
import { fromBinary } from './binary.ts';
import { type Fields, type Inbox, textOf, violation } from './inbox.ts';
import { POSTGRES_LIMITS } from './limits.ts';
import { isBinaryAt } from './outbox.ts';

const FLOAT4_OID = 700;
const BPCHAR_OID = 1042;
const MOST_MESSAGES_AHEAD = 192;

const TYPE_OF_OID = new Map<number, SqlType>([
  ...TYPES.flatMap((type) => [type, arrayOf(type)]).map((type) => [type.oid, type] as const),
  [FLOAT4_OID, FLOAT8],
  [BPCHAR_OID, TEXT],
]);

export interface Parsed {
  /** Undefined for a text with no statement. */
  readonly command: Command | undefined;
  /** Of its parameters, as the client declared them or else as they were inferred. */
  readonly oids: readonly number[];
  readonly characters: number;
}

/** A statement with its parameters, and how far its answer has been sent. */
export interface Portal {
  readonly command: Command | undefined;
  readonly values: readonly Value[];
  readonly formats: readonly number[];
  answer: Answer | undefined;
  sent: number;
  /** The estimated size of its answer. */
  bytes: number;
}

/** One connection's prepared statements and portals. Those with no name are replaced without being closed. */
export class Statements {
  readonly portals: Map<string, Portal> = new Map();
  private readonly parsed: Map<string, Parsed> = new Map();
  private characters: number = 0;
  /** The portals of the next Bind messages, which `bindAhead` has read already. */
  private early: Portal[] = [];

  get heldBytes(): number {
    let bytes = this.early.at(-1)?.bytes ?? 0;
    for (const portal of this.portals.values()) bytes += portal.bytes;
    return bytes;
  }

  parse(session: SqlSession, message: Fields): void {
    const [name, text, declared] = [message.text(), message.text(), message.list(() => message.int32())];
    if (name === '') this.close(name);
    if (this.parsed.has(name))
      throw new SessionError('duplicateStatement', `prepared statement ${quoted(name)} already exists`);
    const characters = name.length + text.length + declared.length;
    if (
      this.parsed.size >= POSTGRES_LIMITS.statements ||
      this.characters + characters > POSTGRES_LIMITS.statementCharacters
    ) {
      const limit = `${POSTGRES_LIMITS.statements} statements with ${POSTGRES_LIMITS.statementCharacters} characters`;
      throw new SessionError('programLimitExceeded', `a connection may keep ${limit}; close some`);
    }
    const [statement, second] = session.database.split(text);
    if (second !== undefined)
      throw new SessionError('syntaxError', 'cannot insert multiple commands into a prepared statement');
    const types = declared.map(declaredType);
    const command = statement && session.prepare(statement, types);
    const oids = (command?.parameters ?? []).map(({ oid }, at) => (types[at] === undefined ? oid : declared[at]));
    this.parsed.set(name, { command, oids, characters });
    this.characters += characters;
  }

  bind(message: Fields): void {
    const name = message.text();
    const portal = this.early.shift() ?? this.portalOf(message);
    if (name !== '' && this.portals.has(name))
      throw new SessionError('duplicateCursor', `cursor ${quoted(name)} already exists`);
    if (name !== '' && this.portals.size >= POSTGRES_LIMITS.portals)
      throw new SessionError('programLimitExceeded', `a connection may have ${POSTGRES_LIMITS.portals} portals open`);
    this.portals.set(name, portal);
  }

  /**
   * Binds the quick reads that have arrived next, up to the first message that could change anything or is faulty.
   * Each Bind gets its portal when its turn comes. None are bound while some from the last time wait.
   */
  bindAhead(inbox: Inbox): readonly Portal[] {
    const { early } = this;
    if (early.length > 0) return [];
    let executed = 0;
    try {
      for (let at = 0; at < MOST_MESSAGES_AHEAD; at++) {
        const message = inbox.ahead(at)?.copy();
        if (message === undefined || !'BDEHS'.includes(message.kind)) break;
        if ((message.kind === 'B' || message.kind === 'E') && message.text() !== '') break;
        if (message.kind === 'E') executed = early.length;
        if (message.kind !== 'B') continue;
        const portal = this.portalOf(message);
        if (portal.command?.quickRead === undefined) break;
        early.push(portal);
      }
    } catch {
      // It is reported in its turn.
    }
    early.length = executed;
    return early;
  }

  /** After an error, when messages are skipped. */
  forgetAhead(): void {
    this.early = [];
  }

  private portalOf(message: Fields): Portal {
    const { command, oids } = this.statement(message.text());
    const given = formatsIn(message, oids.length);
    const sent = message.list(() => message.value());
    if (sent.length !== oids.length)
      throw violation(`bind message supplies ${sent.length} parameters, but the statement requires ${oids.length}`);
    const formats = formatsIn(message, command?.columns?.length);
    const values = sent.map((bytes, at) => {
      const type = command!.parameters[at];
      return bytes && (isBinaryAt(given, at) ? fromBinary(type, bytes) : type.parse(textOf(bytes)));
    });
    return { command, values, formats, answer: undefined, sent: 0, bytes: 0 };
  }

  statement(name: string): Parsed {
    const parsed = this.parsed.get(name);
    if (parsed === undefined) throw noSuchStatement(name);
    return parsed;
  }

  portal(name: string): Portal {
    const portal = this.portals.get(name);
    if (portal === undefined) throw new SessionError('invalidCursorName', `portal ${quoted(name)} does not exist`);
    return portal;
  }

  /** With undefined, all that have a name. */
  close(name: string | undefined): boolean {
    if (name === undefined) return [...this.parsed.keys()].filter((each) => each !== '' && this.close(each)).length > 0;
    this.characters -= this.parsed.get(name)?.characters ?? 0;
    return this.parsed.delete(name);
  }
}

function declaredType(oid: number): SqlType | undefined {
  if (oid === 0 || oid === UNKNOWN.oid) return undefined;
  return TYPE_OF_OID.get(oid) ?? unsupported(`a parameter of the type with oid ${oid >>> 0}`);
}

function formatsIn(message: Fields, values: number | undefined): number[] {
  const formats = message.list(() => message.int16());
  if (formats.some((format) => format !== 0 && format !== 1)) throw violation('unsupported format code');
  if (formats.length > 1 && formats.length !== (values ?? formats.length))
    throw violation(`bind message has ${formats.length} formats for ${values} values`);
  return formats;
}
