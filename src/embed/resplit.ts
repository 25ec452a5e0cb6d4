import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mapParallel } from '../base/parallel.ts';
import type { SegmentSet } from '../client/loads/load-segments.ts';
import { markerIds } from '../commit/followed.ts';
import { hashOf } from '../persistence/objects/manifest.ts';
import { TRANSFERS } from '../persistence/objects/series.ts';
import { buildModel } from '../schema/build-model.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { publishedTableOf } from '../schema/published-table.ts';
import { addTo } from '../storage/past.ts';
import { decodeSegment, encodeSegment } from '../storage/segment-format.ts';
import { Segment } from '../storage/segment.ts';
import { hashCells, partitionOf } from '../wire/hash.ts';
import { PRIMARY, type PublishedRecord, type SegmentRef } from '../wire/loads.ts';

/** How much of a table is dealt out at a time. */
const ROUND_BYTES = 128 * 2 ** 20;

interface Filed extends SegmentRef {
  readonly offset: number;
}

/** Lends `use` the same rows in another number of partitions. They pass through a temporary file that has no name. */
export async function withResplit<Source extends SegmentRef, Result>(
  set: SegmentSet<Source>,
  partitions: number,
  use: (resplit: SegmentSet<Filed>) => Promise<Result>,
  roundBytes: number = ROUND_BYTES,
): Promise<Result> {
  const path = join(tmpdir(), `firngrid-${randomUUID()}`);
  const file = await open(path, 'ax+', 0o600);
  try {
    await unlink(path);
    const dealer = new Dealer(file, buildModel(set.schema), partitions);
    const segments: Filed[][] = [];
    for (const table of dealer.schema.stored) {
      const sources = set.segments.filter((segment) => segment.table === table.name);
      segments.push(await dealer.resplit(table, inRounds(sources, roundBytes), (source) => set.read(source, null)));
    }
    const { schema, tables } = set;
    return await use({ schema, tables, partitions, segments: segments.flat(), read: (filed) => dealer.read(filed) });
  } finally {
    await file.close();
  }
}

function inRounds<Source extends SegmentRef>(sources: readonly Source[], roundBytes: number): Source[][] {
  const rounds = new Map<number, Source[]>();
  let bytes = 0;
  for (const source of sources) addTo(rounds, Math.floor((bytes += source.bytes) / roundBytes), source);
  return [...rounds.values()];
}

class Dealer {
  readonly schema: SchemaModel;
  private readonly file: FileHandle;
  private readonly partitions: number;
  private length: number = 0;

  constructor(file: FileHandle, schema: SchemaModel, partitions: number) {
    this.file = file;
    this.schema = schema;
    this.partitions = partitions;
  }

  /** Each round files a piece for every new partition, and each partition's pieces are then joined. */
  async resplit<Source>(
    table: TableModel,
    rounds: readonly (readonly Source[])[],
    read: (source: Source) => Promise<Uint8Array>,
  ): Promise<Filed[]> {
    const pieces = new Map<number, Filed[]>();
    for (const round of rounds) {
      const targets: (Segment | undefined)[] = [];
      const target = (partition: number): Segment => (targets[partition] ??= new Segment(table, partition));
      await mapParallel(round, TRANSFERS, async (source) =>
        this.deal(decodeSegment(this.schema, await read(source)), target),
      );
      for (const piece of targets) if (piece !== undefined) addTo(pieces, piece.partition, await this.append(piece));
    }
    return mapParallel([...pieces.values()], 1, async (own) => (own.length === 1 ? own[0] : this.join(table, own)));
  }

  async read({ offset, bytes }: Filed): Promise<Uint8Array> {
    const { buffer, bytesRead } = await this.file.read(Buffer.alloc(bytes), 0, bytes, offset);
    return buffer.subarray(0, bytesRead);
  }

  private deal(source: Segment, target: (partition: number) => Segment): void {
    const { table } = source;
    if (table === publishedTableOf(this.schema)) return this.spreadRecords(source, target);
    const positions = [...table.partitionBy.keys()];
    for (const slot of source.liveSlots()) {
      const cells = source.readColumns(slot, table.partitionBy);
      if (table === this.schema.followed && (cells[0] as number) >= 0) this.spreadMarker(source, slot, target);
      else target(partitionOf(cells, positions, this.partitions)).insertCopy(source.hashAt(slot), source, slot);
    }
  }

  /** Every partition has a marker of what is followed, and they are all alike. */
  private spreadMarker(source: Segment, slot: number, target: (partition: number) => Segment): void {
    if (source.partition !== PRIMARY) return;
    const [, ...rest] = source.read(slot);
    markerIds(this.partitions).forEach((id, partition) =>
      target(partition).insert(hashCells([id], [0]), [id, ...rest], source.stamps.values[slot]),
    );
  }

  /** Every partition notes what is published. The new ones match no segment of it, so they are given no true hash. */
  private spreadRecords(source: Segment, target: (partition: number) => Segment): void {
    if (source.partition !== PRIMARY) return;
    for (const slot of source.liveSlots()) {
      const [dataset, text] = source.read(slot);
      const record = JSON.parse(text as string) as PublishedRecord;
      for (let partition = 0; partition < this.partitions; partition++) {
        const publication = partition === PRIMARY ? record.publication : null;
        const own: PublishedRecord = { ...record, hashes: record.hashes.map(() => ''), publication };
        target(partition).insert(source.hashAt(slot), [dataset, JSON.stringify(own)], source.stamps.values[slot]);
      }
    }
  }

  private async join(table: TableModel, pieces: readonly Filed[]): Promise<Filed> {
    const whole = new Segment(table, pieces[0].partition);
    for (const filed of pieces) {
      const piece = decodeSegment(this.schema, await this.read(filed));
      for (const slot of piece.liveSlots()) whole.insertCopy(piece.hashAt(slot), piece, slot);
    }
    return this.append(whole);
  }

  private async append(segment: Segment): Promise<Filed> {
    const bytes = encodeSegment(segment);
    const offset = this.length;
    await this.file.appendFile(bytes);
    this.length += bytes.length;
    return {
      table: segment.table.name,
      partition: segment.partition,
      bytes: bytes.length,
      hash: hashOf(bytes),
      offset,
    };
  }
}
