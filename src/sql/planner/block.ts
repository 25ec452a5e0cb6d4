import { constant, type Expr } from '../expression.ts';
import { type From, type Grouping, resultExpressions, type Select } from '../select.ts';
import { bySeed, type Choice, chosen } from '../stages/choice.ts';
import { evaluateAll, type Evaluator } from '../stages/evaluate.ts';
import { Getter } from '../stages/getter.ts';
import { grouped } from '../stages/grouping.ts';
import { filterStage } from '../stages/joins.ts';
import { SEED } from '../stages/layout.ts';
import { rowOrder } from '../stages/ordering.ts';
import { type Note, note, notesOf, runStages, type Stage } from '../stages/run.ts';
import type { Batched } from '../stages/subqueries.ts';
import { tupleKeyer } from '../values/compare.ts';
import { INT8 } from '../values/types.ts';
import { ignoresRepeats, outcomeOf, planGroups, planPartial } from './aggregation.ts';
import { BlockContext, type Planning } from './context.ts';
import { describeAll, describeOrder } from './describe.ts';
import { hasSubquery, JoinOrder } from './join-order.ts';
import { namedCells, namingOf } from './keyed.ts';
import { localised } from './local-joins.ts';
import { Scan } from './scan.ts';
import type { LocalSelect, Tree, Unit } from './tree.ts';

/** A SELECT, ready to run. */
export interface Block extends Batched {
  /** Set if its answer is one row by its key. */
  readonly get: Getter | undefined;
}

export function planBlock(given: Select, planning: Planning, isNarrow: boolean): Block {
  const select = localised(given);
  const { inputs, from, grouping, distinct } = select;
  const context = new BlockContext(planning);
  const { layout } = context;
  const inputSlots = inputs.map((input) => layout.slotOf(input));
  const scans = new Map(treesIn(from).map((tree) => [tree, new Scan(tree, context)]));
  const all = [...scans.values()];
  for (const scan of all) scan.ignoresRepeats = grouping?.aggregates.every(ignoresRepeats) ?? distinct !== undefined;
  const optional = all.filter(({ tree }) => !from.sources.includes(tree));
  const partial = grouping && planPartial(grouping, all, optional, context);
  const stopsAtMatch = grouping === undefined && distinct?.length === 0;
  const joins = new JoinOrder(
    from,
    { known: inputs, isNarrow: isNarrow && inputs.length > 0, isBlank: inputs.length === 0, stopsAtMatch },
    context,
    scans,
  );
  const limit = stopsAtMatch ? constant(1, INT8) : distinct === undefined ? select.limit : undefined;
  if (grouping === undefined && limit !== undefined) joins.onlyScan?.takeFirst(select.order, select.offset, limit);

  if (partial !== undefined && partial.scan === joins.onlyScan) partial.scan.outcome = outcomeOf(select, partial);

  const { groups, evaluated = [] } = grouping === undefined ? {} : planGroups(grouping, partial, context);
  const beforeGroups = context.attaching(evaluated, joins.isNarrow);
  const having = havingStages(grouping, context);
  const counts = context.attaching([select.offset ?? [], select.limit ?? []].flat(), false);
  const beforeChoice = context.attaching(resultExpressions({ ...select, outputs: [] }), joins.isNarrow);
  const choice = choiceOf(select, context);
  const beforeOutputs = context.attaching(select.outputs, joins.isNarrow || select.limit !== undefined);
  const outputs = context.evaluators(select.outputs);
  const gathering = [...joins.pending.flatMap((make) => make()), ...beforeGroups];
  const afterGroups = [...having, ...beforeChoice];

  return {
    notes: [
      ...notesOf(gathering),
      ...groupingNotes(grouping),
      ...notesOf([...afterGroups, ...counts]),
      ...choiceNotes(select),
      ...notesOf(beforeOutputs),
    ],
    get: joins.onlyScan && getterOf(select, joins.onlyScan, outputs, context),
    async run(values, run) {
      run.holdRows(values.length, layout.width);
      const seeds = await run.map(values, (seed, at) => {
        const row = layout.blank();
        row[SEED] = at;
        inputSlots.forEach((slot, input) => (row[slot] = seed[input]));
        return row;
      });
      if (counts.length > 0) await runStages(counts, seeds, run);
      let rows = await runStages(gathering, seeds, run);
      if (groups !== undefined) rows = await grouped(groups, rows, seeds, run);
      if (afterGroups.length > 0) rows = await runStages(afterGroups, rows, run);
      if (choice !== undefined) rows = await chosen(choice, rows, seeds, run);
      if (beforeOutputs.length > 0) rows = await runStages(beforeOutputs, rows, run);
      run.holdRows(rows.length, outputs.length);
      return bySeed(rows, seeds.length, (row) => evaluateAll(outputs, row, run), run);
    },
  };
}

function treesIn({ sources }: From<Unit>): Tree[] {
  return sources.flatMap((unit) => (unit.kind === 'left' ? treesIn(unit.from) : unit.kind === 'tree' ? [unit] : []));
}

function havingStages(grouping: Grouping | undefined, context: BlockContext): Stage[] {
  if (grouping === undefined || grouping.having.length === 0) return [];
  const { having } = grouping;
  return [
    ...context.attaching(having, false),
    filterStage(context.evaluators(having), note(`Having: ${describeAll(having, ' AND ')}`)),
  ];
}

function choiceOf({ order, distinct, offset, limit }: LocalSelect, context: BlockContext): Choice | undefined {
  if (order.length === 0 && [distinct, offset, limit].every((clause) => clause === undefined)) return undefined;
  return {
    sortedBy: context.evaluators(order.map(({ by }) => by)),
    order: order.length === 0 ? undefined : rowOrder(order, 1),
    distinct: distinct && {
      values: context.evaluators(distinct),
      keyFor: tupleKeyer(distinct.map(({ type }) => type)),
    },
    offset: offset && context.evaluator(offset),
    limit: limit && context.evaluator(limit),
  };
}

function getterOf(select: LocalSelect, scan: Scan, outputs: readonly Evaluator[], context: BlockContext): Block['get'] {
  const { table } = scan.tree.root;
  const { from, grouping, offset, limit } = select;
  const keepsRow = (count: Expr | undefined): boolean =>
    count === undefined || (count.kind === 'constant' && count.value !== null && (count.value as number) > 0);
  if (grouping !== undefined || offset !== undefined || !keepsRow(limit) || select.outputs.some(hasSubquery))
    return undefined;
  const naming = namingOf(scan.tree, from.conditions);
  const plan = naming && naming.unique === undefined ? scan.withoutConditions(naming.conditions) : undefined;
  if (naming === undefined || plan === undefined) return undefined;
  const { request, fill } = plan;
  return new Getter(table, request, namedCells(table, naming, context), (sent, run) => {
    const row = context.layout.blank();
    fill(sent, row);
    return evaluateAll(outputs, row, run);
  });
}

function groupingNotes(grouping: Grouping | undefined): Note[] {
  if (grouping === undefined) return [];
  return [note(grouping.keys.length === 0 ? 'Aggregate' : `Group by: ${describeAll(grouping.keys)}`)];
}

function choiceNotes({ order, distinct, offset, limit }: LocalSelect): Note[] {
  const texts = [
    order.length > 0 ? `Sort by: ${describeOrder(order)}` : undefined,
    distinct && (distinct.length === 0 ? 'First row' : `Distinct: ${describeAll(distinct)}`),
    offset && `Offset: ${describeAll([offset])}`,
    limit && `Limit: ${describeAll([limit])}`,
  ];
  return texts.filter((text) => text !== undefined).map((text) => note(text));
}
