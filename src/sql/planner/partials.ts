import { scaleOf } from '../../plan/expression-type.ts';
import { decimalType } from '../../plan/expression.ts';
import { allOf, ALWAYS } from '../../plan/filters.ts';
import type { Expression, Filter, Measure } from '../../plan/plan.ts';
import type { Cell, IntegerCell } from '../../schema/cell.ts';
import type { Expr } from '../expression.ts';
import type { Aggregate } from '../select.ts';
import type { Feed, PartialGroup } from '../stages/grouping.ts';
import { cellReader } from '../values/cells.ts';
import { multiply } from '../values/integers.ts';
import { Numeric } from '../values/numeric.ts';
import type { Value } from '../values/value.ts';
import { isOversized } from './size.ts';
import { all, type Branch, type Translator } from './translator.ts';

/** The measures of a plan for groups. A group's measures are counted from its end, as its keys are settled last. */
export class Measures {
  readonly all: Measure[] = [];
  private readonly translator: Translator;
  private readonly isNeverNull: (of: Expression) => boolean;
  private readonly places: Map<string, number> = new Map();

  constructor(translator: Translator, isNeverNull: (of: Expression) => boolean) {
    this.translator = translator;
    this.isNeverNull = isNeverNull;
  }

  /** Gives what reads its result from a group. */
  add(kind: Measure['kind'], of?: Expression, where: Filter = ALWAYS): (group: PartialGroup) => Cell | Cell[] {
    const isPlainCount = kind === 'count' && of !== undefined && this.isNeverNull(of);
    const measure = { kind, of: isPlainCount ? undefined : of, where };
    const text = JSON.stringify(measure);
    if (!this.places.has(text)) this.places.set(text, this.all.unshift(measure));
    const fromEnd = this.places.get(text)!;
    return (group) => group[group.length - fromEnd];
  }

  /** Undefined if nodes cannot compute the aggregate. One of a CASE becomes a measure for each arm. */
  feedFor({ aggregator: { name }, args, isDistinct, filter, order }: Aggregate): Feed | undefined {
    const { translator } = this;
    if (!['count', 'sum', 'min', 'max'].includes(name) || order.length > 0) return undefined;
    const test = filter === undefined ? ALWAYS : translator.truth(filter, true);
    if (test === undefined || isOversized(test)) return undefined;
    if (args.length === 0) return this.counting(test, undefined);
    const builders = all(translator.branches(args[0]) ?? [undefined], (branch) => {
      const tested = branch && { ...branch, where: allOf([test, branch.where]) };
      return tested && !isOversized(tested.where)
        ? this.builderFor(name as Measure['kind'], isDistinct, tested)
        : undefined;
    });
    const feeds = builders?.map((build) => build());
    return feeds?.length === 1 ? feeds[0] : feeds && ((group, add) => feeds.forEach((feed) => feed(group, add)));
  }

  /** Measures are added only once every arm is known to have some. */
  private builderFor(name: Measure['kind'], isDistinct: boolean, { where, value }: Branch): (() => Feed) | undefined {
    if (value.kind === 'constant') return this.repeating(name, isDistinct, value.value, value, where);
    const of = this.translator.value(value);
    if (of === undefined || isOversized(of)) return undefined;
    const read = this.readerFor(value, of);
    if (isDistinct) {
      return () => {
        const cells = this.add('distinct', of, where);
        return (group, add) => (cells(group) as Cell[]).forEach((cell) => add(read(cell)));
      };
    }
    if (name === 'count') return () => this.counting(where, of);
    return () => {
      const [result, count] = [this.add(name, of, where), name === 'sum' ? this.add('count', of, where) : undefined];
      return (group, add) => {
        if (count?.(group) !== 0 && result(group) !== null) add(read(result(group) as Cell));
      };
    };
  }

  private counting(where: Filter, of: Expression | undefined): Feed {
    const count = this.add('count', of, where);
    return (group, add) => add(count(group) as number);
  }

  /** An arm that gives a literal needs only the number of its rows. */
  private repeating(
    name: Measure['kind'],
    isDistinct: boolean,
    value: Value,
    { type }: Expr,
    where: Filter,
  ): (() => Feed) | undefined {
    if (value === null) return () => () => undefined;
    if (name === 'count' && !isDistinct) return () => this.counting(where, undefined);
    const isSum = name === 'sum' && !isDistinct;
    if (isSum && type.family === 'interval') return undefined;
    const total = (count: number): Value => {
      if (value instanceof Numeric) return value.times(new Numeric(count, 0));
      return type.family === 'float' ? (value as number) * count : multiply(value as IntegerCell, count);
    };
    return () => {
      const count = this.add('count', undefined, where);
      return (group, add) => {
        if (count(group) !== 0) add(isSum ? total(count(group) as number) : value);
      };
    };
  }

  /** An integer that SQL has cast to a numeric is still an integer in the plan. */
  private readerFor({ type }: Expr, of: Expression): (cell: Cell) => Value {
    const planned = this.translator.typeOf(of);
    return cellReader(type.family === 'numeric' ? decimalType(scaleOf(planned)) : planned) ?? ((cell) => cell);
  }
}
