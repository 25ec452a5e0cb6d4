import type { AccessPath, IndexPath, Pin } from '../plan/access-path.ts';
import { partitionPositions } from '../plan/keys.ts';
import type { Params } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import type { ReferenceModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { TableStore } from '../storage/store.ts';
import { partitionOf } from '../wire/hash.ts';
import { type Context, SLICE_WORK } from './context.ts';
import { Groups } from './groups.ts';
import { boundOf, END, pinnedTuples, START } from './index-ranges.ts';
import { type Head, IndexSpan } from './index-span.ts';
import type { Kernels } from './kernels.ts';
import { LEAST_FACTS, Memos } from './memos.ts';
import type { Sink, Steps } from './sink.ts';
import { type Places, Traversal, type TraversalSetting } from './traversal.ts';
import { Rewind } from './versions/rewind.ts';

/** An index is used for this many rows without weighing it against a scan. */
const FEW_ROWS = 256;
/** Rows are picked from an index all at once, so that none can move past the reader; this bounds that step. */
const MOST_PICKED = 131_072;
/** A scan reads about this many rows in the time that an index gives one. */
const SCAN_ADVANTAGE = 16;
/** Less so when the index also spares a sort. */
const SORTING_SCAN_ADVANTAGE = 4;
/** A search of an index, with what leads up to it, counted in rows that it gives. */
const SEEK_ROWS = 8;
const MOST_SEEKS = 8192;
/** Enough to meet a copy that many rows reach. */
const PROBE_WORK = 20_000;

/** Most runs are given one list, of all the partitions that the node leads. */
let masked: { readonly partitions: readonly number[]; readonly mask: Uint8Array } | undefined;

function maskOf(partitions: readonly number[], partitionCount: number): Uint8Array {
  if (masked?.partitions === partitions) return masked.mask;
  masked = { partitions, mask: new Uint8Array(partitionCount) };
  for (let at = 0; at < partitions.length; at++) masked.mask[partitions[at]] = 1;
  return masked.mask;
}

/** One run of a plan: it chooses the way to the rows, and leads them to a sink. */
export class Run {
  private readonly kernels: Kernels;
  private readonly tableStore: TableStore;
  private readonly params: Params;
  private readonly setting: TraversalSetting;
  private readonly newSink: () => Sink;
  private readonly isAsked: Uint8Array;
  private traversal: Traversal;
  private askedSegments: Segment[] | undefined = undefined;

  constructor(
    kernels: Kernels,
    partitions: readonly number[],
    params: Params,
    { gate, sight }: Pick<TraversalSetting, 'gate' | 'sight'>,
    context: Context,
    newSink: () => Sink,
  ) {
    const { store, valid } = kernels;
    const sink = newSink();
    const memos = new Memos(kernels, context, sink instanceof Groups ? sink.mostGroups : Infinity);
    this.kernels = kernels;
    this.tableStore = store.tables[valid.table.index];
    this.params = params;
    this.setting = { segments: this.tableStore.segments, partitions, gate, sight, context, memos, kernels };
    this.newSink = newSink;
    this.traversal = new Traversal(this.setting, sink);
    this.isAsked = maskOf(partitions, store.partitionCount);
  }

  /** Returns the sink, settled, once it has had every row that it needs. */
  gather(path: AccessPath, limit: number): Steps<Sink> {
    const { sight, context } = this.setting;
    const { valid } = this.kernels;
    if (sight === undefined || !Rewind.suits(valid, sight)) return this.traverse(path, limit, undefined);
    const rewind = new Rewind(sight, valid.reach, context);
    return rewind.around(this.traverse(path, limit, rewind));
  }

  private *traverse(path: AccessPath, limit: number, rewind: Rewind | undefined): Steps<Sink> {
    if (limit > 0 && !(yield* this.follow(path, limit))) {
      const facts = this.stopsEarly(limit) ? 0 : this.askedRows();
      const preparing = this.prepare(facts, rewind);

      // The copies in doubt that the rows reach will have been waited for by the end of the first pause.
      const isEarly = rewind === undefined || facts < LEAST_FACTS || this.setting.gate.admitsAll();
      if (isEarly) yield* preparing;
      else this.setting.context.work += SLICE_WORK - PROBE_WORK;
      yield* this.traversal.scan(this.segments(), isEarly ? undefined : preparing);
    }
    yield* this.traversal.visitUnstored();
    this.traversal.sink.settle();
    return this.traversal.sink;
  }

  private *prepare(facts: number, rewind: Rewind | undefined): Steps {
    const { memos, gate } = this.setting;
    if (rewind !== undefined && facts >= LEAST_FACTS && !memos.arePrepared && gate.admitsAll()) yield* rewind.start();
    yield* memos.prepare(facts);
  }

  /** False if it comes to a scan after all. */
  private *follow(path: AccessPath, limit: number): Steps<boolean> {
    if (path.kind === 'scan') return false;
    if (path.kind === 'indexes') return yield* this.followIndexes(path.paths, limit);
    const places = this.keyedPlaces(path.pins, path.kind === 'parent' ? path.reference : undefined);
    if (places !== undefined) yield* this.traversal.visit(places);
    return places !== undefined;
  }

  /** The rows whose keys are pinned or, with a reference, the children of such rows. */
  private keyedPlaces(pins: readonly Pin[], reference: ReferenceModel | undefined): Places | undefined {
    const { store, valid } = this.kernels;
    const keys = pinnedTuples(valid.table, pins, reference?.columns ?? valid.table.key, this.params);
    if (keys === undefined) return undefined;
    const keyed = reference?.to ?? valid.table;
    const positions = partitionPositions(keyed);
    const { partitions } = this.setting;
    const isPlaced = !positions.includes(-1);
    if (!isPlaced && !this.beatsScan(keys.length * partitions.length, SORTING_SCAN_ADVANTAGE)) return undefined;
    const seen = new Set<number>();
    const places: Places = [];
    const { segments } = store.tables[keyed.index];
    for (const key of keys) {
      for (const partition of isPlaced ? [partitionOf(key, positions, store.partitionCount)] : partitions) {
        const segment = this.isAsked[partition] === 1 ? segments[partition] : undefined;
        const slot = segment?.find(key, segment.keyPositions) ?? 0;
        const place = slot * store.partitionCount + partition;
        if (slot === 0 || seen.has(place)) continue;
        seen.add(place);
        if (reference === undefined) places.push(partition, slot);
        else this.addChildren(places, segment!, slot, reference);
      }
      if (places.length > 2 * MOST_PICKED) return undefined;
    }
    return places;
  }

  private addChildren(places: Places, parents: Segment, parent: number, reference: ReferenceModel): void {
    const children = this.tableStore.segments[parents.partition];
    let child = parents.firstChild[reference.referrerIndex].values[parent];
    for (; child !== 0; child = children!.siblings[reference.index]!.next.values[child])
      places.push(parents.partition, child);
  }

  /** A walk in the query's order starts again with a larger quota for as long as too few of its rows pass. */
  private *followIndexes(paths: readonly IndexPath[], limit: number): Steps<boolean> {
    let spans = this.spansOf(paths);
    const isNarrow = spans.length > 0 && spans[0].size <= FEW_ROWS;
    if (!isNarrow && paths.some(({ through }) => through !== undefined) && this.mayUseCopies()) {
      yield* this.setting.memos.prepare(this.askedRows());
      spans = this.spansOf(paths);
    }
    for (let quota = limit; spans.length > 0; quota = 4 * quota + SEEK_ROWS) {
      const heads = this.headsOf(spans, quota);
      if (heads === undefined) break;
      if (yield* this.visitHeads(heads, limit)) return true;
      this.traversal = new Traversal(this.setting, this.newSink());
      spans = this.spansOf(paths);
    }
    if (spans.length === 0 || !this.beatsScan(spans[0].size, SCAN_ADVANTAGE)) return false;
    yield* this.traversal.visit(spans[0].places(this.isAsked));
    return true;
  }

  /** Undefined if a walk would read no less than the smallest span or a scan. */
  private headsOf(spans: readonly IndexSpan[], quota: number): Head[] | undefined {
    const span = spans.find(({ path }) => path.walk !== undefined);
    const size = span?.sizeOfHeads(quota) ?? Infinity;
    if (size >= spans[0].size || !this.beatsScan(size, SORTING_SCAN_ADVANTAGE)) return undefined;
    const isAffordable = (withTies: number): boolean => this.beatsScan(withTies, SORTING_SCAN_ADVANTAGE);
    return span!.heads(quota, isAffordable, this.tableStore.segments, this.isAsked);
  }

  /** Whether no row beyond the heads can be in the answer. */
  private *visitHeads(heads: readonly Head[], limit: number): Steps<boolean> {
    for (const { places, isWhole, mayHaveMoved } of heads) {
      const passed = yield* this.traversal.visit(places, !isWhole);
      if (this.traversal.sink.isFull) break;
      // With a sight, each row keeps the place in the order that it had when it was picked.
      if (!isWhole && (passed < limit || (this.setting.sight === undefined && mayHaveMoved()))) return false;
    }
    return true;
  }

  /** Smallest first. */
  private spansOf(paths: readonly IndexPath[]): IndexSpan[] {
    const { table, plan } = this.kernels.valid;
    const spans: IndexSpan[] = [];
    for (const path of paths) {
      const index = this.tableStore.indexes[path.index];
      const fixed = index.order.slice(0, path.fixed);
      const prefixes =
        path.through === undefined ? pinnedTuples(table, path.pins, fixed, this.params) : this.passingKeys(path, fixed);
      if (prefixes === undefined || prefixes.length > MOST_SEEKS) continue;
      if (!this.beatsScan(prefixes.length * SEEK_ROWS, SORTING_SCAN_ADVANTAGE)) continue;
      const free = index.order.slice(path.fixed);
      const low = path.bounded ? boundOf(table, plan.where!, free, this.params, false) : START;
      const high = path.bounded ? boundOf(table, plan.where!, free, this.params, true) : END;
      spans.push(new IndexSpan(index, path, prefixes, low, high));
    }
    spans.sort((left, right) => left.size - right.size);
    return spans;
  }

  /** The keys of the copies that pass the path's filter, as cells of the columns that refer to them. */
  private passingKeys({ through }: IndexPath, columns: readonly number[]): Cells[] | undefined {
    const { store, valid } = this.kernels;
    const reference = valid.table.references[through!.reference];
    const mask = this.mayUseCopies() ? this.setting.memos.maskOf(reference, through!) : undefined;
    if (mask === undefined) return undefined;
    const { copies } = store.tables[reference.to.index];
    const keyColumns = columns.map((column) => reference.to.key[reference.columns.indexOf(column)]);
    const keys: Cells[] = [];
    for (let slot = mask.indexOf(1); slot > 0; slot = mask.indexOf(1, slot + 1)) {
      if (copies.live.values[slot] === 1) keys.push(copies.readColumns(slot, keyColumns));
      if (keys.length > MOST_SEEKS) return undefined;
    }
    return keys;
  }

  /** Whether the copies, as they are now, tell which rows pass. */
  private mayUseCopies(): boolean {
    return this.setting.gate.admitsAll() && !this.traversal.reachesChanges;
  }

  private beatsScan(rows: number, advantage: number): boolean {
    return rows <= FEW_ROWS || (rows <= MOST_PICKED && rows * advantage <= this.askedRows());
  }

  private stopsEarly(limit: number): boolean {
    const { plan } = this.kernels.valid;
    return plan.kind === 'rows' && plan.orderBy.length === 0 && limit <= FEW_ROWS;
  }

  private segments(): Segment[] {
    this.askedSegments ??= this.tableStore.segments.filter(
      (segment, partition): segment is Segment => segment !== undefined && this.isAsked[partition] === 1,
    );
    return this.askedSegments;
  }

  private askedRows(): number {
    return this.segments().reduce((sum, { size }) => sum + size, 0);
  }
}
