import { setTimeout as sleep } from 'node:timers/promises';
import { GridError } from '../../base/errors.ts';
import { counted } from '../../base/format.ts';
import { type Address, Destination } from './destination.ts';
import type { Meter } from './meter.ts';
import { align } from './postgres/alignment.ts';
import type { Details } from './postgres/binding.ts';
import { readTables } from './postgres/catalog.ts';
import { chooseTables, type Note } from './postgres/choice.ts';
import { Connection } from './postgres/connection.ts';
import { PostgresSource, type Surroundings } from './postgres/postgres-source.ts';
import { openReplication, readLogEnd, readServer, type Server } from './postgres/server.ts';
import { defaultSlotName, Slot } from './postgres/slot.ts';
import { copyAll, keepUp } from './replicate.ts';
import { Gap } from './source.ts';
import type { Standing } from './tenure.ts';

const POLL_MS = 500;

export interface Orders {
  readonly source: string;
  readonly address: Address;
  readonly tables: readonly string[] | undefined;
  readonly facts: readonly string[] | undefined;
  readonly slot: string | undefined;
  readonly note: Note;
}

/** What outlasts a session. */
export interface Memory {
  /** Both sides have answered once, so their addresses are right. */
  hasConnected: boolean;
  /** The cluster that was last seen to follow the source. */
  cluster: string | undefined;
  mustCopy: boolean;
}

/** One spell of following, on one set of connections. Whatever fails ends it, and the next starts from what is stored. */
export class Session {
  private readonly orders: Orders;
  private readonly memory: Memory;
  private readonly meter: Meter;
  private readonly connection: Connection;
  private readonly replication: Connection;
  private readonly destination: Destination;
  private readonly closing: AbortController = new AbortController();

  constructor(orders: Orders, memory: Memory, meter: Meter) {
    this.orders = orders;
    this.memory = memory;
    this.meter = meter;
    this.connection = new Connection(orders.source, false);
    this.replication = new Connection(orders.source, true);
    this.destination = new Destination(orders.address);
  }

  /** Resolves only if someone has ended the following. */
  async run(): Promise<void> {
    const { orders, memory, connection, replication, destination } = this;
    await connection.open();
    const server = await readServer(connection);
    await openReplication(replication, server);
    let standing = await destination.standing();
    memory.hasConnected = true;
    const slot = new Slot(slotNameOf(standing, server, orders.slot), connection, server);
    for (let tries = 0; ; tries++) {
      const isLocked = await slot.lock(replication);
      standing = await destination.standing();
      if (this.wasEnded(standing)) return;
      if (isLocked) break;
      if (tries === 0) orders.note(`another follower has the slot ${slot.name}; this one waits to take over`);
      this.meter.enter('waiting');
      await sleep(POLL_MS, undefined, { signal: this.closing.signal });
    }
    if (slotNameOf(standing, server, orders.slot) !== slot.name)
      throw new GridError('CONFLICT', 'the slot has changed');
    await this.follow(server, slot, standing && (await destination.tenure.takeOver()));
  }

  close(): void {
    this.closing.abort();
    for (const each of [this.connection, this.replication, this.destination]) each.close();
  }

  private wasEnded(standing: Standing<Details> | undefined): boolean {
    const { destination, memory } = this;
    if (standing !== undefined) memory.cluster = destination.link.map.cluster;
    return standing === undefined && destination.link.map.cluster === memory.cluster;
  }

  private async follow(server: Server, slot: Slot, standing: Standing<Details> | undefined): Promise<void> {
    const { orders, memory, meter, connection, replication, destination } = this;
    const { facts, note } = orders;
    let position = memory.mustCopy ? null : (standing?.position ?? null);
    const remember = (details: Details): Promise<void> =>
      destination.tenure.store({ tables: details.tables.map((table) => table.position), position, details });
    const around: Surroundings = { connection, replication, destination, server, slot, facts, note, remember };
    const wanted = orders.tables?.toSorted() ?? standing?.details.wanted;
    let source: PostgresSource;
    if (position === null) {
      meter.enter('copying');
      const chosen = chooseTables(await readTables(connection), wanted, server, note);
      const followed = await align(around, chosen, standing?.details.tables ?? []);
      const details = {
        identity: server.identity,
        name: connection.name,
        slot: slot.name,
        wanted,
        tables: followed,
        ties: [],
      };
      const tables = followed.map((table) => destination.link.tables[table.position]);
      for (const { path, columns, places } of followed) {
        const absent = columns.filter(({ number }) => places[number] === undefined).map(({ name }) => name);
        if (absent.length > 0) note(`of ${path}, the cluster's schema leaves out ${absent.join(', ')}`);
      }
      note(`copying ${counted(tables.length, 'table')} from ${connection.name}`);
      source = new PostgresSource(around, details);
      position = await copyAll(
        destination.tenure,
        source,
        tables,
        (rows) => {
          memory.cluster = destination.link.map.cluster;
          meter.copied(rows);
        },
        (cause) => note(`${cause}; the copy waits for room`),
      );
      Object.assign(memory, { mustCopy: false, cluster: destination.link.map.cluster });
    } else if (JSON.stringify(wanted) !== JSON.stringify(standing!.details.wanted)) {
      throw new Gap('the cluster began with another choice of tables');
    } else source = new PostgresSource(around, standing!.details);
    const started = (): void => meter.follow(position!, () => source.reader?.oldestPendingMs(position!));
    await Promise.race([
      this.watch(),
      keepUp(destination.tenure, source, position, started, (batch) => {
        position = batch.position;
        meter.stored(batch);
      }),
    ]);
  }

  /** Measures the lag, and notices a side that has gone while there was nothing to apply. */
  private async watch(): Promise<never> {
    const { tenure, link } = this.destination;
    for (;;) {
      this.meter.sourceIsAt(await readLogEnd(this.connection));
      await link.refreshMap(tenure.budget());
      await sleep(POLL_MS, undefined, { signal: this.closing.signal });
    }
  }
}

/** Refuses another source or slot than the cluster has been following. */
export function slotNameOf(standing: Standing<Details> | undefined, server: Server, given: string | undefined): string {
  if (standing === undefined) return given ?? defaultSlotName(server);
  const { identity, name, slot } = standing.details;
  if (identity === server.identity && (given ?? slot) === slot) return slot;
  const subject = identity === server.identity ? `through the slot ${slot}` : `another database, which was at ${name}`;
  throw new GridError('PRECONDITION_FAILED', `the cluster follows ${subject}; end that with firngrid follow --stop`);
}
