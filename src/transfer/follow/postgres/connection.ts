import { createHash } from 'node:crypto';
import type { Duplex } from 'node:stream';
import pg from 'pg';
import { GridError, messageOf } from '../../../base/errors.ts';
import { invalidOption } from '../../../base/options.ts';

export type TextRow = (string | null)[];

const CONNECT_MS = 10_000;
/** Values must have one spelling, whatever the server, database or role prefers, and no row may be hidden. */
const SETTINGS = `set datestyle = 'ISO'; set timezone = 'UTC'; set intervalstyle = 'postgres'; set bytea_output = 'hex';
  set extra_float_digits = 3; set search_path = ''; set jit = off; set row_security = off; set statement_timeout = 0;
  set idle_in_transaction_session_timeout = 0; set tcp_keepalives_idle = 20; set tcp_keepalives_interval = 5`;
/** By SQLSTATE: lost connections, deadlocks, a full server, a slot still in use, and a server that stops or starts. */
const PASSING = /^(?:08|40|53300|55006|55P03|57)/;
/** An unescaped password would be read as a port or a database, and messages name those. */
const SPILT_PASSWORD = /^[^/]*\/\/[^/?#@]*:[^/?#@]*[/?#].*@/;

/** One session with the source. Its errors are GridErrors that never hold the password. */
export class Connection {
  /** The host, port and database. */
  readonly name: string;
  private readonly client: pg.Client;
  /** The client takes one query at a time. */
  private turn: Promise<unknown> = Promise.resolve();

  /** A connection for replication takes SQL too. */
  constructor(url: string, isForReplication: boolean) {
    if (typeof url !== 'string' || !/^postgres(?:ql)?:\/\//.test(url)) throw badAddress();
    const config = {
      connectionString: url,
      fallback_application_name: 'firngrid',
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: CONNECT_MS,
      types: { getTypeParser: () => String },
      ...(isForReplication && { replication: 'database' }),
    };
    try {
      if (SPILT_PASSWORD.test(url)) throw badAddress();
      this.client = new pg.Client(config);
    } catch (error) {
      throw error instanceof Error && 'syscall' in error ? invalidOption(error.message) : badAddress();
    }
    this.name = `${this.client.host}:${this.client.port}/${this.client.database}`;
    // The query under way, or the next, reports it.
    this.client.on('error', () => {});
  }

  get socket(): Duplex {
    return this.client.connection.stream;
  }

  async open(): Promise<void> {
    await this.client.connect().catch((error: unknown) => Promise.reject(this.explain(error)));
    await this.rows(SETTINGS);
  }

  /** One that `recurs` is planned only once. */
  async rows(text: string, recurs: boolean = false): Promise<TextRow[]> {
    const config = {
      text,
      rowMode: 'array',
      ...(recurs && { name: createHash('sha1').update(text).digest('hex') }),
    } as const;
    const query = this.turn.then(() => this.client.query<TextRow>(config));
    this.turn = query.catch(() => {});
    try {
      return (await query).rows;
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** For a query of one JSON value. Undefined if it gives no row. */
  async json<Value>(text: string): Promise<Value | undefined> {
    const value = (await this.rows(text))[0]?.[0];
    return value ? (JSON.parse(value) as Value) : undefined;
  }

  /** The message is good only during the call. */
  onCopyData(receive: (message: Buffer) => void): void {
    this.client.connection.on('copyData', ({ chunk }: { chunk: Buffer }) => receive(chunk));
  }

  sendCopyData(message: Buffer): void {
    (this.client.connection as unknown as { sendCopyFromChunk(chunk: Buffer): void }).sendCopyFromChunk(message);
  }

  /** Whatever is under way fails. */
  close(): void {
    void this.client.end();
    this.socket.destroy();
  }

  private explain(error: unknown): GridError {
    const failure = error instanceof AggregateError ? (error.errors[0] as unknown) : error;
    const message = `PostgreSQL at ${this.name}: ${messageOf(failure)}`;
    if (!(error instanceof pg.DatabaseError)) return new GridError('UNAVAILABLE', message, { cause: error });
    const { code = '', detail, hint } = error;
    const full = [message, detail, hint].filter(Boolean).join('. ');
    if (PASSING.test(code)) return new GridError('UNAVAILABLE', full, { cause: error });
    return new GridError(/^28|^42501/.test(code) ? 'UNAUTHORIZED' : 'PRECONDITION_FAILED', full, { cause: error });
  }
}

export async function withConnection<Result>(
  url: string,
  use: (opened: Connection) => Promise<Result>,
): Promise<Result> {
  const connection = new Connection(url, false);
  try {
    await connection.open();
    return await use(connection);
  } finally {
    connection.close();
  }
}

function badAddress(): GridError {
  return invalidOption(
    'the source must be written postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? # @ in its parts percent-encoded',
  );
}

export const quoteName: (name: string) => string = pg.escapeIdentifier;
export const quoteText: (text: string) => string = pg.escapeLiteral;

/** A place in the log, as PostgreSQL writes it. */
export function formatPosition(position: number): string {
  return [Math.floor(position / 2 ** 32), position % 2 ** 32].map((half) => half.toString(16).toUpperCase()).join('/');
}

export function parsePosition(text: string): number {
  const [high, low] = text.split('/').map((half) => parseInt(half, 16));
  return high * 2 ** 32 + low;
}
