import { isDeepStrictEqual } from 'node:util';
import { GridError } from '../../../base/errors.ts';
import { sum } from '../../../base/sum.ts';
import { hasCode } from '../../../client/link/call-error.ts';
import type { Cells } from '../../../schema/cell.ts';
import type { TableModel } from '../../../schema/model.ts';
import { type Batch, type Change, Gap, type SentRow, type Snapshot, type Source, type Stream } from '../source.ts';
import { align, type Alignment } from './alignment.ts';
import { type Details, type FollowedTable, numbersOf, rowReader } from './binding.ts';
import { readTables, type SourceTable } from './catalog.ts';
import { withSentColumns } from './choice.ts';
import { type Connection, quoteName, type TextRow } from './connection.ts';
import { awaitVisible, checkDrift, checkNewPlaces, readFingerprint, readTies } from './drift.ts';
import { LogReader } from './log-reader.ts';
import type { Edit, Relation, Tuple } from './pgoutput.ts';
import type { Server } from './server.ts';
import type { Slot } from './slot.ts';

const FETCH = { firstRows: 16, mostRows: 16_384, characters: 4 * 1024 * 1024 } as const;

export interface Surroundings extends Alignment {
  readonly replication: Connection;
  readonly server: Server;
  readonly slot: Slot;
  /** Stores what has changed in the details, with the position as it is. */
  remember(details: Details): Promise<void>;
}

interface Reading {
  readonly table: TableModel;
  readonly read: (values: Tuple) => SentRow;
}

/** The tables of a PostgreSQL database, as rows and changes of the grid's. */
export class PostgresSource implements Source<Details> {
  details: Details;
  reader: LogReader | undefined = undefined;
  private readonly around: Surroundings;
  private readings: WeakMap<Relation, Reading | null> = new WeakMap();
  private fingerprint: string | undefined = undefined;

  constructor(around: Surroundings, details: Details) {
    this.around = around;
    this.details = details;
  }

  async snapshot(): Promise<Snapshot> {
    const { slot, connection, replication, server, note } = this.around;
    const { tables } = this.details;
    const position = await slot.create(replication, tables, note);
    const locked = await readTables(
      connection,
      tables.map(({ oid }) => oid),
    );
    const shapeOf = (table: SourceTable): unknown => [withSentColumns(table, server).columns, table.leaves];
    if (!isDeepStrictEqual(locked.map(shapeOf), tables.map(shapeOf))) {
      throw new GridError('CONFLICT', 'a table was altered just before its snapshot was taken');
    }
    this.details = { ...this.details, ties: await readTies(replication, server, slot.name, tables) };
    return {
      position,
      rows: (table) => this.rowsOf(table),
      close: () => replication.rows('commit'),
    };
  }

  async streamAfter(position: number): Promise<Stream> {
    const { slot, replication } = this.around;
    await slot.checkReaches(position);
    await this.checkCatalog();
    const reader = (this.reader = new LogReader(replication, slot.name, position));
    return { next: () => this.next(reader) };
  }

  private async *rowsOf(table: TableModel): AsyncGenerator<Cells[]> {
    const { replication } = this.around;
    const followed = this.details.tables.find(({ position }) => position === table.index)!;
    const columns = followed.columns.filter(({ number }) => followed.places[number] !== undefined);
    const numbers = columns.map(({ number }) => number);
    const read = rowReader(followed, table, numbers, null);
    const list = columns.map(({ name }) => quoteName(name)).join();
    await replication.rows(`declare copying no scroll cursor for select ${list} from ${followed.path}`);
    const fetch = (count: number): Promise<TextRow[]> => {
      const fetching = replication.rows(`fetch ${count} from copying`);
      // Nobody awaits it if the rows before it cannot be stored.
      fetching.catch(() => {});
      return fetching;
    };
    for (let rows = await fetch(FETCH.firstRows); rows.length > 0;) {
      const characters = sum(rows.map((row) => row.reduce((total, text) => total + (text?.length ?? 0), 1)));
      const fitting = Math.ceil((FETCH.characters * rows.length) / characters);
      const following = fetch(Math.min(fitting, rows.length * 16, FETCH.mostRows));
      yield rows.map(read);
      rows = await following;
    }
    await replication.rows('close copying');
  }

  private async next(reader: LogReader): Promise<Batch[]> {
    for (;;) {
      const taken = await reader.take().catch(async (error: unknown) => {
        // This says better what became of the publication.
        if (hasCode(error, 'PRECONDITION_FAILED') && !(error instanceof Gap)) await this.checkCatalog();
        throw error;
      });
      if (taken !== undefined && taken.describing.length > 0)
        await awaitVisible(this.around.connection, taken.describing);
      // Before every batch, or one could be applied on top of a change that the log does not tell.
      await this.checkCatalog();
      if (taken !== undefined)
        return taken.transactions.map(({ edits, position }) => ({ changes: this.changesOf(edits), position }));
    }
  }

  private changesOf(edits: readonly Edit[]): Change[] {
    const changes: Change[] = [];
    for (const edit of edits) {
      if ('truncated' in edit) changes.push(...this.truncationsOf(edit.truncated));
      else {
        const reading = this.readingOf(edit.relation);
        if (reading === null) continue;
        const { table, read } = reading;
        changes.push({ table, before: edit.before && read(edit.before), after: edit.after && read(edit.after) });
      }
    }
    return changes;
  }

  private truncationsOf(oids: readonly number[]): Change[] {
    return this.details.tables.flatMap(({ leaves, position, path }) => {
      const emptied = leaves.filter(({ oid }) => oids.includes(oid));
      if (emptied.length === 0) return [];
      if (emptied.length < leaves.length) throw new Gap(`only some partitions of ${path} were truncated`);
      return { table: this.around.destination.link.tables[position], before: undefined, after: undefined };
    });
  }

  /** Null for a table that is published but not followed. */
  private readingOf(relation: Relation): Reading | null {
    let reading = this.readings.get(relation);
    if (reading !== undefined) return reading;
    const followed = this.details.tables.find(({ leaves }) => leaves.some(({ oid }) => oid === relation.oid));
    reading = followed === undefined ? null : this.newReading(followed, relation);
    this.readings.set(relation, reading);
    return reading;
  }

  private newReading(followed: FollowedTable, { columns, identifies }: Relation): Reading {
    const table = this.around.destination.link.tables[followed.position];
    const numbers = numbersOf(followed, columns);
    const identified = numbers.filter((_, at) => identifies[at]).map((number) => followed.places[number]);
    if (!table.key.every((at) => identified.includes(at))) {
      throw new Gap(`for a time, the replica identity of ${followed.path} lacked its key`);
    }
    return { table, read: rowReader(followed, table, numbers, undefined) };
  }

  /** Follows the changes to the tables' definitions that the grid can, and throws at the others. */
  private async checkCatalog(): Promise<void> {
    const { around, details } = this;
    const { connection, server, slot, destination } = around;
    const fingerprint = `${destination.link.version} ${await readFingerprint(connection, server, details.tables)}`;

    if (fingerprint === this.fingerprint) return;
    const oids = details.tables.map(({ oid }) => oid);
    const present = await readTables(connection, oids);
    const chosen = new Map<string, SourceTable>();
    for (const before of details.tables) {
      const now = present.find(({ oid }) => oid === before.oid);
      await checkDrift(connection, server, before, now);
      chosen.set(destination.link.tables[before.position].name, withSentColumns(now!, server));
    }
    const shortfall = await slot.shortfall([...chosen.values()]);
    if (shortfall !== undefined) throw new Gap(shortfall);
    const ties = await readTies(connection, server, slot.name, present);
    const broken = details.ties.find((tie) => !ties.includes(tie));
    if (broken !== undefined)
      throw new Gap(`${broken.split('@')[0]} was changed at the source, so the log may lack changes`);
    const tables = await align(around, chosen, details.tables);
    tables.forEach((now, at) => checkNewPlaces(details.tables[at], now, destination.link.tables[now.position]));
    this.details = JSON.parse(JSON.stringify({ ...details, tables, ties })) as Details;
    if (!isDeepStrictEqual(this.details, details)) await around.remember(this.details);
    this.readings = new WeakMap();
    this.fingerprint = fingerprint;
  }
}
