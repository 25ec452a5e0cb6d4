import { scaleOf } from '../../plan/expression-type.ts';
import { decimalType } from '../../plan/expression.ts';
import { allOf, ALWAYS } from '../../plan/filters.ts';
import type { Expression, Filter, Measure } from '../../plan/plan.ts';
import type { Cell, IntegerCell } from '../../schema/cell.ts';
import type { Expr, ExprOf } from '../expression.ts';
import type { Aggregate } from '../select.ts';
import type { Feed, PartialGroup } from '../stages/grouping.ts';
import { cellReader } from '../values/cells.ts';
import { multiply } from '../values/integers.ts';
import { Numeric } from '../values/numeric.ts';
import type { Value } from '../values/value.ts';
import { isOversized } from './size.ts';
import { all, type Branch, type Translator } from './translator.ts';
import { isNeverNull } from './tree.ts';

/** Reads a measure's result from a group. */
type Reader = (group: PartialGroup) => Cell | Cell[];
type RowCount = (group: PartialGroup) => number;

const ROW_COUNT = JSON.stringify({ kind: 'count', where: ALWAYS });

/** The measures of a plan for groups. A group's measures are counted from its end, as its keys are settled last. */
export class Measures {
  readonly all: Measure[] = [];
  private readonly translator: Translator;
  private readonly byText: Map<string, Reader> = new Map();
  private readonly byReader: Map<Reader, Measure> = new Map();
  private readonly plainReaders: Map<Feed, Reader> = new Map();

  constructor(translator: Translator) {
    this.translator = translator;
  }

  add(kind: Measure['kind'], of?: Expression, where: Filter = ALWAYS): Reader {
    const isPlainCount = kind === 'count' && of !== undefined && isNeverNull(this.translator.setting.table, of);
    return this.readerOf({ kind, of: isPlainCount ? undefined : of, where });
  }

  /** For a value that is the same in all the rows of a group. */
  addDecided(of: Expression): Reader {
    return this.readerOf({ kind: 'min', of, where: ALWAYS, isDecided: true });
  }

  /** The measure whose result, if it is a number or a list, is just what the feed gives. */
  plainMeasureOf(feed: Feed): Measure | undefined {
    return this.byReader.get(this.plainReaders.get(feed)!);
  }

  /** Undefined if nodes cannot compute the aggregate. One of a CASE becomes a measure for each arm. */
  feedFor({ aggregator: { name }, args, isDistinct, filter, order }: Aggregate): Feed | undefined {
    const { translator } = this;
    if (!['count', 'sum', 'min', 'max'].includes(name) || order.length > 0) return undefined;
    const test = filter === undefined ? ALWAYS : translator.truth(filter, true);
    if (test === undefined || isOversized(test)) return undefined;
    if (args.length === 0) return this.counting(test, undefined);
    const branches = translator.branches(args[0])?.map(({ where, value }) => ({ where: allOf([test, where]), value }));
    if (branches === undefined || branches.some(({ where }) => isOversized(where))) return undefined;
    const builders = all(branches, (branch) => {
      const { value, where } = branch;
      if (value.kind !== 'constant') return this.builderFor(name as Measure['kind'], isDistinct, branch);
      const others = branch === branches.at(-1) ? branches.slice(0, -1) : undefined;
      return repeating(name, isDistinct, value, () =>
        others === undefined ? this.rowsIn(where) : this.rowsOutside(others, test),
      );
    });
    const feeds = builders?.map((build) => build());
    return feeds?.length === 1 ? feeds[0] : feeds && ((group, add) => feeds.forEach((feed) => feed(group, add)));
  }

  private readerOf(measure: Measure): Reader {
    const text = JSON.stringify(measure);
    if (!this.byText.has(text)) {
      const fromEnd = this.all.unshift(measure);
      this.byText.set(text, (group) => group[group.length - fromEnd]);
      this.byReader.set(this.byText.get(text)!, measure);
    }
    return this.byText.get(text)!;
  }

  private plain(reader: Reader, feed: Feed): Feed {
    this.plainReaders.set(feed, reader);
    return feed;
  }

  /** Measures are added only once every arm is known to have some. */
  private builderFor(name: Measure['kind'], isDistinct: boolean, { where, value }: Branch): (() => Feed) | undefined {
    const of = this.translator.value(value);
    if (of === undefined || isOversized(of)) return undefined;
    const read = this.readerFor(value, of);
    if (isDistinct) {
      return () => {
        const cells = this.add('distinct', of, where);
        return this.plain(cells, (group, add) => (cells(group) as Cell[]).forEach((cell) => add(read(cell))));
      };
    }
    if (name === 'count') return () => this.counting(where, of);
    return () => {
      const [result, count] = [this.add(name, of, where), name === 'sum' ? this.add('count', of, where) : undefined];
      const feed: Feed = (group, add) => {
        if (count?.(group) !== 0 && result(group) !== null) add(read(result(group) as Cell));
      };
      // A sum of no values is 0 on the nodes, and null in SQL.
      return count === undefined || count === this.byText.get(ROW_COUNT) ? this.plain(result, feed) : feed;
    };
  }

  private rowsIn(where: Filter): RowCount {
    return this.add('count', undefined, where) as RowCount;
  }

  /** The last arm has the rows that the others leave, which spares the nodes testing them again. */
  private rowsOutside(others: readonly Branch[], test: Filter): RowCount {
    const [whole, ...parts] = [test, ...others.map(({ where }) => where)].map((where) => this.rowsIn(where));
    return (group) => parts.reduce((left, part) => left - part(group), whole(group));
  }

  private counting(where: Filter, of: Expression | undefined): Feed {
    const count = this.add('count', of, where);
    return this.plain(count, (group, add) => add(count(group) as number));
  }

  /** An integer that SQL has cast to a numeric is still an integer in the plan. */
  private readerFor({ type }: Expr, of: Expression): (cell: Cell) => Value {
    const planned = this.translator.typeOf(of);
    return cellReader(type.family === 'numeric' ? decimalType(scaleOf(planned)) : planned) ?? ((cell) => cell);
  }
}

/** An arm that gives a literal needs only the number of its rows. */
function repeating(
  name: string,
  isDistinct: boolean,
  { value, type }: ExprOf<'constant'>,
  counter: () => RowCount,
): (() => Feed) | undefined {
  if (value === null) return () => () => undefined;
  const isSum = name === 'sum' && !isDistinct;
  if (isSum && type.family === 'interval') return undefined;
  const total = (count: number): Value => {
    if (!isSum) return name === 'count' && !isDistinct ? count : value;
    if (value instanceof Numeric) return value.times(new Numeric(count, 0));
    return type.family === 'float' ? (value as number) * count : multiply(value as IntegerCell, count);
  };
  return () => {
    const count = counter();
    return (group, add) => {
      if (count(group) > 0) add(total(count(group)));
    };
  };
}
