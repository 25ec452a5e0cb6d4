import { hashOf, type StoredSegment } from '../../persistence/objects/manifest.ts';
import type { Series } from '../../persistence/objects/series.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { decodeSegment, encodeSegment } from '../../storage/segment-format.ts';
import { Segment } from '../../storage/segment.ts';
import type { Base, Findings, Job, Problem, Rewritten } from './job.ts';
import { encodeInKeyOrder } from './key-order.ts';
import { LIST, Lists } from './lists.ts';
import { Problems } from './problems.ts';
import type { SpillWriter } from './spill.ts';

/** What one task works with: the job's tables, the earlier spills, its own spill, and what it has found. */
export class Workshop extends Lists {
  readonly job: Job;
  readonly out: SpillWriter;
  readonly found: Problems;
  readonly rewritten: Rewritten[] = [];
  private readonly baseSegments: ReadonlyMap<string, StoredSegment>;
  private series: Series | undefined = undefined;

  constructor(job: Job, findings: Findings, out: SpillWriter) {
    super(buildModel(job.schema), job.partitions, findings);
    this.job = job;
    this.out = out;
    this.found = new Problems(job.rejects);
    this.baseSegments = new Map(job.base?.segments.map((each) => [`${each.partition} ${each.table}`, each]));
  }

  add(kind: number, table: TableModel, partition: number, cells: Cells, origin: number): void {
    this.out.add(this.listOf(kind, table, partition), cells, origin);
  }

  isChanged(table: TableModel, partition: number): boolean {
    return [LIST.puts, LIST.deletes, LIST.retired].some((kind) => this.has(kind, table, partition));
  }

  report(problem: Problem): void {
    this.found.report(problem);
  }

  async baseSegment(table: TableModel, partition: number): Promise<Segment> {
    const stored = this.baseSegments.get(`${partition} ${table.name}`);
    if (stored === undefined) return new Segment(table, partition);
    this.series ??= await openSeries(this.job.base!);
    return decodeSegment(this.model, await this.series.download(stored));
  }

  /** As an earlier wave left it. */
  async finalSegment(table: TableModel, partition: number): Promise<Segment> {
    let saved: Uint8Array | undefined;
    this.each(LIST.saved, table, partition, ([path, start, bytes]) => {
      saved = this.spills.read({ path: path as string, start: start as number, bytes: bytes as number });
    });
    return saved === undefined ? this.baseSegment(table, partition) : decodeSegment(this.model, saved);
  }

  /** Its stamps are lost. */
  save(segment: Segment): void {
    const { table, partition, size } = segment;
    const { isCanonical } = this.job;
    segment.stamps.values.fill(0);
    const bytes = isCanonical ? encodeInKeyOrder(segment) : encodeSegment(segment);
    const extent = this.out.append(bytes);
    this.add(LIST.saved, table, partition, [extent.path, extent.start, extent.bytes], 0);
    this.rewritten.push({
      table: table.name,
      partition,
      rows: size,
      hash: isCanonical ? hashOf(bytes) : '',
      ...extent,
    });
  }
}

/** Loaded on demand, since every worker's start is time that a short job waits. */
async function openSeries({ bucket, name }: Base): Promise<Series> {
  const { openBucket } = await import('../../platform/buckets.ts');
  const { Series } = await import('../../persistence/objects/series.ts');
  return new Series(await openBucket(bucket), 'dataset', name);
}
