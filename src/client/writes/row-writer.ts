import type { Host } from '../../base/host.ts';
import type { TableView } from '../../plan/view.ts';
import { pickCells, type Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { describeValue } from '../../schema/value-error.ts';
import { MUTATE, type Mutation, type RowBatch, type WriteResult } from '../../wire/requests.ts';
import type { UpsertOptions, WriteOptions } from '../api.ts';
import type { Channel, LoadKind, RowSource } from './channel.ts';
import { EditBuilder } from './edits.ts';
import { freshValues, repeatableValues, type Generated } from './generated.ts';
import { listOf } from './list-of.ts';
import { Batches, Level } from './nesting.ts';
import { checkOptions, invalidCall, scopedKey, type Method } from './options.ts';
import { rowEncoder, type RowEncoder, type UserRow } from './row-encoder.ts';

/** The rows in the answer to a mutation that was sent with `returning`. */
export function storedBatches(result: WriteResult): readonly RowBatch[] {
  return (result as Exclude<WriteResult, number>)[1];
}

/** The writes that take whole rows. Its methods may throw as well as reject. */
export class RowWriter {
  private readonly table: TableModel;
  private readonly level: Level;
  private readonly encodePut: RowEncoder;
  private readonly encodeUpsert: RowEncoder;
  private readonly edits: EditBuilder;
  private readonly fresh: Generated;
  /** The columns that this client does not know. */
  private readonly keep: readonly number[];

  constructor(host: Host, view: TableView) {
    this.table = view.table;
    this.level = new Level(view);
    this.encodePut = rowEncoder(view, { keepsUnknown: true });
    this.encodeUpsert = rowEncoder(view, {});
    this.edits = new EditBuilder(view);
    this.fresh = freshValues(host);
    this.keep = view.table.columns.filter(({ name }) => !view.columnByName.has(name)).map(({ index }) => index);
  }

  insert(channel: Channel, row: unknown, options?: WriteOptions): Promise<UserRow> {
    const { level } = this;
    const key = checkOptions(this.table, 'insert', options);
    const generated = this.generatedUnder(key);
    const cells = level.encode(row, generated);
    const rows = new Batches(level);
    const shape = listOf<number[]>();
    level.flatten(row as UserRow, cells, rows, generated, shape);
    // Without a key, what is stored is what was sent, so the node need not send it back.
    const mutation: Mutation = listOf(MUTATE.insert, rows.batches, key !== undefined);
    return this.send(channel, 'insert', cells, mutation, options, (result) => {
      const stored = key === undefined ? rows.batches : storedBatches(result);
      return rows.matches(stored) ? level.nest(rows.reader(stored), shape) : level.decode(stored[0][1][0]);
    });
  }

  put(channel: Channel, row: unknown, options?: WriteOptions): Promise<UserRow> {
    const key = checkOptions(this.table, 'put', options);
    const cells = this.encodePut(row, this.generatedUnder(key));
    const mutation: Mutation = listOf(
      MUTATE.put,
      listOf(this.table.index, listOf(cells)),
      this.keep,
      key !== undefined,
    );
    return this.send(
      channel,
      'put',
      cells,
      mutation,
      options,
      key === undefined ? () => this.level.decode(cells) : this.readRow,
    );
  }

  upsert(channel: Channel, row: unknown, options?: UpsertOptions<unknown>): Promise<UserRow> {
    const key = checkOptions(this.table, 'upsert', options);
    const cells = this.encodeUpsert(row, this.generatedUnder(key));
    if (options?.update === undefined) {
      throw invalidCall(
        this.table,
        'upsert',
        'update must say what to change in a row that exists; {} leaves it alone',
      );
    }
    const edits = this.edits.fromPatch(options.update, pickCells(cells, this.table.key));
    return this.send(channel, 'upsert', cells, [MUTATE.upsert, this.table.index, cells, edits], options, this.readRow);
  }

  insertMany(channel: Channel, rows: unknown, options?: WriteOptions): Promise<number> {
    const { level } = this;
    const mutation = ({ batches }: Batches): Mutation => [MUTATE.insert, batches, false];
    return this.load(channel, { method: 'insertMany', level, encode: level.encode, mutation }, rows, options);
  }

  putMany(channel: Channel, rows: unknown, options?: WriteOptions): Promise<number> {
    const mutation = ({ batches }: Batches): Mutation => [MUTATE.put, batches[0], this.keep, false];
    return this.load(
      channel,
      { method: 'putMany', level: this.level, encode: this.encodePut, mutation },
      rows,
      options,
    );
  }

  /** Reads the row out of the answer to a write that returns one. */
  private readonly readRow = (result: WriteResult): UserRow => this.level.decode(storedBatches(result)[0][1][0]);

  private load(channel: Channel, kind: LoadKind, rows: unknown, options: WriteOptions | undefined): Promise<number> {
    const generated = this.generatedUnder(checkOptions(this.table, kind.method, options));
    // Each step takes a budget of its own; this one only refuses bad options before any row is read.
    channel.budget(options);
    if (typeof rows !== 'object' || rows === null || !(Symbol.iterator in rows || Symbol.asyncIterator in rows)) {
      throw invalidCall(this.table, kind.method, `expected an iterable of rows, got ${describeValue(rows)}`);
    }
    return channel.load(kind, rows as RowSource, generated, options);
  }

  private send(
    channel: Channel,
    method: Method,
    cells: Cells,
    mutation: Mutation,
    options: WriteOptions | undefined,
    finish: (result: WriteResult) => UserRow,
  ): Promise<UserRow> {
    const { table } = this;
    const idempotencyKey =
      options?.idempotencyKey && scopedKey(options.idempotencyKey, table, method, [pickCells(cells, table.key)]);
    return channel.write({ mutation, budget: channel.budget(options), idempotencyKey, filter: undefined }, finish);
  }

  private generatedUnder(idempotencyKey: string | undefined): Generated {
    return idempotencyKey === undefined ? this.fresh : repeatableValues(this.fresh, this.table, idempotencyKey);
  }
}
