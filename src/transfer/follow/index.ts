import { checkOptionNames, invalidOption } from '../../base/options.ts';
import type { Grid } from '../../client/api.ts';
import { gridLinks } from '../../client/grid-links.ts';
import { tokenOf } from '../../client/link/handshake.ts';
import { type ConnectOptions, reach } from '../../embed/connect.ts';
import type { Schema } from '../../schema/define.ts';
import { cutOver, type FollowReport, readReport } from './cut-over.ts';
import type { Address } from './destination.ts';
import { Follower } from './follower.ts';
import { readTables } from './postgres/catalog.ts';
import { chooseTables } from './postgres/choice.ts';
import { withConnection } from './postgres/connection.ts';
import { deriveSchema } from './postgres/derive.ts';
import { readServer } from './postgres/server.ts';
import { SLOT_NAME } from './postgres/slot.ts';
import type { Orders } from './session.ts';

export type { FollowReport, Follower };
export type { FollowStatus } from './meter.ts';

/** The addresses of a cluster's nodes, or a grid that is open. */
export type FollowTarget = string | readonly string[] | Pick<Grid, 'status'>;

export interface SourceSchemaOptions {
  /** Each as `name`, `schema.name` or `schema.*`. By default, every table that can be followed. */
  readonly tables?: readonly string[] | undefined;
  /** As in `schemaFromSql`. */
  readonly facts?: readonly string[] | undefined;
  /** Told what is left out or stored otherwise, and of each setback that the follower gets over by itself. */
  readonly onNote?: ((message: string) => void) | undefined;
}

export interface SlotOptions extends Omit<ConnectOptions<Schema>, 'schema'>, Pick<SourceSchemaOptions, 'onNote'> {
  /** The name of the replication slot and of the publication. By default `firngrid_` and the database's. */
  readonly slot?: string | undefined;
}

export interface FollowOptions extends SourceSchemaOptions, SlotOptions {
  /** Empties the tables and copies them again whenever changes alone cannot bring them up to date. */
  readonly recopy?: boolean | undefined;
}

const SLOT_OPTIONS = ['slot', 'onNote', 'token', 'tls', 'allowCleartext', 'timeoutMs'];

/** Copies a PostgreSQL database into a cluster, unless that has been done, and then keeps the cluster in step with it. */
export async function follow(source: string, target: FollowTarget, options: FollowOptions = {}): Promise<Follower> {
  checkOptionNames('follow', options, [...SLOT_OPTIONS, 'tables', 'facts', 'recopy']);
  const { recopy, ...rest } = options;
  return new Follower(await ordersOf(source, target, rest), recopy === true);
}

/** Waits until the grid has all that the source has, makes the tables writable, and drops the slot. `force` does not wait. */
export async function stopFollowing(
  source: string,
  target: FollowTarget,
  options: SlotOptions & { readonly force?: boolean | undefined } = {},
): Promise<void> {
  checkOptionNames('stopFollowing', options, [...SLOT_OPTIONS, 'force']);
  const { force, ...rest } = options;
  await cutOver(await ordersOf(source, target, rest), force === true);
}

/** How far a cluster has followed a database, whichever process does the following. */
export async function followReport(
  source: string,
  target: FollowTarget,
  options: SlotOptions = {},
): Promise<FollowReport> {
  checkOptionNames('followReport', options, SLOT_OPTIONS);
  return readReport(await ordersOf(source, target, options));
}

/** The schema that `follow` would give a cluster that has none. */
export async function schemaFromPostgres(source: string, options: SourceSchemaOptions = {}): Promise<Schema> {
  checkOptionNames('schemaFromPostgres', options, ['tables', 'facts', 'onNote']);
  const { tables, facts, onNote = (): void => {} } = options;
  checkTables(tables);
  return withConnection(source, async (connection) => {
    const chosen = chooseTables(await readTables(connection), tables, await readServer(connection), onNote);
    return deriveSchema(connection, chosen, facts, onNote);
  });
}

async function ordersOf(source: string, target: FollowTarget, options: Omit<FollowOptions, 'recopy'>): Promise<Orders> {
  const { tables, facts, slot, onNote = (): void => {}, ...connecting } = options;
  checkTables(tables);
  if (slot !== undefined && !SLOT_NAME.test(slot)) {
    throw invalidOption('a slot is named with up to 63 lower-case letters, digits and underscores');
  }
  return { source, address: await addressOf(target, connecting), tables, facts, slot, note: onNote };
}

async function addressOf(target: FollowTarget, options: ConnectOptions<Schema>): Promise<Address> {
  const link = typeof target === 'object' ? gridLinks.get(target) : undefined;
  if (link === undefined) return reach(target as string | readonly string[], options);
  const { token = tokenOf(link.hello), timeoutMs = link.timeoutMs } = options;
  return { host: link.host, urls: link.map.members.map(({ url }) => url), linkOptions: { token, timeoutMs } };
}

function checkTables(tables: unknown): void {
  if (tables === undefined || (Array.isArray(tables) && tables.every((name) => typeof name === 'string'))) return;
  throw invalidOption('tables must be a list of names');
}
