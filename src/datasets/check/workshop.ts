import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hashOf, type StoredSegment } from '../../persistence/objects/manifest.ts';
import { Series } from '../../persistence/objects/series.ts';
import { openBucket } from '../../platform/buckets.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { Cells } from '../../schema/cell.ts';
import type { ReferenceModel, SchemaModel, TableModel } from '../../schema/model.ts';
import { decodeSegment } from '../../storage/segment-format.ts';
import { Segment } from '../../storage/segment.ts';
import { encodeInKeyOrder } from '../key-order.ts';
import type { Job, Problem, Rewritten } from './job.ts';
import { hasList, readList, type Spill, type SpillWriter } from './spill.ts';

/**
 * A table's lists in each partition: rows to store; keys that a file deletes; keys that go as a consequence; and, for
 * a locator, the keys whose partition must be looked up.
 */
export const LIST = { puts: 0, deletes: 1, retired: 2, locatePuts: 3, locateDeletes: 4 } as const;
const FIRST_REFERENCE_LIST = 5;

/** The list, of the referring table, that asks for a reference's targets. */
export function needsOf({ index }: ReferenceModel): number {
  return FIRST_REFERENCE_LIST + index;
}

/** What one task works with: the job's tables, the earlier spills, its own spill, and what it has found. */
export class Workshop {
  readonly job: Job;
  readonly model: SchemaModel;
  readonly rewritten: Rewritten[] = [];
  first: Problem | undefined = undefined;
  problems: number = 0;
  private readonly spills: readonly Spill[];
  private readonly out: SpillWriter;
  private readonly baseSegments: ReadonlyMap<string, StoredSegment>;
  private kindsPresent: ReadonlySet<number> | undefined = undefined;
  private series: Series | undefined = undefined;

  constructor(job: Job, spills: readonly Spill[], out: SpillWriter) {
    this.job = job;
    this.model = buildModel(job.schema);
    this.spills = spills;
    this.out = out;
    this.baseSegments = new Map(job.base?.segments.map((each) => [`${each.partition} ${each.table}`, each]));
  }

  add(kind: number, table: TableModel, partition: number, cells: Cells, origin: number): void {
    this.out.add(this.listOf(kind, table, partition), cells, origin);
  }

  has(kind: number, table: TableModel, partition: number): boolean {
    return hasList(this.spills, this.listOf(kind, table, partition));
  }

  anywhere(kind: number, table: TableModel): boolean {
    const { partitions } = this.job;
    this.kindsPresent ??= new Set(
      this.spills.flatMap(({ tails }) => Array.from(tails.keys(), (list) => list - (list % partitions))),
    );
    return this.kindsPresent.has(this.listOf(kind, table, 0));
  }

  each(kind: number, table: TableModel, partition: number, visit: (cells: Cells, origin: number) => void): void {
    readList(this.spills, this.listOf(kind, table, partition), visit);
  }

  isChanged(table: TableModel, partition: number): boolean {
    return [LIST.puts, LIST.deletes, LIST.retired].some((kind) => this.has(kind, table, partition));
  }

  report(problem: Problem): void {
    this.problems++;
    if (this.first === undefined || problem.origin < this.first.origin) this.first = problem;
  }

  async baseSegment(table: TableModel, partition: number): Promise<Segment> {
    const stored = this.baseSegments.get(`${partition} ${table.name}`);
    if (stored === undefined) return new Segment(table, partition);
    const { bucket, name } = this.job.base!;
    this.series ??= new Series(await openBucket(bucket), 'dataset', name);
    return decodeSegment(this.model, await this.series.download(stored));
  }

  /** As an earlier wave left it. */
  async finalSegment(table: TableModel, partition: number): Promise<Segment> {
    if (!this.isChanged(table, partition)) return this.baseSegment(table, partition);
    return decodeSegment(this.model, await readFile(this.pathOf(table, partition)));
  }

  async save(segment: Segment): Promise<void> {
    const { table, partition, size } = segment;
    const [path, bytes] = [this.pathOf(table, partition), encodeInKeyOrder(segment)];
    await writeFile(path, bytes);
    this.rewritten.push({ table: table.name, partition, rows: size, bytes: bytes.length, hash: hashOf(bytes), path });
  }

  private pathOf({ index }: TableModel, partition: number): string {
    return join(this.job.scratch, `segment-${index}-${partition}`);
  }

  private listOf(kind: number, { index }: TableModel, partition: number): number {
    return (kind * this.model.stored.length + index) * this.job.partitions + partition;
  }
}
