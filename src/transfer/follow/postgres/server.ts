import { GridError } from '../../../base/errors.ts';
import { type Connection, parsePosition, quoteName } from './connection.ts';

const OLDEST_VERSION = 130_000;

export interface Server {
  readonly version: number;
  /** Tells this database from any other, but not from its standbys. */
  readonly identity: string;
  readonly database: string;
  readonly role: string;
  readonly walLevel: string;
  readonly isStandby: boolean;
}

export async function readServer(connection: Connection): Promise<Server> {
  const server = (await connection.json<Server>(`select to_json(server) from (
    select current_setting('server_version_num')::int as version, datname as database, current_user as role,
      (select system_identifier from pg_control_system()) || '/' || oid as identity,
      current_setting('wal_level') as "walLevel", pg_is_in_recovery() as "isStandby"
    from pg_database where datname = current_database()) server`))!;
  if (server.version < OLDEST_VERSION) throw notSetUp(connection, 'it is older than PostgreSQL 13');
  return server;
}

/** Opens a connection for replication, or says what the source needs first. */
export async function openReplication(connection: Connection, server: Server): Promise<void> {
  if (server.isStandby) throw notSetUp(connection, 'it is a standby; follow its primary');
  if (server.walLevel !== 'logical') {
    const cure = 'run ALTER SYSTEM SET wal_level = logical, and restart it';
    throw notSetUp(connection, `its wal_level is ${server.walLevel}; ${cure}`);
  }
  await advising(connection.open(), `ALTER ROLE ${quoteName(server.role)} REPLICATION allows it`);
}

/** Adds advice to a refusal for lack of rights. */
export async function advising<Result>(call: Promise<Result>, advice: string): Promise<Result> {
  try {
    return await call;
  } catch (error) {
    if (!(error instanceof GridError) || error.code !== 'UNAUTHORIZED') throw error;
    throw new GridError('UNAUTHORIZED', `${error.message} (${advice})`, { cause: error.cause });
  }
}

/** The end of the source's log, and its clock. */
export async function readLogEnd(connection: Connection): Promise<{ position: number; timeMs: number }> {
  const [[end, time]] = await connection.rows('select pg_current_wal_lsn(), extract(epoch from clock_timestamp())');
  return { position: parsePosition(end!), timeMs: Number(time) * 1000 };
}

/** A position after every commit so far, even one that has not been flushed. The log is sure to reach it. */
export async function markLog(connection: Connection): Promise<number> {
  const [[mark]] = await connection.rows(`select pg_logical_emit_message(true, 'firngrid', '')`);
  return parsePosition(mark!);
}

function notSetUp({ name }: Connection, cause: string): GridError {
  return new GridError('PRECONDITION_FAILED', `PostgreSQL at ${name} cannot be followed: ${cause}`);
}
