import { mapParallel } from '../../base/parallel.ts';
import { parentsFirst, runsOf } from '../../base/parents-first.ts';
import { sum } from '../../base/sum.ts';
import type { Grid, Transaction } from '../../client/api.ts';
import type { CallOptions } from '../../client/cluster-link.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { Link } from '../../client/link/link.ts';
import { restoreSegments } from '../../client/loads/load-segments.ts';
import { BulkError } from '../../client/writes/bulk-error.ts';
import type { Cells } from '../../schema/cell.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { TableModel } from '../../schema/model.ts';
import { isLive } from '../../schema/standing.ts';
import { tableGroups } from '../../schema/table-groups.ts';
import { decodeSegment } from '../../storage/segment-format.ts';
import { MUTATE } from '../../wire/requests.ts';
import type { Checked } from '../check/check-files.ts';
import type { Rewritten } from '../check/job.ts';
import type { Progress } from '../progress.ts';
import { exactRowReader, type ExactRow } from './exact-values.ts';
import { isCyclic, RowGraph } from './row-graph.ts';

/** Large, since a batch is split over every partition. */
const BATCH_ROWS = 16_000;
/** A batch can be as large as a cycle is. */
const TRANSACTION_TIMEOUT_MS = 60_000;

const TABLES_AT_A_TIME = 8;

/** The cluster as it was when the check began. */
export interface Target {
  readonly grid: Grid;
  readonly link: Link;
  readonly schema: SchemaJSON;
  /** The tables that have rows. */
  readonly live: readonly string[];
}

export interface LoadOptions extends CallOptions {
  readonly replace?: boolean;
  readonly progress?: Progress;
}

/** Stores checked rows in a grid, and keeps count of what it stored. */
export class Loader {
  private readonly target: Target;
  private readonly options: LoadOptions;
  private readonly call: CallOptions;
  private readonly stored: Map<string, number> = new Map();
  private inDoubt: number = 0;

  constructor(target: Target, options: LoadOptions) {
    this.target = target;
    this.options = options;
    this.call = { signal: options.signal, timeoutMs: options.timeoutMs };
  }

  /**
   * Throws if a table is read-only, or the token may not write it, which would otherwise show only once its parents are
   * stored. It asks by an update at stamp 0, which no row has.
   */
  async checkWritable(checked: Checked): Promise<void> {
    const { link } = this.target;
    const { model, spills } = checked.lists;
    await mapParallel(filledTables(checked), TABLES_AT_A_TIME, async (table) => {
      const [place] = segmentsOf(checked, table);
      const key = decodeSegment(model, spills.read(place)).readColumns(1, table.key);
      try {
        await link.write(
          place.partition,
          [MUTATE.update, table.index, { key, stamp: 0 }, [], false],
          link.budget(this.call),
        );
      } catch (error) {
        if (!hasCode(error, 'NOT_FOUND') && !hasCode(error, 'CONFLICT')) throw error;
      }
    });
  }

  async load(checked: Checked): Promise<void> {
    const filled = filledTables(checked);
    this.options.progress?.began('storing', sum(filled.map((table) => rowCount(checked, table))));
    const whole = filled.filter((table) => reachedFrom([table]).every(({ name }) => !this.target.live.includes(name)));
    const loaded = whole.length > 0 && (await this.loadWhole(checked, whole)) ? whole : [];
    for (const tables of tableGroups(filled.filter((table) => !loaded.includes(table)))) {
      if (isCyclic(tables)) await this.storeParentsFirst(checked, tables);
      else await this.store(tables[0], rowsOf(checked, tables[0], this.options.progress));
    }
  }

  /** For after a failure. */
  describeStored(): string {
    const counts = [...this.stored].filter(([, rows]) => rows > 0).map(([table, rows]) => `${table} ${rows}`);
    if (counts.length === 0 && this.inDoubt === 0) return 'Nothing was stored.';
    return [
      `Rows stored: ${counts.join(', ') || 'none for certain'}`,
      ...(this.inDoubt > 0 ? [`${this.inDoubt} more may have been`] : []),
      'to finish, import again with --replace.',
    ].join('; ');
  }

  /** Empty tables take their segments as they are, at one stamp. False if the cluster wants rows one by one. */
  private async loadWhole(checked: Checked, tables: readonly TableModel[]): Promise<boolean> {
    const { lists } = checked;
    const { link, schema } = this.target;
    const held = reachedFrom(tables).flatMap((table) => [table, ...table.entryTables]);
    const segments = held.flatMap((table) => segmentsOf(checked, table));
    const places = new Map(
      segments.map((each) => [
        { table: each.table, partition: each.partition, bytes: each.bytes, hash: each.hash },
        each,
      ]),
    );
    const set = {
      schema,
      partitions: lists.partitions,
      tables: held.map(({ name }) => name),
      segments: [...places.keys()],
    };
    const read = (segment: (typeof set.segments)[number]): Promise<Uint8Array> => {
      const place = places.get(segment)!;
      if (lists.model.tableByName.has(place.table)) this.options.progress?.advance(place.rows);
      return Promise.resolve(lists.spills.read(place));
    };
    try {
      await restoreSegments(link, { ...set, read }, this.call);
    } catch (error) {
      // Someone has written meanwhile, or the token may write rows but not load tables.
      if (hasCode(error, 'PRECONDITION_FAILED') || hasCode(error, 'UNAUTHORIZED')) return false;
      if (hasCode(error, 'OUTCOME_UNKNOWN')) this.inDoubt = sum(tables.map((table) => rowCount(checked, table)));
      throw error;
    }
    for (const table of tables) this.count(table, rowCount(checked, table));
    return true;
  }

  /** Rows on one cycle share a batch. */
  private async storeParentsFirst({ lists }: Checked, tables: readonly TableModel[]): Promise<void> {
    const graph = new RowGraph(lists, tables);
    const readers = new Map(tables.map((table) => [table, exactRowReader(table)]));
    const groups = parentsFirst(graph.size, (row) => graph.parentsOf(row).map(([parent]) => parent));
    for (const run of runsOf(groups, BATCH_ROWS)) {
      const batch = new Map<TableModel, ExactRow[]>();
      for (const [rows, slot] of run.map((row) => graph.at(row))) {
        const values = readers.get(rows.table)!(rows.read(slot));
        if (!batch.get(rows.table)?.push(values)) batch.set(rows.table, [values]);
      }
      if (batch.size > 1) await this.storeTogether(batch);
      else for (const [table, rows] of batch) await this.store(table, rows);
      this.options.progress?.advance(run.length);
    }
  }

  private async store(table: TableModel, rows: Iterable<ExactRow>): Promise<void> {
    try {
      this.count(table, await this.send(this.target.grid, table, rows, this.call));
    } catch (error) {
      if (!(error instanceof BulkError)) throw error;
      this.count(table, error.stored);
      this.inDoubt = error.inDoubt.length;
      throw error.cause;
    }
  }

  /** Rows of several tables may refer to each other, and foreign keys are judged when a transaction ends. */
  private async storeTogether(batch: ReadonlyMap<TableModel, readonly ExactRow[]>): Promise<void> {
    const storeAll = async (tx: Transaction): Promise<void> => {
      for (const [table, rows] of batch) await this.send(tx, table, rows);
    };
    try {
      await this.target.grid.transaction(storeAll, { signal: this.call.signal, timeoutMs: TRANSACTION_TIMEOUT_MS });
    } catch (error) {
      if (hasCode(error, 'OUTCOME_UNKNOWN')) this.inDoubt = sum([...batch.values()].map(({ length }) => length));
      throw error instanceof BulkError ? error.cause : error;
    }
    for (const [table, rows] of batch) this.count(table, rows.length);
  }

  private send(
    { tables }: Pick<Transaction, 'tables'>,
    { name }: TableModel,
    rows: Iterable<ExactRow>,
    call?: CallOptions,
  ): Promise<number> {
    return tables[name][this.options.replace ? 'putMany' : 'insertMany'](rows, call);
  }

  private count({ name }: TableModel, rows: number): void {
    this.stored.set(name, (this.stored.get(name) ?? 0) + rows);
  }
}

/** These tables, and all that following references from them leads to. */
export function reachedFrom(tables: readonly TableModel[]): TableModel[] {
  const reached = new Set(tables);
  for (const { references } of reached) for (const { to } of references.filter(isLive)) reached.add(to);
  return [...reached];
}

export function rowCount(checked: Checked, table: TableModel): number {
  return sum(segmentsOf(checked, table).map(({ rows }) => rows));
}

function filledTables(checked: Checked): TableModel[] {
  return checked.lists.model.tables.filter((table) => segmentsOf(checked, table).length > 0);
}

function segmentsOf({ segments }: Checked, { name }: TableModel): Rewritten[] {
  return segments.filter(({ table, rows }) => table === name && rows > 0);
}

function* rowsOf(checked: Checked, table: TableModel, progress: Progress | undefined): Generator<ExactRow> {
  const { model, spills } = checked.lists;
  const read: (cells: Cells) => ExactRow = exactRowReader(table);
  for (const place of segmentsOf(checked, table)) {
    const segment = decodeSegment(model, spills.read(place));
    for (let slot = 1; slot < segment.end; slot++) yield read(segment.read(slot));
    progress?.advance(place.rows);
  }
}
