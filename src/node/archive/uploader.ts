import type { Bucket } from '../../base/bucket.ts';
import { GridError } from '../../base/errors.ts';
import type { Clock } from '../../base/host.ts';
import { Queue } from '../../base/queue.ts';
import { hashOf, isDraftId, isStoredSegment } from '../../persistence/objects/manifest.ts';
import { Series, TRANSFERS } from '../../persistence/objects/series.ts';
import { isLive } from '../../schema/standing.ts';
import { segmentAt } from '../../storage/segment-at.ts';
import { encodeSegment } from '../../storage/segment-format.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Viewpoint } from '../../storage/viewpoint.ts';
import type { StoredSegment, UploadTask } from '../../wire/archive.ts';
import { SCHEMA_CHANGED } from '../../wire/migrations.ts';
import type { Pinned } from '../../wire/moments.ts';
import { NOT_LEADER, type Serving } from '../serving.ts';
import type { Encoded, Parcel, Spool } from './spool.ts';

const SLICE_MS = 2;

/** What a segment's bytes hashed to, when it had changed this many times. */
interface Fingerprint {
  readonly changes: number;
  readonly hash: string;
}

/** A leader's share of a backup: it encodes its partitions at the pinned moment, and uploads what the bucket lacks. */
export class Uploader {
  private readonly bucket: Bucket;
  private readonly clock: Clock;
  private readonly spool: Spool;
  /** Spares the next backup from encoding what has not changed. */
  private readonly fingerprints: WeakMap<Segment, Fingerprint> = new WeakMap();
  private readonly waiting: Set<(error: Error) => void> = new Set();
  private node: Serving | undefined = undefined;

  constructor(bucket: Bucket, clock: Clock, spool: Spool) {
    this.bucket = bucket;
    this.clock = clock;
    this.spool = spool;
  }

  /** Names the present incarnation. One that has ended will never give the rows that its uploads wait for. */
  follow(node: Serving | undefined): void {
    if (node === this.node) return;
    this.node = node;
    for (const fail of this.waiting) fail(lostPartition());
  }

  async upload(node: Serving, task: UploadTask): Promise<StoredSegment[]> {
    if (!isWellFormed(task, node.store.partitionCount)) throw malformed();
    const reusable = new Map(task.reusable.map((segment) => [segment.hash, segment]));
    const sender = new Sender(new Series(this.bucket, 'backup', task.name));
    const stored: StoredSegment[] = [];
    try {
      await this.spool.clear();
      for (const partition of task.partitions) {
        if (sender.hasFailed) break;
        const batch: Encoded[] = [];
        await this.visit(node, partition, task, (segment) => {
          const found = this.encodeUnlessStored(segment, reusable, task.draft);
          if ('segment' in found) batch.push(found);
          stored.push('segment' in found ? found.segment : found);
        });
        if (batch.length > 0) sender.send(await this.spool.hold(batch));
      }
    } finally {
      await sender.finish();
    }
    return stored;
  }

  /** Shows `see` each segment that had rows at that moment, a few milliseconds' worth at a time. */
  private async visit(
    node: Serving,
    partition: number,
    { pinned, version }: UploadTask,
    see: (segment: Segment) => void,
  ): Promise<void> {
    const tables = node.store.schema.stored.filter(isLive);
    for (let next = 0; next < tables.length;) {
      await this.atPinned(node, partition, pinned, (viewpoint) => {
        if (node.store.schema.version !== version) return;
        const until = this.clock.monotonic() + SLICE_MS;
        do {
          const segment = segmentAt(viewpoint, tables[next++], partition);
          if (segment !== undefined && segment.size > 0) see(segment);
        } while (next < tables.length && this.clock.monotonic() < until);
      });
      if (node.store.schema.version !== version) throw new GridError('CONFLICT', SCHEMA_CHANGED);
    }
  }

  private atPinned(
    node: Serving,
    partition: number,
    pinned: Pinned,
    use: (viewpoint: Viewpoint) => void,
  ): Promise<void> {
    let fail!: (error: unknown) => void;
    const used = new Promise<void>((resolve, reject) => {
      this.waiting.add((fail = reject));
      if (node !== this.node) return reject(lostPartition());
      node.work.addAfterIo(() => {
        const leadership = node.leaderships.byPartition[partition];
        if (leadership?.isOpen !== true) return reject(lostPartition());
        node.reading.atPinned(pinned, [leadership], (viewpoint) => {
          if (viewpoint instanceof GridError) reject(new GridError('CONFLICT', viewpoint.message));
          else resolve(use(viewpoint));
        });
      });
    });
    return used.finally(() => this.waiting.delete(fail));
  }

  private encodeUnlessStored(
    segment: Segment,
    reusable: ReadonlyMap<string, StoredSegment>,
    draft: string,
  ): StoredSegment | Encoded {
    const { table, partition, size: rows, changes } = segment;
    const known = this.fingerprints.get(segment);
    if (known?.changes === changes && reusable.has(known.hash)) return reusable.get(known.hash)!;
    const bytes = encodeSegment(segment);
    const hash = hashOf(bytes);
    this.fingerprints.set(segment, { changes, hash });
    const stored = { table: table.name, partition, rows, bytes: bytes.length, hash, draft };
    return reusable.get(hash) ?? { segment: stored, bytes };
  }
}

/** Uploads parcels, a few at a time. After a failure it only discards them. */
class Sender {
  private readonly series: Series;
  private readonly parcels: Queue<Parcel> = new Queue();
  private readonly workers: Promise<void>[] = [];
  private readonly failures: unknown[] = [];
  private working: number = 0;

  constructor(series: Series) {
    this.series = series;
  }

  get hasFailed(): boolean {
    return this.failures.length > 0;
  }

  send(parcel: Parcel): void {
    this.parcels.push(parcel);
    if (this.working < TRANSFERS) this.workers.push(this.work());
  }

  async finish(): Promise<void> {
    await Promise.all(this.workers);
    if (this.hasFailed) throw this.failures[0];
  }

  private async work(): Promise<void> {
    this.working++;
    while (this.parcels.length > 0) {
      const parcel = this.parcels.shift()!;
      try {
        for (const { segment, bytes } of this.hasFailed ? [] : await parcel.open()) {
          await this.series.upload(segment.draft, segment, bytes, segment.hash);
        }
      } catch (error) {
        this.failures.push(error);
      }
      await parcel.discard();
    }
    this.working--;
  }
}

function isWellFormed({ partitions, pinned, draft, reusable }: UploadTask, partitionCount: number): boolean {
  return (
    [partitions, pinned, reusable].every(Array.isArray) &&
    partitions.length <= partitionCount &&
    [...partitions, pinned[0], pinned[1]].every(Number.isSafeInteger) &&
    isDraftId(draft) &&
    reusable.every(isStoredSegment)
  );
}

function lostPartition(): GridError {
  return new GridError('CONFLICT', NOT_LEADER);
}

export function malformed(): GridError {
  return new GridError('INVALID_QUERY', 'the request is malformed, in what it asks of the bucket');
}
