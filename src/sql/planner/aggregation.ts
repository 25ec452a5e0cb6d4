import { columnsIn, type Expr } from '../expression.ts';
import { type Aggregate, expressionsOfAggregate, type Grouping } from '../select.ts';
import { evaluatorOf } from '../stages/evaluate.ts';
import type { Feed, Folding, Groups } from '../stages/grouping.ts';
import type { BlockContext } from './context.ts';
import { hasSubquery } from './join-order.ts';
import type { Outcome, Scan } from './scan.ts';
import type { LocalSelect } from './tree.ts';

/** What the nodes do of a SELECT's grouping. */
export interface NodeGrouping {
  readonly scan: Scan;
  readonly isOptional: boolean;
  readonly feeds: ReadonlyMap<Aggregate, Feed>;
}

/**
 * One tree's rows are grouped on the nodes, before any join, by all that the rest of the SELECT reads of them. The
 * aggregates that read only that tree are computed there; for the others, each group counts as its number of rows.
 */
export function planPartial(
  { aggregates }: Grouping,
  scans: readonly Scan[],
  optional: readonly Scan[],
  context: BlockContext,
): NodeGrouping | undefined {
  const readsOnly = ({ tree }: Scan, aggregate: Aggregate): boolean =>
    columnsIn(expressionsOfAggregate(aggregate)).every((column) => tree.places.has(column));
  const worth = (scan: Scan): number =>
    2 * aggregates.filter((aggregate) => readsOnly(scan, aggregate)).length +
    Number(scan.tree.root.table.kind === 'fact');
  const scan = scans.toSorted((left, right) => worth(right) - worth(left)).at(0);
  if (scan === undefined) return undefined;
  const isOptional = optional.includes(scan);
  const feeds = new Map<Aggregate, Feed>();
  for (const aggregate of aggregates) {
    const isLeft =
      !readsOnly(scan, aggregate) ||
      expressionsOfAggregate(aggregate).length === 0 ||
      (isOptional && expressionsOfAggregate(aggregate).some(hasSubquery));
    const feed = isLeft ? undefined : scan.measures.feedFor(aggregate);
    if (feed !== undefined) feeds.set(aggregate, feed);
  }
  scan.partialSlot = context.layout.slotOf(scan);
  scan.hasTotals = feeds.size > 0;
  return { scan, isOptional, feeds };
}

/** For a SELECT that groups the rows of one scan just as they come. */
export function outcomeOf(select: LocalSelect, { scan, feeds }: NodeGrouping): Outcome {
  const { keys, aggregates, having } = select.grouping!;
  if (select.limit === undefined || select.distinct !== undefined || having.length > 0) return { keys };
  const orderBy = [];
  for (const { by, descending } of select.order) {
    const aggregate = aggregates.find(({ column }) => by.kind === 'column' && by.column === column);
    const feed = aggregate && (aggregate.args.length === 0 ? scan.measures.feedFor(aggregate) : feeds.get(aggregate));
    const measure = feed && scan.measures.plainMeasureOf(feed);
    if (measure === undefined) break;
    orderBy.push({ by: measure, descending });
  }
  return orderBy.length === 0 ? { keys } : { keys, best: { orderBy, offset: select.offset, limit: select.limit } };
}

/** Also gives the expressions that it evaluates. */
export function planGroups(
  { keys, aggregates }: Grouping,
  partial: NodeGrouping | undefined,
  context: BlockContext,
): { groups: Groups; evaluated: Expr[] } {
  const { layout } = context;
  const evaluated = [...keys];
  const foldings = aggregates.map((aggregate): Folding => {
    const feed = partial?.feeds.get(aggregate);
    const slot = layout.slotOf(aggregate.column);
    if (feed !== undefined && !partial!.isOptional) {
      const isPlain = partial!.scan.measures.plainMeasureOf(feed) !== undefined;
      return { aggregate, slot, feed, isPlain, values: [], filter: undefined };
    }
    // With a feed it is evaluated only where a left join has found no row, which needs nothing fetched.
    const evaluator = (of: Expr): Folding['values'][number] =>
      feed === undefined ? context.evaluator(of) : evaluatorOf(of, layout);
    const { args, order, filter } = aggregate;
    evaluated.push(...expressionsOfAggregate(aggregate));
    return {
      aggregate,
      slot,
      feed,
      isPlain: false,
      values: [...args, ...order.map(({ by }) => by)].map(evaluator),
      filter: filter && evaluator(filter),
    };
  });
  const sizes = partial && {
    slot: partial.scan.partialSlot!,
    sizeOf: partial.scan.measures.add('count'),
    source: partial.scan,
  };
  return {
    groups: { keyTypes: keys.map(({ type }) => type), keys: context.evaluators(keys), foldings, partial: sizes },
    evaluated,
  };
}

export function ignoresRepeats({ aggregator, isDistinct }: Aggregate): boolean {
  return isDistinct || aggregator.name === 'min' || aggregator.name === 'max';
}
