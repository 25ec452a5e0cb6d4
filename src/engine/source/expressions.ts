import { scaleOf, typeOf } from '../../plan/expression-type.ts';
import type { Expression, Related } from '../../plan/plan.ts';
import { compareCells } from '../../schema/cell.ts';
import type { ColumnType } from '../../schema/model.ts';
import { compareStored } from '../../storage/arena-compare.ts';
import { livesInArena } from '../../storage/column.ts';
import { mayThrow } from '../terms.ts';
import { checkedFloat, checkedInteger, integerQuotient } from '../values/checked.ts';
import {
  addExactly,
  divideRounding,
  floatOf,
  multiplyExactly,
  powerOfTen,
  refuseZeroDivisor,
  subtractExactly,
} from '../values/exact.ts';
import { compareWithKept, keep, LONE_ADDRESS } from '../values/stored.ts';
import { DATE_BUCKETS, timestampBucket } from '../values/time-bucket.ts';
import type { Body, Row } from './program.ts';

/** The source of an expression. Code evaluates `present` first, and then, if that held, `value` at most once. */
export interface Value {
  readonly type: ColumnType;
  /** Tests that all hold unless it is null. */
  readonly present: readonly string[];
  /** A number, or with `pages` an address. Text and bytes with no `pages` are `Kept`. */
  readonly value: string;
  readonly pages?: string;
}

type Arithmetic = Extract<Expression, { left: Expression }>;

export const CHILD_WORK = 10;

const OPERATORS = { add: '+', sub: '-', mul: '*' } as const;
const EXACTLY = { add: addExactly, sub: subtractExactly, mul: multiplyExactly } as const;

export function valueOf(body: Body, row: Row, expression: Expression): Value {
  const { parameters } = body.program;
  switch (expression.kind) {
    case 'column':
      return columnValue(body, rowAt(body, row, expression.path), expression.column);
    case 'param': {
      const { param, type } = expression;
      const bound = body.parameter(parameters.value(param, type));
      if (livesInArena(type)) return { type, present: [], value: String(LONE_ADDRESS), pages: bound };
      return { type, present: [], value: bound };
    }
    case 'given':
      return keptValue(expression.type, `given${expression.position}`);
    case 'related':
      return relatedValue(body, row, expression);
    case 'trunc': {
      const of = valueOf(body, row, expression.of);
      if (of.type.kind === 'date') return { ...of, value: body.call(DATE_BUCKETS[expression.unit], of.value) };
      const zone = expression.zone === undefined ? 'undefined' : body.parameter(parameters.zone(expression.zone));
      return { ...of, value: body.call(timestampBucket(expression.unit), of.value, zone) };
    }
    default:
      return arithmeticValue(body, row, expression);
  }
}

export function columnValue(body: Body, row: Row, column: number): Value {
  const { type, nullable } = row.table.columns[column];
  if (livesInArena(type)) {
    const pages = body.column(row, column, 'pages');
    const address = `${body.column(row, column, 'addresses')}[${row.slot}]`;
    if (!nullable && !row.optional) return { type, present: [], value: address, pages };
    const held = body.temporary();
    return { type, present: [`(${held} = ${address}) !== 0`], value: held, pages };
  }
  const slot = row.optional ? body.temporary() : row.slot;
  const present = row.optional ? [`(${slot} = ${row.slot}) !== 0`] : [];
  if (nullable) present.push(`${body.column(row, column, 'nulls')}[${slot}] === 0`);
  return { type, present, value: `${body.column(row, column, 'values')}[${slot}]` };
}

export function allOf(tests: readonly string[]): string {
  return tests.length === 0 ? 'true' : `(${tests.join(' && ')})`;
}

/** `source` if the value is not null, and `otherwise` if it is. */
export function unlessNull({ present }: Value, source: string, otherwise: string): string {
  return present.length === 0 ? source : `(${allOf(present)} ? ${source} : ${otherwise})`;
}

export function keptOf(body: Body, of: Value): string {
  return unlessNull(of, of.pages === undefined ? of.value : body.call(keep, of.pages, of.value), 'null');
}

export function keptValue(type: ColumnType, source: string): Value {
  return { type, present: [`${source} !== null`], value: source };
}

/** As `compareCells`. Only `right` may be kept. */
export function compareValues(body: Body, left: Value, right: Value): string {
  const order = comparePresent(body, left, right);
  if (left.present.length + right.present.length === 0) return order;
  const [hasLeft, hasRight] = [body.temporary(), body.temporary()];
  const tests = `${hasLeft} = ${allOf(left.present)}, ${hasRight} = ${allOf(right.present)}`;
  return `(${tests}, ${hasLeft} ? (${hasRight} ? ${order} : -1) : ${hasRight} ? 1 : 0)`;
}

/** As `compareValues`, for two that are known not to be null. */
export function comparePresent(body: Body, left: Value, right: Value): string {
  if (left.pages !== undefined) {
    return right.pages === undefined
      ? body.call(compareWithKept, left.pages, left.value, right.value)
      : body.call(compareStored, left.pages, left.value, right.pages, right.value);
  }
  const [a, b] = [body.temporary(), body.temporary()];
  const tie = left.type.kind === 'float' ? `${a} === ${b} ? 0 : ${body.call(compareCells, a, b)}` : '0';
  return `((${a} = ${left.value}) < (${b} = ${right.value}) ? -1 : ${a} > ${b} ? 1 : ${tie})`;
}

/** The first test costs nothing where the compiler has seen only small integers, and spares turning them into floats. */
function isSafe(number: string): string {
  return `((${number} | 0) === ${number} || Math.abs(${number}) <= ${Number.MAX_SAFE_INTEGER})`;
}

function rowAt(body: Body, row: Row, path: readonly number[]): Row {
  return path.reduce((from, at) => body.parent(from, from.table.references[at]), row);
}

function relatedValue(body: Body, row: Row, related: Related): Value {
  const { path, referrer, given, where, total, of } = related;
  const parent = rowAt(body, row, path);
  const reference = parent.table.referrers[referrer];
  const names = ['slot', ...given.map((_, position) => `given${position}`)];
  const name = body.program.define('related', reference.from, names.join(), (inner, child) => {
    const added = of && valueOf(inner, child, of);
    const step = added === undefined ? 'total++' : `total = ${exactly(inner, 'add', '(total ?? 0)', added.value)}`;
    return `
      let visited = 0, total = ${total === 'count' ? 0 : null};
      ${inner.siblingLoop(reference)} {
        visited++;
        if (!${allOf([inner.test(child, where), ...(added?.present ?? [])])}) continue;
        ${total === 'any' ? 'total = 1; break' : step};
      }
      context.spend(visited * ${CHILD_WORK});
      return total;`;
  });
  const { rows, slot } = body.firstChild(parent, reference);
  const values = [rows, 'context', slot, ...given.map((part) => keptOf(body, valueOf(body, row, part)))];
  const result = body.temporary();
  return {
    type: typeOf(row.table, related),
    present: [`(${result} = ${name}(${values.join()})) !== null`],
    value: result,
  };
}

function arithmeticValue(body: Body, row: Row, expression: Arithmetic): Value {
  const type = typeOf(row.table, expression);
  const left = valueOf(body, row, expression.left);
  const right = valueOf(body, row, expression.right);
  const value =
    type.kind === 'float'
      ? floatArithmetic(body, expression, left, right)
      : expression.checked === true
        ? checkedArithmetic(body, expression.kind, left, right)
        : exactArithmetic(body, expression.kind, left, right, scaleOf(type));
  // As in SQL, dividing by zero is an error even where the quotient is only counted, or meets a null.
  const present =
    left.present.length > 0 && mayThrow(expression.right)
      ? [`((${allOf(left.present)} & ${allOf(right.present)}) === 1)`]
      : [...left.present, ...right.present];
  if (expression.kind !== 'div') return { type, present, value };
  const quotient = body.temporary();
  return { type, present: [...present, `(${quotient} = ${value}, true)`], value: quotient };
}

function checkedArithmetic(body: Body, kind: Arithmetic['kind'], left: Value, right: Value): string {
  const exact =
    kind === 'div' ? body.call(integerQuotient, left.value, right.value) : exactly(body, kind, left.value, right.value);
  return body.call(checkedInteger, exact);
}

function floatArithmetic(body: Body, { kind, checked }: Arithmetic, left: Value, right: Value): string {
  const asFloat = ({ type, value }: Value): string =>
    type.kind === 'float' ? value : body.call(floatOf, value, scaleOf(type));
  if (checked === true) return body.call(checkedFloat, body.program.constant(kind), asFloat(left), asFloat(right));
  if (kind !== 'div') return `(${asFloat(left)} ${OPERATORS[kind]} ${asFloat(right)})`;
  const divisor = body.temporary();
  return `((${divisor} = ${asFloat(right)}) === 0 ? ${body.call(refuseZeroDivisor)} : ${asFloat(left)} / ${divisor})`;
}

function exactArithmetic(body: Body, kind: Arithmetic['kind'], left: Value, right: Value, scale: number): string {
  if (kind === 'mul') return exactly(body, kind, left.value, right.value);
  if (kind === 'div') {
    const shift = BigInt(powerOfTen(scale - scaleOf(left.type) + scaleOf(right.type)));
    return body.call(divideRounding, left.value, right.value, body.program.constant(2n * shift));
  }
  const rescaled = ({ type, value }: Value): string =>
    scaleOf(type) === scale
      ? value
      : exactly(body, 'mul', value, body.program.constant(powerOfTen(scale - scaleOf(type))));
  return exactly(body, kind, rescaled(left), rescaled(right));
}

/** Written out in place, so that the compiler keeps to floats until this very expression has overflowed. */
function exactly(body: Body, kind: keyof typeof EXACTLY, left: string, right: string): string {
  const [a, b, result] = [body.temporary(), body.temporary(), body.temporary()];
  const fits = `typeof ${a} === 'number' && typeof ${b} === 'number' && (${result} = ${a} ${OPERATORS[kind]} ${b}, ${isSafe(result)})`;
  // Adding 0 turns -0 into 0.
  return `(${a} = ${left}, ${b} = ${right}, ${fits} ? ${result} + 0 : ${body.call(EXACTLY[kind], a, b)})`;
}
