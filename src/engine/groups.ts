import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { typeOf } from '../plan/expression-type.ts';
import { ownColumnOf } from '../plan/filters.ts';
import type { Expression, GroupsPlan } from '../plan/plan.ts';
import type { ColumnType, TableModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import { NO_INTS } from '../storage/vector.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import { type Best, markBest } from '../wire/groups/best.ts';
import { Scratch } from '../wire/groups/scratch.ts';
import { countGroups, startGroups } from './batch.ts';
import { type Context, refuseLargeResult } from './context.ts';
import { CELL_WORK, type Results, writeColumn } from './group-columns.ts';
import type { Kernels } from './kernels.ts';
import type { Sink, Steps } from './sink.ts';
import { countsAllRows } from './source/groups.ts';
import { dictionaryFor, type Tally, tallyFor, VALUE_BYTES } from './tallies.ts';
import { GroupPairs, type ValueDictionary } from './values/dictionary.ts';
import { writeArrayHeader, writeInteger } from './values/pack.ts';

/** What each key and measure of a group counts for against the limit on a result's size. */
const CELL_BYTES = 4;
/** Past this many groups their tallies no longer fit the processor's cache. */
const CACHED_GROUPS = 16_384;
/** The best are picked in one step, which takes longer the more are wanted. */
const MOST_BEST = 1000;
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
  private reserved: number = 0;
  private readonly kernels: Kernels;
  private readonly context: Context;
  private readonly scratch: Scratch = new Scratch();
  /** The keys', then the measures'. */
  private readonly types: readonly ColumnType[];
  /** Set if the other groups need not be sent. */
  private readonly best: Best | undefined;
  private readonly groupBytes: number;
  /** What rows have added, which leaves out what memos have. */
  private addedBytes: number = 0;

  constructor(
    table: TableModel,
    { groupBy, measures, best }: GroupsPlan,
    kernels: Kernels,
    context: Context,
    limit: number,
  ) {
    const { scratch } = this;
    const keyTypes = groupBy.map((key) => typeOf(table, key));
    const measureTypes = measures.map(({ of }) => (of === undefined ? COUNT : typeOf(table, of)));
    this.kernels = kernels;
    this.context = context;
    this.types = [...keyTypes, ...measureTypes];
    this.best =
      best && limit <= MOST_BEST && areWhole(table, groupBy) ? { orderBy: best.orderBy, count: limit } : undefined;
    this.keys = keyTypes.map((type) => dictionaryFor(type, scratch));
    context.dictionaries = this.keys;
    this.pairs = groupBy.slice(1).map(() => new GroupPairs(scratch));
    this.tallies = measures.map((measure, at) =>
      countsAllRows(measure) ? undefined : tallyFor(measure, measureTypes[at], scratch),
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
    if (end > this.reserved) this.reserve(end);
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
    const all = this.withRows();
    if (all.length > LIMITS.groups)
      throw new GridError(
        'LIMIT_EXCEEDED',
        `the aggregate has more than ${LIMITS.groups} groups on one node; filter it, or use scan`,
      );
    const counts: Results = { numbersFor: () => sizes, valueAt: (group) => sizes[group] };
    const columns = [...keys, ...tallies.map((tally) => tally ?? counts)];
    const groups = this.best === undefined ? all : this.bestAmong(all, this.best, columns);
    const picks = this.picksFor(groups);
    out.reserve(Math.min(groups.length * columns.length * CELL_BYTES, LIMITS.resultBytes));
    writeArrayHeader(out, 1 + columns.length);
    writeInteger(out, groups.length);
    for (let at = 0; at < columns.length; at++)
      yield* writeColumn(out, columns[at], picks[at], this.types[at], context);
    this.scratch.release();
  }

  private withRows(): Int32Array {
    const { sizes, reserved: end } = this;
    const groups = this.scratch.array(Int32Array, end);
    let count = 0;
    for (let group = 0; group < end; group++) if (sizes[group] > 0) groups[count++] = group;
    return groups.subarray(0, count);
  }

  /** For each key, the groups' codes; for each measure, the groups themselves. */
  private picksFor(groups: Int32Array): Int32Array[] {
    const codes = this.keys.length === 0 ? [] : [groups];
    for (const { lefts, rights } of this.pairs.toReversed())
      codes.splice(0, 1, ...[lefts, rights].map((side) => codes[0].map((pair) => side[pair])));
    return [...codes, ...this.tallies.map(() => groups)];
  }

  private bestAmong(groups: Int32Array, best: Best, columns: readonly (Results | Tally)[]): Int32Array {
    const picks = this.picksFor(groups);
    const isKept = markBest(groups.length + 1, best, this.scratch, (position) => {
      const [column, from] = [columns[position], picks[position]];
      const numbers = 'numbersFor' in column ? column.numbersFor(from) : undefined;
      if (numbers === undefined) return undefined;
      const values = this.scratch.array(Float64Array, from.length + 1);
      for (let at = 0; at < from.length; at++)
        if (!Number.isFinite((values[at + 1] = numbers[from[at]]))) return undefined;
      return values;
    });
    let count = 0;
    for (let at = 0; at < groups.length; at++) if (isKept[at + 1] === 1) groups[count++] = groups[at];
    return groups.subarray(0, count);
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
    this.reserved = groups;
    this.sizes = this.scratch.grown(this.sizes, groups);
    for (const tally of this.tallies) tally?.reserve(groups, this.scratch);
  }
}

/** Whether each group's rows are all in one partition. */
function areWhole({ partitionBy }: TableModel, groupBy: readonly Expression[]): boolean {
  return partitionBy.every((column) => groupBy.some((key) => ownColumnOf(key) === column));
}
