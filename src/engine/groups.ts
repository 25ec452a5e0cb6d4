import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { typeOf } from '../plan/expression-type.ts';
import type { GroupsPlan } from '../plan/plan.ts';
import type { ColumnType, TableModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import { grown, NO_INTS } from '../storage/vector.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import { roomAfter } from '../wire/dictionary.ts';
import { countGroups, startGroups } from './batch.ts';
import { type Context, refuseLargeResult } from './context.ts';
import { type Results, writeColumn } from './group-columns.ts';
import type { Kernels } from './kernels.ts';
import type { Sink, Steps } from './sink.ts';
import { countsAllRows } from './source/groups.ts';
import { dictionaryFor, type Tally, tallyFor, VALUE_BYTES } from './tallies.ts';
import { GroupPairs, type ValueDictionary } from './values/dictionary.ts';
import { writeArrayHeader, writeInteger } from './values/pack.ts';

/** What each key and measure of a group counts for against the limit on a result's size. */
const CELL_BYTES = 4;
const CELL_WORK = 50;
/** Past this many groups their tallies no longer fit the processor's cache. */
const CACHED_GROUPS = 16_384;
const COUNT: ColumnType = { kind: 'int' };

/** The groups of one run. A group's number is its key's code, and each further key pairs that with its own code. */
export class Groups implements Sink {
  readonly isFull: boolean = false;
  private readonly keys: readonly ValueDictionary[];
  private readonly pairs: readonly GroupPairs[];
  /** Undefined for a measure that `sizes` answers. */
  private readonly tallies: readonly (Tally | undefined)[];
  /** Rows in each group. A memo may number keys that no row turns out to have. */
  private sizes: Int32Array = NO_INTS;
  private readonly kernels: Kernels;
  private readonly context: Context;
  private readonly keyTypes: readonly ColumnType[];
  private readonly measureTypes: readonly ColumnType[];
  private readonly groupBytes: number;
  /** What rows have added, which leaves out what memos have. */
  private addedBytes: number = 0;

  constructor(table: TableModel, { groupBy, measures }: GroupsPlan, kernels: Kernels, context: Context) {
    this.kernels = kernels;
    this.context = context;
    this.keyTypes = groupBy.map((key) => typeOf(table, key));
    this.measureTypes = measures.map(({ of }) => (of === undefined ? COUNT : typeOf(table, of)));
    this.keys = this.keyTypes.map(dictionaryFor);
    context.dictionaries = this.keys;
    this.pairs = groupBy.slice(1).map(() => new GroupPairs());
    this.tallies = measures.map((measure, at) =>
      countsAllRows(measure) ? undefined : tallyFor(measure, this.measureTypes[at]),
    );
    this.groupBytes = Math.max(VALUE_BYTES, (groupBy.length + measures.length) * CELL_BYTES);
  }

  /** The most groups that there may be room for. */
  get mostGroups(): number {
    return LIMITS.resultBytes / this.groupBytes;
  }

  take(segment: Segment, count: number): number {
    const { context, tallies } = this;
    const { keys, measures, measuresCountRows } = this.kernels;
    const before = this.bytes;
    for (let at = 0; at < keys.length; at++) {
      keys[at].encode(segment, context, count);
      if (at === 0) startGroups(count);
      else this.pairs[at - 1].pairBatch(count);
    }
    const { end } = this;
    if (end > this.sizes.length) this.reserve(Math.max(end, roomAfter(this.sizes.length)));
    if (keys.length === 0) this.sizes[0] += count;
    else if (!measuresCountRows) countGroups(count, this.sizes);
    for (let at = 0; at < measures.length; at++) measures[at]?.(segment, context, count, tallies[at]!, this.sizes);
    context.work += count * keys.length;
    const added = this.bytes - before;
    this.addedBytes += added;
    if (this.addedBytes > LIMITS.resultBytes) refuseLargeResult();
    context.work += Math.max(0, added) * 4 + (end > CACHED_GROUPS ? count * CELL_WORK : 0);
    return count;
  }

  settle(): void {}

  *finish(out: ByteWriter): Steps {
    const { context, sizes, keys, tallies } = this;
    const groups = positionsAboveZero(sizes, Math.min(this.end, sizes.length));
    if (groups.length > LIMITS.groups)
      throw new GridError(
        'LIMIT_EXCEEDED',
        `the aggregate has more than ${LIMITS.groups} groups on one node; filter it, or use scan`,
      );
    writeArrayHeader(out, 1 + keys.length + tallies.length);
    writeInteger(out, groups.length);
    const codes = [groups];
    for (const { lefts, rights } of this.pairs.toReversed())
      codes.splice(0, 1, ...[lefts, rights].map((side) => codes[0].map((pair) => side[pair])));
    for (let at = 0; at < keys.length; at++) yield* writeColumn(out, keys[at], codes[at], this.keyTypes[at], context);
    const counts: Results = { numbersFor: () => sizes, valueAt: (group) => sizes[group] };
    for (let at = 0; at < tallies.length; at++)
      yield* writeColumn(out, tallies[at] ?? counts, groups, this.measureTypes[at], context);
  }

  private get end(): number {
    return (this.pairs.at(-1) ?? this.keys.at(0))?.end ?? 1;
  }

  private get bytes(): number {
    let bytes = this.end * this.groupBytes;
    for (const key of this.keys) bytes += key.bytes;
    for (const tally of this.tallies) bytes += tally?.bytes ?? 0;
    return bytes;
  }

  private reserve(groups: number): void {
    this.sizes = grown(this.sizes, groups);
    for (const tally of this.tallies) tally?.reserve(groups);
  }
}

function positionsAboveZero(sizes: Int32Array, end: number): Int32Array {
  const positions = new Int32Array(end);
  let count = 0;
  for (let at = 0; at < end; at++) if (sizes[at] > 0) positions[count++] = at;
  return positions.subarray(0, count);
}
