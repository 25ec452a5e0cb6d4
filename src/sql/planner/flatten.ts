import { type Column, type Expr, junction, keyOf, substitute, termsOf } from '../expression.ts';
import type { From, Select, Sorting, Source } from '../select.ts';

/** A subquery with more sources is planned on its own, which bounds the work of planning any one SELECT. */
const MOST_MERGED = 12;
const SAFE_ROUTINES = new Set([
  '=',
  '<',
  '<=',
  '>',
  '>=',
  '= any',
  'not',
  'is null',
  'is distinct from',
  '~~',
  '~~*',
  'relabel',
]);

export type Replacements = Map<Column, Expr>;

/** Merges the subqueries in FROM that only join and filter, so that their tables can join the others on the nodes. */
export function flattened(select: Select): Select {
  const replacements: Replacements = new Map();
  const from = flattenFrom(select.from, false, replacements);
  return { ...withReplaced(select, replacements), from: replacedIn(from, replacements) };
}

/** Leaves `from` as it is. */
export function withReplaced<S extends Omit<Select, 'from'>>(select: S, replacements: Replacements): S {
  const { grouping, outputs, order, distinct, offset, limit } = select;
  const one = (of: Expr): Expr => substitute(of, replacements);
  const sorting = (item: Sorting): Sorting => ({ ...item, by: one(item.by) });
  return {
    ...select,
    grouping: grouping && {
      keys: grouping.keys.map(one),
      having: grouping.having.map(one),
      aggregates: grouping.aggregates.map((aggregate) => ({
        ...aggregate,
        args: aggregate.args.map(one),
        filter: aggregate.filter && one(aggregate.filter),
        order: aggregate.order.map(sorting),
      })),
    },
    outputs: outputs.map(one),
    order: order.map(sorting),
    distinct: distinct?.map(one),
    offset: offset && one(offset),
    limit: limit && one(limit),
  };
}

export function replacedIn<S extends object>({ sources, conditions }: From<S>, replacements: Replacements): From<S> {
  const one = (of: Expr): Expr => substitute(of, replacements);
  return {
    sources: sources.map((source) => {
      if ('from' in source) return { ...source, from: replacedIn(source.from as From<S>, replacements) };
      return 'args' in source ? { ...source, args: (source.args as Expr[]).map(one) } : source;
    }),
    conditions: conditions.flatMap((condition) => conjunctsOf(one(condition))),
  };
}

function isPlain({ grouping, order, distinct, offset, limit }: Select): boolean {
  return order.length === 0 && [grouping, distinct, offset, limit].every((clause) => clause === undefined);
}

function flattenFrom(from: From, isOptional: boolean, replacements: Replacements): From {
  const parts = from.sources.map((source): From => {
    if (source.kind === 'left') return alone({ kind: 'left', from: flattenFrom(source.from, true, replacements) });
    if (source.kind !== 'query' || !isPlain(source.query) || (source.shared?.uses ?? 1) > 1) return alone(source);
    const { inputs, outputs } = source.query;
    const inner = flattened(source.query);
    // Where a left join finds no row every output is null, which only a column of a source would be by itself.
    const isOwnColumn = (output: Expr): boolean => output.kind === 'column' && !inputs.includes(output.column);
    if (isOptional && !inner.outputs.every(isOwnColumn)) return alone(source);
    if (inner.from.sources.length > MOST_MERGED) return alone(source);
    inputs.forEach((input, at) => replacements.set(input, source.args[at]));
    outputs.forEach((_, at) => replacements.set(source.columns[at], inner.outputs[at]));
    return inner.from;
  });
  return {
    sources: parts.flatMap(({ sources }) => sources),
    conditions: [...parts.flatMap(({ conditions }) => conditions), ...from.conditions],
  };
}

function alone(source: Source): From {
  return { sources: [source], conditions: [] };
}

/** Also takes out of an OR what all its branches demand, which may be a join. */
function conjunctsOf(condition: Expr): Expr[] {
  if (condition.kind === 'and') return condition.args.flatMap(conjunctsOf);
  if (condition.kind === 'constant' && condition.value === true) return [];
  if (condition.kind !== 'or') return [condition];
  const branches = condition.args.map((branch) => termsOf('and', branch));
  const keys = branches.map((terms) => new Set(terms.map(keyOf)));
  const isShared = (term: Expr): boolean => keys.every((ofBranch) => ofBranch.has(keyOf(term)));
  // A term that can fail stays behind those that guard it.
  const isTaken = (term: Expr): boolean => isShared(term) && !mayFail(term);
  const shared = branches[0].filter(isTaken);
  if (shared.length === 0) return [condition];
  return [
    ...shared,
    junction(
      'or',
      branches.map((terms) =>
        junction(
          'and',
          terms.filter((term) => !isTaken(term)),
        ),
      ),
    ),
  ];
}

/** Whether some row could make it raise an error. */
export function mayFail(of: Expr): boolean {
  if (of.isConstant) return false;
  return (
    (of.kind === 'call' && !SAFE_ROUTINES.has(of.routine.name)) ||
    (of.kind === 'subquery' && of.gives === 'value') ||
    of.args.some(mayFail)
  );
}
