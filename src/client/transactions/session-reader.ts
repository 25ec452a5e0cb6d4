import type { Field } from '../../plan/plan.ts';
import { Place } from '../../plan/template.ts';
import { type Cells, hasCells } from '../../schema/cell.ts';
import { cellsFromEntry } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import type { ReadOptions } from '../api-query.ts';
import type { Budget } from '../cluster-link.ts';
import { confirmKeptUp } from '../reads/leaving-entries.ts';
import type { Row } from '../reads/records.ts';
import type { TableReader } from '../reads/table-reader.ts';
import { keyWithin, type UniqueValue } from '../reads/unique-values.ts';
import type { TableParts } from '../writes/table-parts.ts';
import type { Session } from './session.ts';
import type { Slot } from './slot.ts';

/**
 * One table's reads inside a transaction. Those by key that want only the row's own columns are served from the rows
 * that it keeps, which lets it commit in the fewest rounds. Its methods may throw as well as reject.
 */
export class SessionReader {
  private readonly session: Session;
  private readonly parts: TableParts;
  private readonly table: TableModel;

  constructor(session: Session, parts: TableParts) {
    this.session = session;
    this.parts = parts;
    this.table = parts.view.table;
  }

  /** Any call of the table's reader. */
  query<T>(call: (reader: TableReader) => Promise<T>): Promise<T> {
    return this.session.read((version) => call(this.readerAt(version)));
  }

  get(given: unknown, options: ReadOptions | undefined): Promise<Row | undefined> {
    const finish = this.finisher(options);
    if (finish === undefined) return this.query((reader) => reader.get(given, options));
    const key = this.parts.shapes.readKey(given);
    const { table } = this;
    const { cache } = this.session.attempt;
    return this.afterLoading([key], options, (version) => finish(cache.find(table, key)!.rowAt(version)));
  }

  getMany(given: Iterable<unknown>, options: ReadOptions | undefined): Promise<(Row | undefined)[]> {
    if (typeof given !== 'object' || typeof given?.[Symbol.iterator] !== 'function') {
      throw new Place(`${this.table.name}.getMany`).expected('an array of keys', given);
    }
    const listed = [...given];
    const finish = this.finisher(options);
    if (finish === undefined) return this.query((reader) => reader.getMany(listed, options));
    const keys = listed.map((key) => this.parts.shapes.readKey(key));
    const { table } = this;
    const { cache } = this.session.attempt;
    return this.afterLoading(keys, options, (version) =>
      keys.map((key) => finish(cache.find(table, key)!.rowAt(version))),
    );
  }

  getBy(name: unknown, given: unknown, options: ReadOptions | undefined): Promise<Row | undefined> {
    const value = this.parts.readUnique(name, given, options);
    const finish = this.finisher(options);
    const budget = this.session.budget(options);
    return this.session.read(async (version) => {
      const slot = await this.slotWith(value, version, budget);
      const row = slot?.rowAt(version);
      if (finish !== undefined || row === undefined) return finish?.(row);
      const address = [this.session.attempt.cache.partitionOf(slot!, row), slot!.key] as const;
      return (await this.readerAt(version).getLocated(() => [address], options))[0];
    });
  }

  /** It shows the writes that were called before it, and none that are made while it is consumed. */
  scan(options: ReadOptions | undefined): AsyncIterableIterator<Row> {
    const opening = (async () => this.query(async (reader) => reader.scan(options)))();
    opening.catch(() => undefined);
    return (async function* () {
      yield* await opening;
    })();
  }

  /** The rows are fetched at once, even if the call has to wait for its turn. */
  private afterLoading<T>(
    keys: readonly Cells[],
    options: ReadOptions | undefined,
    pick: (version: number) => T,
  ): Promise<T> {
    const { session } = this;
    session.checkOpen();
    const loading = session.attempt.reads.load(this.table, keys, session.budget(options));
    if (session.isBusy) loading?.catch(() => undefined);
    return session.read((version) => loading?.then(() => pick(version)) ?? Promise.resolve(pick(version)));
  }

  private readerAt(version: number): TableReader {
    return this.parts.reader.in(this.session.readsAt(version));
  }

  /** Turns a kept row into what the options ask for. Undefined if they ask for more than it has. */
  private finisher(options: ReadOptions | undefined): ((row: Cells | undefined) => Row | undefined) | undefined {
    const { decode, shapes } = this.parts;
    if (options === undefined) return (row) => row && decode(row);
    const { fields } = shapes.gets.lookUp(options, []).query.projection;
    if (options.asOf !== undefined || fields.some(({ kind }) => kind !== 'column')) return undefined;
    return (row) => row && selected(decode(row), fields);
  }

  /** The slot whose row has this value after the first `version` writes. */
  async slotWith({ unique, cells }: UniqueValue, version: number, budget: Budget): Promise<Slot | undefined> {
    const { table } = this;
    const { cache, reads, link } = this.session.attempt;
    const [written] = cache.writtenWith(table, unique.columns, cells, version);
    if (written !== undefined) return written;
    const entries = unique.table;
    if (entries !== undefined) await reads.load(entries, [cells], budget);
    if (entries !== undefined && link.version > 0) await confirmKeptUp(link, entries, cells, budget);
    const entry = entries && cache.find(entries, cells)!.stored;
    const key = entries ? entry && cellsFromEntry(entries, entry, table.key) : keyWithin(table, unique, cells);
    if (key === undefined) return undefined;
    await reads.load(table, [key], budget);
    const slot = cache.find(table, key)!;
    return hasCells(slot.rowAt(version), unique.columns, cells) ? slot : undefined;
  }
}

function selected(row: Row, fields: readonly Field[]): Row {
  return Object.fromEntries(fields.map(({ name }) => [name, row[name]]));
}
