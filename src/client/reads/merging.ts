import { sum } from '../../base/sum.ts';
import { type Group, type GroupList, mergeInto, type Merger, mergersOf } from '../../plan/measure.ts';
import type { GroupsPlan } from '../../plan/plan.ts';
import type { Step } from '../../plan/step.ts';
import { cellKey } from '../../plan/tuple-key.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import { markBest } from '../../wire/groups/best.ts';
import { cellAt, type GroupColumns, isNumbers, type Numbers } from '../../wire/groups/columns.ts';
import { NumberDictionary, PairDictionary } from '../../wire/groups/dictionary.ts';
import { Scratch } from '../../wire/groups/scratch.ts';

/** The whole groups are numbered from 1 to below `end`. */
interface Numbering {
  /** For the nodes' groups, laid end to end. */
  readonly codes: Int32Array;
  readonly end: number;
}

/** The nodes' groups, merged. Each is put together only when it is asked for. */
export class MergedGroups implements GroupList {
  readonly length: number;
  private readonly step: Step<GroupsPlan>;
  private readonly parts: readonly GroupColumns[];
  private readonly mergers: readonly Merger[];
  /** Here and in `next`, the nodes' groups are laid end to end and counted from 1. */
  private readonly firsts: number[] = [];
  private readonly next: Int32Array;

  /** If the plan says which are best, it may leave out the others. */
  constructor(step: Step<GroupsPlan>, bound: readonly unknown[], parts: readonly GroupColumns[]) {
    const { groupBy, measures, best } = step.plan;
    const scratch = new Scratch();
    const numbering = numbered(parts, groupBy.length, scratch);
    const { codes, end } = numbering;
    const valuesAt = (position: number): Float64Array | undefined =>
      totalsOf(parts, position, measures[position - groupBy.length]?.kind, codes, scratch.array(Float64Array, end));
    const isKept =
      best && markBest(end, { ...best, count: bound[step.slots[best.limit]] as number }, scratch, valuesAt);
    this.step = step;
    this.parts = parts;
    this.mergers = mergersOf(step);
    this.next = new Int32Array(codes.length + 1);
    const lasts = scratch.array(Int32Array, end);
    for (let place = 1; place <= codes.length; place++) {
      const code = codes[place - 1];
      if (isKept?.[code] === 0) continue;
      if (lasts[code] === 0) this.firsts.push(place);
      else this.next[lasts[code]] = place;
      lasts[code] = place;
    }
    this.length = this.firsts.length;
    scratch.release();
  }

  /** Ask for each only once. */
  at(position: number): Group {
    const { next } = this;
    const first = this.firsts[position];
    const group = this.partAt(first);
    if (next[first] === 0) return group;
    for (let place = next[first]; place !== 0; place = next[place]) mergeInto(group, this.partAt(place), this.mergers);
    for (let at = this.step.plan.groupBy.length; at < group.length; at++)
      if (Array.isArray(group[at])) group[at] = withoutRepeats(group[at] as Cells);
    return group;
  }

  private partAt(place: number): Group {
    let [part, at] = [0, place - 1];
    while (at >= this.parts[part].count) at -= this.parts[part++].count;
    return this.parts[part].columns.map((column) => cellAt(column, at));
  }
}

function numbered(parts: readonly GroupColumns[], width: number, scratch: Scratch): Numbering {
  const total = sum(parts.map(({ count }) => count));
  if (width === 0) return { codes: new Int32Array(total).fill(1), end: 2 };
  // No key comes twice in one part.
  if (parts.length === 1) return { codes: new Int32Array(total).map((_, at) => at + 1), end: total + 1 };
  let numbering = numberedBy(parts, 0, total, scratch);
  for (let key = 1; key < width; key++) {
    const pairs = new PairDictionary(scratch);
    const { codes } = numberedBy(parts, key, total, scratch);
    for (let at = 0; at < total; at++) codes[at] = pairs.codeOf(numbering.codes[at], codes[at]);
    numbering = { codes, end: pairs.end };
  }
  return numbering;
}

function numberedBy(parts: readonly GroupColumns[], key: number, total: number, scratch: Scratch): Numbering {
  const dictionary = new NumberDictionary<unknown>(scratch, total);
  const codes = scratch.array(Int32Array, total);
  let start = 0;
  for (const { count, columns } of parts) {
    const column = columns[key];
    if (isNumbers(column)) encodeNumbers(dictionary, column, codes, start);
    else for (let at = 0; at < count; at++) codes[start + at] = dictionary.codeOf(cellKey(cellAt(column, at) as Cell));
    start += count;
  }
  return { codes, end: dictionary.end };
}

function encodeNumbers(dictionary: NumberDictionary<unknown>, column: Numbers, codes: Int32Array, start: number): void {
  for (let at = 0; at < column.length; at++) codes[start + at] = dictionary.codeOf(column[at]);
}

/** Fills `totals` with one column of the whole groups, or gives undefined unless floats hold it exactly. A key has no `kind`. */
function totalsOf(
  parts: readonly GroupColumns[],
  position: number,
  kind: string | undefined,
  codes: Int32Array,
  totals: Float64Array,
): Float64Array | undefined {
  const adds = kind === 'count' || kind === 'sum';
  const isLeast = kind === 'min';
  if (!adds) totals.fill(isLeast ? Infinity : -Infinity);
  let next = 0;
  for (const { count, columns } of parts) {
    const column = columns[position];
    if (count === 0) continue;
    if (!isNumbers(column)) return undefined;
    for (let at = 0; at < count; at++) {
      const code = codes[next++];
      const known = totals[code];
      const total = adds ? known + column[at] : isLeast ? Math.min(known, column[at]) : Math.max(known, column[at]);
      if (!(Math.abs(total) <= Number.MAX_SAFE_INTEGER)) return undefined;
      totals[code] = total;
    }
  }
  return totals;
}

function withoutRepeats(cells: Cells): Cells {
  const seen = new Set<unknown>();
  return cells.filter((cell) => seen.size < seen.add(cellKey(cell)).size);
}
