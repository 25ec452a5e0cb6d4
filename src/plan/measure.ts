import { type Cell, type Cells, compareCells, type IntegerCell, integerCell } from '../schema/cell.ts';
import { formatDecimal } from '../schema/decimal.ts';
import type { ColumnType } from '../schema/model.ts';
import { valueReader } from '../schema/values.ts';
import { AVERAGE_EXTRA_SCALE, decimalAverage, type Scaled } from './average.ts';
import { isNumeric, typeOf } from './expression-type.ts';
import { buildExpression, decimalType } from './expression.ts';
import type { GroupsPlan, Measure } from './plan.ts';
import type { Step } from './step.ts';
import type { Place } from './template.ts';
import { buildWhere, type Scope, within } from './where.ts';

const FUNCTIONS = ['count', 'countDistinct', 'sum', 'avg', 'min', 'max'];

/** A group's cells, then each measure's partial result. A live query keeps a set of distinct cells. */
export type Group = (Cell | Cells | Set<unknown>)[];

/** An array is one. */
export interface GroupList {
  readonly length: number;
  at(position: number): Readonly<Group> | undefined;
}

/** One property of an aggregate's result. */
export interface Output {
  readonly name: string;
  readonly type: ColumnType;
  /** What `having` and `orderBy` see. */
  readonly cell: (group: Group) => Cell;
  readonly value: (group: Group) => unknown;
  /** In a `Group`, if the cell is simply what stands there. */
  readonly position?: number;
}

/** Adds a measure to the plan, unless it is there already, and gives its position in a `Group`. */
export type MeasureAdder = (measure: Measure) => number;

export function buildMeasure(scope: Scope, name: string, part: unknown, add: MeasureAdder): Output {
  const { view, place } = scope;
  const options = place.options(part, [...FUNCTIONS, 'where']);
  const named = FUNCTIONS.filter((known) => Object.hasOwn(options, known));
  if (named.length !== 1) throw place.error(`expected exactly one of ${FUNCTIONS.join(', ')}`);
  const [kind] = named;
  const where = buildWhere(scope, options);
  const int: ColumnType = { kind: 'int' };
  if (kind === 'count' && options.count === true) return storedOutput(name, int, add({ kind, where }));
  const of = buildExpression(within(scope, kind), options[kind]);
  const type = typeOf(view.table, of);
  if (kind === 'count') return storedOutput(name, int, add({ kind, of, where }));
  if (type.kind === 'json') throw place.error(`${kind} cannot take json, whose values do not compare`);
  if (kind === 'min' || kind === 'max') return fitted(place, storedOutput(name, type, add({ kind, of, where })));
  if (kind === 'countDistinct') {
    const at = add({ kind: 'distinct', of, where });
    return outputOf(name, int, (group) => {
      const distinct = group[at] as Cells | Set<unknown>;
      return distinct instanceof Set ? distinct.size : distinct.length;
    });
  }
  if (!isNumeric(type)) throw place.error(`${kind} takes numbers, not ${type.kind}`);
  const sumAt = add({ kind: 'sum', of, where });
  if (kind === 'sum') return fitted(place, storedOutput(name, type, sumAt));
  return average(name, type, sumAt, add({ kind: 'count', of, where }));
}

export function storedOutput(name: string, type: ColumnType, at: number): Output {
  return { ...outputOf(name, type, (group) => group[at] as Cell), position: at };
}

function outputOf(name: string, type: ColumnType, cell: Output['cell']): Output {
  const read = valueReader(type);
  return { name, type, cell, value: (group) => read(cell(group)) };
}

/** Integer arithmetic is exact at any size, so only here can it overflow. */
function fitted(place: Place, output: Output): Output {
  const { name, type } = output;
  if (type.kind !== 'int' && type.kind !== 'bigint') return output;
  const checked = outputOf(name, type, (group) => {
    const cell = output.cell(group);
    if (typeof cell !== 'bigint' || (type.kind === 'bigint' && BigInt.asIntN(64, cell) === cell)) return cell;
    const room = type.kind === 'int' ? 'a safe integer' : 'a 64-bit integer';
    throw place.error(`the result, ${cell}, overflows ${room}; multiply by '1', a decimal, to get it exactly`);
  });
  return { ...checked, position: output.position };
}

function average(name: string, type: ColumnType, sumAt: number, countAt: number): Output {
  if (type.kind !== 'decimal') {
    return outputOf(name, { kind: 'float' }, (group) =>
      group[countAt] === 0 ? null : Number(group[sumAt]) / (group[countAt] as number),
    );
  }
  const quotient = (group: Group): Scaled =>
    decimalAverage({ units: BigInt(group[sumAt] as IntegerCell), scale: type.scale }, group[countAt] as number);
  // Averages differ in scale from group to group, so they are compared at one that holds them all.
  const common = type.scale + AVERAGE_EXTRA_SCALE;
  const unlessEmpty =
    <T>(convert: (scaled: Scaled) => T) =>
    (group: Group): T | null =>
      group[countAt] === 0 ? null : convert(quotient(group));
  return {
    name,
    type: decimalType(common),
    cell: unlessEmpty(({ units, scale }) => integerCell(units * 10n ** BigInt(common - scale))),
    value: unlessEmpty(({ units, scale }) => formatDecimal(units, scale)),
  };
}

/** Combines two nodes' partial results of a measure. It may change `left`. */
export type Merger = (left: Group[number], right: Group[number]) => Group[number];

export function mergersOf({ table, plan }: Step<GroupsPlan>): Merger[] {
  return plan.measures.map(({ kind, of }) => {
    if (kind === 'distinct') return joined;
    if (kind === 'min' || kind === 'max') return kind === 'min' ? least : greatest;
    return of !== undefined && typeOf(table, of).kind === 'float' ? floatSum : exactSum;
  });
}

/** Adds another node's part of the same group. Distinct cells are only laid end to end. */
export function mergeInto(group: Group, part: Readonly<Group>, mergers: readonly Merger[]): void {
  const width = group.length - mergers.length;
  for (let at = width; at < group.length; at++) group[at] = mergers[at - width](group[at], part[at]);
}

const [least, greatest] = [1, -1].map(
  (losing): Merger =>
    (left, right) =>
      right !== null && (left === null || compareCells(left as Cell, right as Cell) * losing > 0) ? right : left,
);

const floatSum: Merger = (left, right) => (left as number) + (right as number);

const exactSum: Merger = (left, right) =>
  typeof left === 'number' && typeof right === 'number' && Number.isSafeInteger(left + right)
    ? left + right
    : integerCell(BigInt(left as IntegerCell) + BigInt(right as IntegerCell));

const joined: Merger = (left, right) => {
  for (const cell of right as Cells) (left as Cell[]).push(cell);
  return left;
};
