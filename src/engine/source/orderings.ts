import type { Ordering } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Segment } from '../../storage/segment.ts';
import { SLOTS } from '../batch.ts';
import type { Context } from '../context.ts';
import type { Kept } from '../values/stored.ts';
import { compareValues, keptOf, keptValue, type Value, valueOf } from './expressions.ts';
import type { Body, Program, Row } from './program.ts';

export interface OrderCode {
  readonly cellsOf: (rows: Segment, context: Context, slot: number) => Kept[];
  /** The first place in the batch, from `from` up to `count`, whose row sorts before `bar`; else `count`. */
  readonly nextBefore: (rows: Segment, context: Context, from: number, count: number, bar: readonly Kept[]) => number;
}

export function compileOrder(program: Program, table: TableModel, orderBy: readonly Ordering[]): OrderCode {
  const cellsOf = program.define('orderCells', table, 'slot', (body, row) => {
    return `return [${orderBy.map(({ by }) => keptOf(body, valueOf(body, row, by))).join(', ')}];`;
  });
  const nextBefore = program.define('nextBefore', table, 'from, count, bar', (body, row) => {
    const order = orderOf(body, row, orderBy, ({ type }, at) => keptValue(type, body.bind(`bar[${at}]`)));
    return `
      for (let at = from; at < count; at++) {
        const slot = ${program.constant(SLOTS)}[at];
        if (${order} < 0) return at;
      }
      return count;`;
  });
  return program.link(`{ cellsOf: ${cellsOf}, nextBefore: ${nextBefore} }`) as OrderCode;
}

/** Defines a function of `(rows, context, slot, other)` that compares two rows. */
export function defineComparison(program: Program, table: TableModel, orderBy: readonly Ordering[]): string {
  return program.define('compare', table, 'slot, other', (body, row) => {
    return `return ${orderOf(body, row, orderBy, (_, at) => valueOf(body, { ...row, slot: 'other' }, orderBy[at].by))};`;
  });
}

function orderOf(body: Body, row: Row, orderBy: readonly Ordering[], rival: (own: Value, at: number) => Value): string {
  const steps = orderBy.map(({ by, descending }, at) => {
    const own = valueOf(body, row, by);
    return `${descending ? '0 - ' : ''}${compareValues(body, own, rival(own, at))}`;
  });
  return `(${[...steps, '0'].join(' || ')})`;
}
