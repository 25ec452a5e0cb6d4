import { GridError, messageOf } from '../../base/errors.ts';
import type { Stamps } from '../../cluster/stamps.ts';
import { decodedSegments } from '../../partition/loaded-segments.ts';
import type { TableModel } from '../../schema/model.ts';
import { publishedTableOf } from '../../schema/published-table.ts';
import { encodeReplica } from '../../storage/segment-format.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import type {
  Load,
  LoadOrder,
  Obstacle,
  Piece,
  PublishedRecord,
  SegmentRef,
  Staging,
  Wanted,
} from '../../wire/loads.ts';
import type { Part, TableChange } from '../../wire/transactions.ts';
import { expect } from '../mutation-validator.ts';
import { isCurrent } from './admission.ts';
import { difference } from './difference.ts';
import { checkParents, inspected, unfit } from './inspect.ts';
import { checkClaim, tablesOf } from './order-check.ts';
import { recordsIn } from './published.ts';

/** The node's own bucket. It checks its arguments, which are a client's. */
export interface SegmentSource {
  segment(series: NonNullable<LoadOrder['series']>, segment: SegmentRef): Promise<Uint8Array | undefined>;
}

/** A segment on its way in. */
interface Arrival {
  readonly pieces: Uint8Array[];
  length: number;
  obstacle: Obstacle | null;
}

/** One partition's share of a load at its leader, from its first bytes until it is a part that can be prepared. */
export class StagedLoad {
  readonly order: LoadOrder;
  part: Part | undefined = undefined;
  private readonly id: string;
  private readonly store: Store;
  private readonly partition: number;
  /** Those whose rows are not known to stay as they are. */
  private readonly changing: readonly TableModel[];
  private readonly basis: Load;
  /** By position in the order. */
  private readonly arrivals: Map<number, Arrival> = new Map();
  private changedRows: number = 0;
  private fetchedBytes: number = 0;

  constructor(id: string, order: LoadOrder, store: Store, partition: number) {
    checkClaim(store, partition, order);
    this.id = id;
    this.order = order;
    this.store = store;
    this.partition = partition;
    const tables = tablesOf(store, order);
    const former = order.publishing === null ? undefined : recordsIn(store, partition).get(order.publishing.dataset);
    this.changing = tables.filter(({ name }) => former?.hashes[former.tables.indexOf(name)] !== this.hashOf(name));
    const watched = [...new Set([...tables, publishedTableOf(store.schema)])].map((table) => {
      const segment = this.stored(table);
      return [table.index, segment?.changes ?? 0, segment?.size ?? 0] as const;
    });
    this.basis = { tables: watched, segments: [], isRestore: order.publishing === null };
    order.segments.forEach(({ table }, position) => {
      if (this.changing.some(({ name }) => name === table))
        this.arrivals.set(position, { pieces: [], length: 0, obstacle: null });
    });
  }

  get isCurrent(): boolean {
    return isCurrent(this.store, this.partition, this.basis);
  }

  get wanted(): Wanted[] {
    return [...this.arrivals].flatMap(([position, { length, obstacle }]) =>
      length < this.order.segments[position].bytes ? [[position, length, obstacle] as const] : [],
    );
  }

  /** For when it has its part. */
  get report(): Staging {
    const { changedRows, fetchedBytes, store } = this;
    const needsClearing = this.part![0].some(([index, , deletes]) => {
      const { kind, referrers } = store.tables[index].table;
      return deletes.length > 0 && kind === 'dimension' && referrers.length > 0;
    });
    return { wanted: null, changedRows, fetchedBytes, needsClearing };
  }

  /** A piece that does not come next is a repeat, or was meant for an earlier leader. */
  take([position, offset, bytes]: Piece): void {
    const arrival = this.arrivals.get(position);
    if (arrival?.length !== offset || bytes.length === 0) return;
    expect(offset + bytes.length <= this.order.segments[position].bytes, "a segment's size");
    arrival.pieces.push(bytes);
    arrival.length += bytes.length;
  }

  /** What the node's own bucket does not give, for whatever reason, the client is asked for. */
  async fetch(source: SegmentSource | undefined): Promise<void> {
    const { series, segments } = this.order;
    if (series === null || source === undefined) return;
    const fetches = Array.from(this.arrivals, async ([position, arrival]) => {
      try {
        const bytes = await source.segment(series, segments[position]);
        if (bytes?.length !== segments[position].bytes) return;
        this.take([position, 0, bytes]);
        this.fetchedBytes += bytes.length;
      } catch (error) {
        arrival.obstacle = [error instanceof GridError ? error.code : 'UNAVAILABLE', messageOf(error)];
      }
    });
    await Promise.all(fetches);
  }

  /** Checks the segments, which have all arrived, and works out the part. Yields between its steps. */
  *work(stamps: Stamps): Generator<void, void> {
    const { store, partition } = this;
    const next = new Map<TableModel, Segment | undefined>(this.changing.map((table) => [table, undefined]));
    const changes: TableChange[] = [];
    const segments: Load['segments'][number][] = [];
    for (const table of this.changing) {
      const bytes = this.bytesOf(table);
      const segment = bytes && (yield* inspected(store, table, partition, bytes));
      const stored = this.stored(table);
      next.set(table, segment);
      if (stored !== undefined && stored.size > 0) {
        const change = yield* difference(stored, segment);
        if (this.count(change[1].length + change[2].length) > 0) changes.push(change);
      } else if (segment !== undefined && this.count(segment.size) > 0) {
        if (this.basis.isRestore && segment.lastStamp !== 0) passStamps(segment, stamps);
        // The log is read under later schemas, in which the names that it came with may be gone.
        const logged = encodeReplica(segment);
        decodedSegments.set(logged, segment);
        segments.push([table.index, logged]);
        changes.push([table.index, [], []]);
      }
    }
    for (const [{ references }, segment] of next) {
      for (const reference of references) {
        if (segment === undefined || reference.to.kind === 'dimension') continue;
        yield;
        checkParents(segment, reference, next.has(reference.to) ? next.get(reference.to) : this.stored(reference.to));
      }
    }
    this.arrivals.clear();
    this.part = [[...changes, ...this.recordChange()], [], [], [], { ...this.basis, segments }];
  }

  private count(rows: number): number {
    this.changedRows += rows;
    return rows;
  }

  private recordChange(): TableChange[] {
    const { publishing } = this.order;
    if (publishing === null) return [];
    const { dataset, tables, publication } = publishing;
    const { index } = publishedTableOf(this.store.schema);
    if (tables.length === 0) return [[index, [], [[dataset]]]];
    const hashes = tables.map((name) => this.hashOf(name));
    const record: PublishedRecord = { load: this.id, tables, hashes, publication };
    return [[index, [[dataset, JSON.stringify(record)]], []]];
  }

  private hashOf(name: string): string | null {
    return this.order.segments.find(({ table }) => table === name)?.hash ?? null;
  }

  private bytesOf({ name }: TableModel): Uint8Array | undefined {
    const pieces = this.arrivals.get(this.order.segments.findIndex(({ table }) => table === name))?.pieces;
    return pieces === undefined || pieces.length === 1 ? pieces?.[0] : Buffer.concat(pieces);
  }

  private stored({ index }: TableModel): Segment | undefined {
    return this.store.tables[index].segments[this.partition];
  }
}

/** Whatever is written after a restore must have a later stamp than the rows that it brought. */
function passStamps({ table, partition, lastStamp, end, stamps: { values } }: Segment, stamps: Stamps): void {
  if (!values.subarray(1, end).every((stamp) => Number.isSafeInteger(stamp) && stamp > 0))
    throw unfit(table, partition, 'its stamps are malformed');
  stamps.observeClient(lastStamp);
  if (stamps.latest < lastStamp) throw unfit(table, partition, "its rows are dated far ahead of this node's clock");
}
