import { pickCells, type Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { describeValue } from '../../schema/value-error.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Mutation } from '../../wire/requests.ts';
import type { WriteOptions } from '../api.ts';
import type { Link } from '../link/link.ts';
import { BulkRun, type Step } from './bulk-run.ts';
import type { Generated } from './generated.ts';
import { Batches, type Level } from './nesting.ts';
import { invalidCall, scopedKey } from './options.ts';
import { placeRows, type Placed } from './placement.ts';
import type { RowEncoder, UserRow } from './row-encoder.ts';
import { needsWaves, parentsFirst } from './waves.ts';

const BATCH_ROWS = 16_384;
const BATCH_BYTES = 4 * 1024 * 1024;
const STALLED_INPUT_CHECK_MS = 100;

/** How `insertMany` and `putMany` differ. */
export interface LoadKind {
  readonly method: 'insertMany' | 'putMany';
  readonly level: Level;
  readonly encode: RowEncoder;
  mutation(rows: Batches): Mutation;
}

/** The rows of one batch that go to one partition. */
interface Share {
  readonly rows: Batches;
  readonly positions: number[];
}

type Shares = Map<number, Share>;

/**
 * One call of `insertMany` or `putMany`. Rows are converted while the nodes work on earlier ones: a long array a
 * partition at a time, and any other iterable a batch at a time. A short array is one batch.
 */
export class BulkLoad {
  private readonly link: Link;
  private readonly kind: LoadKind;
  private readonly table: TableModel;
  private readonly generated: Generated;
  private readonly options: WriteOptions | undefined;
  private readonly run: BulkRun;
  private readonly partitionCount: number;
  private shares: Shares = new Map();
  private read: number = 0;
  private batchStart: number = 0;
  private batchBytes: number = 0;
  private round: number = 0;

  constructor(link: Link, kind: LoadKind, generated: Generated, options: WriteOptions | undefined) {
    this.link = link;
    this.kind = kind;
    this.table = kind.level.view.table;
    this.generated = generated;
    this.options = options;
    this.run = new BulkRun(link, this.table, kind.method, options);
    this.partitionCount = link.map.partitions.length;
  }

  async load(rows: unknown): Promise<number> {
    if (typeof rows !== 'object' || rows === null || !(Symbol.iterator in rows || Symbol.asyncIterator in rows)) {
      throw invalidCall(this.table, this.kind.method, `expected an iterable of rows, got ${describeValue(rows)}`);
    }
    if (Array.isArray(rows)) await this.loadArray(rows);
    else await this.stream(rows as Iterable<unknown> | AsyncIterable<unknown>);
    return this.run.result();
  }

  private loadArray(rows: readonly unknown[]): Promise<void> {
    const isLong = rows.length > BATCH_ROWS && !needsWaves(this.table);
    const placed = isLong ? placeRows(this.table, rows, this.partitionCount) : undefined;
    if (placed) return this.run.send(this.convertOnDemand(placed));
    for (let at = 0; at < rows.length && !this.run.failed; at++) this.add(rows[at]);
    return this.sendBatch();
  }

  private *convertOnDemand(placed: readonly (Placed | undefined)[]): Generator<Step> {
    const { kind, generated, run } = this;
    for (const [partition, share] of placed.entries()) {
      if (!share) continue;
      const { positions } = share;
      const rows = new Batches(kind.level);
      let at = 0;
      try {
        for (; at < positions.length && !run.failed; at++) {
          const row = share.rows[at] as UserRow;
          kind.level.flatten(row, kind.encode(row, generated), rows, generated);
        }
      } catch (error) {
        run.fail(error, positions[at]);
      }
      if (run.failed) run.leaveOut(positions);
      else yield this.stepOf(partition, { rows, positions });
    }
  }

  private async stream(rows: Iterable<unknown> | AsyncIterable<unknown>): Promise<void> {
    const filling = this.fillBatches(rows);
    let sending = Promise.resolve();
    for (let ended = false; !ended && !this.run.failed;) {
      // The frames of the batch before leave first.
      await new Promise<void>((resolve) => this.link.host.clock.yieldThen(resolve));
      ended = await this.unlessInterrupted(filling.next());
      // A later put of a key must not overtake an earlier one.
      await sending;
      sending = this.sendBatch();
    }
    await sending;
    // Lets the input clean up. One that is stalled does so once it moves again, and is not waited for.
    void filling.return();
  }

  /** Pauses whenever a batch is full. */
  private async *fillBatches(rows: Iterable<unknown> | AsyncIterable<unknown>): AsyncGenerator<void, void> {
    try {
      if (Symbol.asyncIterator in rows) {
        for await (const row of rows) if (this.add(row)) yield;
      } else for (const row of rows) if (this.add(row)) yield;
    } catch (error) {
      this.run.fail(error);
    }
  }

  /** Whether the input has ended. A stalled input does not hold up a failure, an abort or the client's closing. */
  private async unlessInterrupted(next: Promise<IteratorResult<void, void>>): Promise<boolean> {
    const budget = { deadline: Infinity, signal: this.options?.signal };
    while (!this.run.failed) {
      const check = this.link.pause(STALLED_INPUT_CHECK_MS, budget, 'stopped reading rows');
      const result = await Promise.race([next, check]).catch((error: unknown) => this.run.fail(error));
      if (result) return result.done === true;
    }
    return true;
  }

  /** Whether to stop reading for now. */
  private add(row: unknown): boolean {
    const position = this.read++;
    if (this.run.failed) return true;
    try {
      const cells = this.kind.encode(row, this.generated);
      const { rows, positions } = this.shareOf(this.shares, cells);
      const before = rows.bytes;
      this.kind.level.flatten(row as UserRow, cells, rows, this.generated);
      positions.push(position);
      this.batchBytes += rows.bytes - before;
    } catch (error) {
      this.run.fail(error, position);
      return true;
    }
    return this.read - this.batchStart >= BATCH_ROWS || this.batchBytes >= BATCH_BYTES;
  }

  private shareOf(shares: Shares, cells: Cells): Share {
    const partition = partitionOf(cells, this.table.partitionBy, this.partitionCount);
    let share = shares.get(partition);
    if (!share) shares.set(partition, (share = { rows: new Batches(this.kind.level), positions: [] }));
    return share;
  }

  private async sendBatch(): Promise<void> {
    const { shares, batchStart, read } = this;
    this.shares = new Map();
    this.batchStart = read;
    this.batchBytes = 0;
    if (this.run.failed)
      return this.run.leaveOut(Array.from({ length: read - batchStart }, (_, at) => batchStart + at));
    for (const wave of needsWaves(this.table) ? this.wavesOf(shares) : [shares]) {
      const steps = Array.from(wave, ([partition, share]) => this.stepOf(partition, share));
      this.round++;
      await this.run.send(steps);
    }
  }

  private wavesOf(shares: Shares): Shares[] {
    const rows = [...shares.values()].flatMap((share) => share.rows.top);
    const positions = [...shares.values()].flatMap((share) => share.positions);
    return parentsFirst(this.table, rows, this.partitionCount).map((members) => {
      const wave: Shares = new Map();
      for (const at of members) {
        const share = this.shareOf(wave, rows[at]);
        share.rows.add(this.kind.level, rows[at]);
        share.positions.push(positions[at]);
      }
      return wave;
    });
  }

  private stepOf(partition: number, { rows, positions }: Share): Step {
    const { table, kind } = this;
    const key = this.options?.idempotencyKey;
    const rowKeys = key === undefined ? [] : rows.top.map((row) => pickCells(row, table.key));
    const idempotencyKey = scopedKey(key, table, kind.method, rowKeys, this.round);
    return { partition, mutation: kind.mutation(rows), bytes: rows.bytes, idempotencyKey, positions };
  }
}
