import { sumBy } from '../../base/sum.ts';
import { pickCells, type Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { refersAcrossPartitions } from '../../schema/table-groups.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { WriteOptions } from '../api.ts';
import type { Budget } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { mutate } from '../transactions/mutations.ts';
import type { Transactor } from '../transactions/transactor.ts';
import { BulkRun, JOINT_ROWS, type Step } from './bulk-run.ts';
import type { LoadKind, RowSource } from './channel.ts';
import { holdDivision } from './division.ts';
import { recallWrite } from './earlier-steps.ts';
import type { Generated } from './generated.ts';
import { scopedKey } from './options.ts';
import { type Placed, placeRows } from './placement.ts';
import { PREFETCHED_ROWS, prefetchRows } from './prefetch.ts';
import type { UserRow } from './row-encoder.ts';
import { keyAt, Share, sharesParentsFirst } from './shares.ts';

const BATCH_ROWS = 16_384;
const BATCH_BYTES = 4 * 1024 * 1024;
const STALLED_INPUT_CHECK_MS = 100;

/**
 * One call of `insertMany` or `putMany`. Rows are converted while the nodes work on earlier ones: a long array a
 * partition at a time, and any other iterable a batch at a time. A short array is one batch. Rows that have entries,
 * or refer to each other across partitions, go in transactions.
 */
export class BulkLoad {
  private readonly transactor: Transactor;
  private readonly link: Link;
  private readonly kind: LoadKind;
  private readonly table: TableModel;
  private readonly generated: Generated;
  private readonly options: WriteOptions | undefined;
  private readonly run: BulkRun;
  private readonly partitionCount: number;
  private shares: Map<number, Share> = new Map();
  /** Where puts of one key can name different partitions, they all join the share of the first, to keep their order. */
  private readonly shareByKey: Map<unknown, Share> | undefined;
  /** An earlier call under its key may have gone the other way. This one then takes transactions, which always do. */
  private readonly mayHaveRerouted: boolean;
  private readonly version: number;
  private read: number = 0;
  private batchStart: number = 0;
  private batchBytes: number = 0;
  private round: number = 0;

  constructor(transactor: Transactor, kind: LoadKind, generated: Generated, options: WriteOptions | undefined) {
    const { link } = transactor;
    this.transactor = transactor;
    this.link = link;
    this.kind = kind;
    this.table = kind.level.view.table;
    this.generated = generated;
    this.options = options;
    this.run = new BulkRun(link, this.table, kind.method, options);
    this.partitionCount = link.map.partitions.length;
    this.version = link.schema!.version;
    this.mayHaveRerouted = this.table.wasRerouted && options?.idempotencyKey !== undefined;
    this.shareByKey = kind.method === 'putMany' && this.table.locator !== undefined ? new Map() : undefined;
  }

  async load(rows: RowSource): Promise<number> {
    await (Array.isArray(rows) ? this.loadArray(rows) : this.stream(rows));
    return this.run.result();
  }

  private async loadArray(rows: readonly unknown[]): Promise<void> {
    const isLong = rows.length > BATCH_ROWS && !refersAcrossPartitions(this.table) && this.shareByKey === undefined;
    const placed = isLong ? placeRows(this.table, rows, this.partitionCount) : undefined;
    if (placed) await this.beforeFirstStep(true);
    if (placed) return this.run.send(this.stepsOf(await this.unstored(this.convertOnDemand(placed))));
    for (let at = 0; at < rows.length && !this.run.failed; at++) this.add(rows[at]);
    return this.sendBatch();
  }

  private *convertOnDemand(placed: Iterable<Placed>): Generator<Share> {
    const { kind, generated, run } = this;
    for (const { partition, rows, positions } of placed) {
      const share = new Share(kind.level, positions);
      share.partitions.add(partition);
      let at = 0;
      try {
        for (; at < positions.length && !run.failed; at++) {
          if (at % PREFETCHED_ROWS === 0) prefetchRows(this.table, rows, at);
          const row = rows[at];
          kind.level.flatten(row, kind.encode(row, generated), share.rows, generated);
        }
      } catch (error) {
        run.fail(error, positions[at]);
      }
      if (run.failed) run.leaveOut(positions);
      else yield share;
    }
  }

  private async stream(rows: RowSource): Promise<void> {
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
  private async *fillBatches(rows: RowSource): AsyncGenerator<void, void> {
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
      const { rows, positions } = this.shareOf(cells);
      const before = rows.bytes;
      this.kind.level.flatten(row as UserRow, cells, rows, this.generated);
      positions.push(position);
      this.batchBytes += rows.bytes - before;
    } catch (error) {
      this.run.fail(error, position);
      return true;
    }
    return this.isBatchFull;
  }

  private get isBatchFull(): boolean {
    return this.read - this.batchStart >= BATCH_ROWS || this.batchBytes >= BATCH_BYTES;
  }

  private shareOf(cells: Cells): Share {
    const { shareByKey } = this;
    if (shareByKey === undefined) return this.partitionShareOf(cells);
    const key = keyAt(cells, this.table.key);
    if (!shareByKey.has(key)) shareByKey.set(key, this.partitionShareOf(cells));
    return shareByKey.get(key)!;
  }

  private partitionShareOf(cells: Cells): Share {
    const partition = partitionOf(cells, this.table.partitionBy, this.partitionCount);
    let share = this.shares.get(partition);
    if (!share) {
      this.shares.set(partition, (share = new Share(this.kind.level)));
      share.partitions.add(partition);
    }
    return share;
  }

  private async sendBatch(): Promise<void> {
    const { shares, batchStart, read } = this;
    const isLarge = this.isBatchFull;
    this.shares = new Map();
    this.shareByKey?.clear();
    this.batchStart = read;
    this.batchBytes = 0;
    if (this.round === 0 && read > 0) await this.beforeFirstStep(isLarge);
    if (this.run.failed)
      return this.run.leaveOut(Array.from({ length: read - batchStart }, (_, at) => batchStart + at));
    const left = this.mayHaveRerouted ? await this.unstored(shares.values()) : [...shares.values()];
    const ordered = refersAcrossPartitions(this.table) && sharesParentsFirst(this.kind.level, left);
    if (ordered) for (const share of ordered) await this.run.send([this.stepOf(share, true)]);
    else await this.run.send(this.stepsOf(left));
    this.round++;
  }

  private async beforeFirstStep(isLarge: boolean): Promise<void> {
    const { table, options, run } = this;
    const key = scopedKey(options?.idempotencyKey, table, this.kind.method, []);
    if (key === undefined || run.failed) return;
    const division = { version: this.version, dependsOnSchema: isLarge || refersAcrossPartitions(table) };
    await holdDivision(this.transactor, key, division, this.link.budget(options)).catch((error) => run.fail(error));
  }

  /** Without the shares that were stored as plain steps, before a migration. */
  private async unstored(given: Iterable<Share>): Promise<Iterable<Share>> {
    if (!this.mayHaveRerouted) return given;
    const shares = [...given];
    try {
      const budget = this.link.budget(this.options);
      const earlier = await Promise.all(
        shares.map((share) => recallWrite(this.transactor, [...share.partitions][0], this.keyOf(share)!, budget)),
      );
      this.run.count(
        sumBy(
          shares.filter((_, at) => earlier[at] !== undefined),
          ({ positions }) => positions.length,
        ),
      );
      return shares.filter((_, at) => earlier[at] === undefined);
    } catch (error) {
      this.run.fail(error);
      return shares;
    }
  }

  /** Shares that need a transaction are joined, since its cost is mostly in the partitions that their entries go to. */
  private *stepsOf(shares: Iterable<Share>): Generator<Step> {
    let joint: Share | undefined;
    for (const share of shares) {
      const hasEntries = share.rows.batches.some(([index]) => this.link.tables[index].entryTables.length > 0);
      if (!hasEntries && !this.mayHaveRerouted) {
        yield this.stepOf(share, false);
        continue;
      }
      if (joint === undefined) joint = share;
      else joint.absorb(share);
      if (joint.rows.count < JOINT_ROWS && joint.rows.bytes < BATCH_BYTES) continue;
      yield this.stepOf(joint, true);
      joint = undefined;
    }
    if (joint !== undefined) yield this.stepOf(joint, true);
  }

  private keyOf({ rows }: Share): string | undefined {
    const { table, kind } = this;
    const key = this.options?.idempotencyKey;
    const rowKeys = key === undefined ? [] : rows.top.map((row) => pickCells(row, table.key));
    return scopedKey(key, table, kind.method, rowKeys, this.round);
  }

  private stepOf(share: Share, isJoint: boolean): Step {
    const { rows, partitions } = share;
    const idempotencyKey = this.keyOf(share);
    const mutation = this.kind.mutation(rows);
    const [partition] = partitions;
    const send = async (budget: Budget): Promise<number> => {
      if (!isJoint) return this.link.write<number>(partition, mutation, budget, idempotencyKey);
      const write = { mutation, budget, idempotencyKey, filter: undefined };
      return (await this.transactor.write(budget, idempotencyKey, (attempt) => mutate(attempt, write))) as number;
    };
    return { bytes: rows.bytes, partitions: partitions.size, send, input: share };
  }
}
