import { GridError } from '../../../base/errors.ts';
import { Gap } from '../source.ts';
import type { SourceTable } from './catalog.ts';
import { type Note, SENDS_GENERATED } from './choice.ts';
import { type Connection, formatPosition, parsePosition, quoteName, quoteText } from './connection.ts';
import { advising, readLogEnd, type Server } from './server.ts';

export const SLOT_NAME = /^[a-z0-9_]{1,63}$/;

interface SlotState {
  readonly database: string | null;
  readonly confirmed: string | null;
  readonly isLost: boolean;
}

export function defaultSlotName({ database }: Server): string {
  return `firngrid_${database.toLowerCase().replace(/[^a-z0-9_]/g, '_')}`.slice(0, 63);
}

/** A replication slot and the publication of the same name. The name must match `SLOT_NAME`. */
export class Slot {
  readonly name: string;
  private readonly connection: Connection;
  private readonly server: Server;
  private readonly lockKey: string;
  private readonly heldLocks: string;

  constructor(name: string, connection: Connection, server: Server) {
    this.name = name;
    this.connection = connection;
    this.server = server;
    this.lockKey = `hashtext('firngrid'), hashtext(${quoteText(name)})`;
    this.heldLocks = `pg_locks where locktype = 'advisory' and (classid::int4, objid::int4) = (${this.lockKey})
      and objsubid = 2 and granted and database = (select oid from pg_database where datname = current_database())`;
  }

  /** False while another follower has it. It lasts as long as `holder`, and so covers the copy, which the slot's own does not. */
  async lock(holder: Connection): Promise<boolean> {
    return (await holder.rows(`select pg_try_advisory_lock(${this.lockKey})`))[0][0] === 't';
  }

  async isLocked(): Promise<boolean> {
    return (await this.connection.rows(`select from ${this.heldLocks}`)).length > 0;
  }

  /** Starts the slot afresh, and leaves `replication` in a transaction that sees the rows as of the position returned. */
  async create(replication: Connection, tables: readonly SourceTable[], note: Note): Promise<number> {
    const existing = await this.state();
    if (existing !== undefined && existing.database !== this.server.database) {
      throw new GridError(
        'PRECONDITION_FAILED',
        `the slot ${this.name} serves something else; name another with --slot`,
      );
    }
    await this.publish(tables);
    if (existing !== undefined) {
      note(`the slot ${this.name} is left from an earlier copy, and starts afresh`);
      await this.connection.rows(`select pg_drop_replication_slot(${quoteText(this.name)})`);
    }
    await replication.rows('begin read only isolation level repeatable read');
    const [[, position]] = await replication.rows(
      `CREATE_REPLICATION_SLOT ${quoteName(this.name)} LOGICAL pgoutput USE_SNAPSHOT`,
    );
    // A table that is truncated or rewritten from here on would look empty to the snapshot.
    await replication.rows(`lock ${tables.map(({ path }) => path).join()} in access share mode`);
    return parsePosition(position!);
  }

  /** The slot is never confirmed past what the grid has stored, so one that is has served another. */
  async checkReaches(position: number): Promise<void> {
    const state = await this.state();
    const subject = `the replication slot ${this.name}`;
    if (state === undefined) throw new Gap(`${subject} is gone, and with it the changes since the grid's last`);
    if (state.isLost) throw new Gap(`PostgreSQL has given up ${subject}, and removed changes that the grid lacks`);
    if (state.confirmed === null || parsePosition(state.confirmed) > position) {
      const cause = 'the grid was restored from a backup, or another grid has used the slot';
      throw new Gap(`${subject} has moved past the grid's position ${formatPosition(position)}: ${cause}`);
    }
    if ((await readLogEnd(this.connection)).position < position) {
      throw new Gap('the source has gone back to before changes that the grid has');
    }
  }

  /** What the publication leaves out of these tables' changes, if anything. */
  async shortfall(tables: readonly SourceTable[]): Promise<string | undefined> {
    const needsGenerated = tables.some(({ columns }) => columns.some(({ generated }) => generated !== ''));
    const published = await this.connection.json<number[]>(`select to_json(array(
        select format('%I.%I', schemaname, tablename)::regclass::int8 from pg_publication_tables t where t.pubname = p.pubname))
      from pg_publication p where pubname = ${quoteText(this.name)}
        and pubinsert and pubupdate and pubdelete and pubtruncate and not pubviaroot
        ${needsGenerated ? `and pubgencols = 's'` : ''} and not exists(
          select from pg_publication_rel r where prpubid = p.oid
            and coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') is not null)`);
    if (published === undefined) return `the publication ${this.name} is gone, or no longer has every change`;
    const oids = new Set(published);
    const lacking = tables.flatMap(({ leaves }) => leaves).find(({ oid }) => !oids.has(oid));
    return lacking && `the publication ${this.name} lacks ${lacking.name}`;
  }

  /** Ends any follower's session first. */
  async drop(note: Note): Promise<void> {
    const { connection, name } = this;
    await connection.rows(`select pg_terminate_backend(pid) from ${this.heldLocks}`);
    await connection.rows(`select pg_advisory_lock(${this.lockKey})`);
    for (let state = await this.state(); state?.database === this.server.database; state = await this.state()) {
      // A session gives up its locks a moment before its slot.
      await connection.rows(`select case when active then pg_sleep(0.05) else pg_drop_replication_slot(slot_name) end
        from pg_replication_slots where slot_name = ${quoteText(name)}`);
    }
    try {
      await connection.rows(`drop publication if exists ${quoteName(name)}`);
    } catch (error) {
      if (!(error instanceof GridError) || error.code !== 'UNAUTHORIZED') throw error;
      note(`the publication ${name} is another role's, and stays`);
    }
  }

  /** One that has every change already, as an administrator may have made it, is left alone. */
  private async publish(tables: readonly SourceTable[]): Promise<void> {
    if ((await this.shortfall(tables)) === undefined) return;
    const name = quoteName(this.name);
    const options = this.server.version >= SENDS_GENERATED ? ' WITH (publish_generated_columns = stored)' : '';
    const create = `CREATE PUBLICATION ${name} FOR TABLE ${tables.map(({ path }) => path).join(', ')}${options}`;
    await advising(
      this.connection.rows(`drop publication if exists ${name}; ${create}`),
      `have the tables' owner run ${create}`,
    );
  }

  private state(): Promise<SlotState | undefined> {
    return this.connection.json(`select json_build_object(
        'database', case when plugin = 'pgoutput' then database end, 'confirmed', confirmed_flush_lsn,
        'isLost', coalesce(wal_status = 'lost' or to_jsonb(s) ->> 'invalidation_reason' is not null, false))
      from pg_replication_slots s where slot_name = ${quoteText(this.name)}`);
  }
}
