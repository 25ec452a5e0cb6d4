import type { Expression, Measure } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import { CODES, GROUPS } from '../batch.ts';
import type { Context } from '../context.ts';
import { takesFirst, type Tally } from '../tallies.ts';
import { workOf } from '../terms.ts';
import { allOf, comparePresent, keptOf, unlessNull, type Value, valueOf } from './expressions.ts';
import { testOf } from './filters.ts';
import type { Body, Program } from './program.ts';

/** Sets `CODES` for the batch, which may hold slot 0. */
export type KeyLoop = (rows: Rows, context: Context, count: number) => void;

/** Adds the batch to a tally that has room for its `GROUPS`. */
export type MeasureLoop = (rows: Rows, context: Context, count: number, tally: Tally, sizes: Int32Array) => void;

const CODE_WORK = 3;
const DISTINCT_WORK = 60;

export function compileKey(program: Program, table: TableModel, key: Expression, position: number): KeyLoop {
  const name = program.define('key', table, 'count', (body, row) => {
    const of = valueOf(body, { ...row, optional: true }, key);
    const dictionary = body.bind(`context.dictionaries[${position}]`);
    const code = unlessNull(of, of.pages === undefined ? codeIn(dictionary, of) : of.value, '0');
    const loop = body.unrolledLoop(CODE_WORK + workOf(table, key), `${program.constant(CODES)}[at] = ${code};`);
    return of.pages === undefined ? loop : `${loop}\n${dictionary}.encodeBatch(${of.pages}, count);`;
  });
  return program.link(name) as KeyLoop;
}

/** It is the size of the group, which is kept anyway. */
export function countsAllRows({ kind, of, where }: Measure): boolean {
  return kind === 'count' && of === undefined && where === undefined;
}

/** With `countsRows` it adds to `sizes` too, which costs next to nothing while it waits for its own tally. */
export function compileMeasure(
  program: Program,
  table: TableModel,
  measure: Measure,
  isGrouped: boolean,
  countsRows: boolean,
): MeasureLoop {
  const { kind, where } = measure;
  const work = (kind === 'distinct' ? DISTINCT_WORK : 0) + workOf(table, where) + workOf(table, measure.of);
  const name = program.define(kind, table, 'count, tally, sizes', (body, row) => {
    const of = measure.of === undefined ? undefined : valueOf(body, row, measure.of);
    const tests = [...(where === undefined ? [] : [testOf(body, row, where)]), ...(of?.present ?? [])];
    const start = `const group = ${isGrouped ? `${program.constant(GROUPS)}[at]` : 0};${countsRows ? ' sizes[group]++;' : ''}`;
    const loop = (step: string): string => body.unrolledLoop(work, `${start}\nif (${allOf(tests)}) {${step}}`);
    if (of !== undefined && takesFirst(measure, of.type)) {
      const step = `${start} ${program.constant(CODES)}[at] = ${unlessNull(of, of.value, '0')};`;
      return `${body.batchLoop(work, step)}\ntally.addBatch(${of.pages!}, count);`;
    }
    if (kind === 'distinct') return loop(`tally.add(group, ${codeIn(body.bind('tally.values'), of!)});`);
    if (kind === 'min' || kind === 'max') return loop(extremeStep(body, of!, kind === 'min' ? '<' : '>'));
    const step = (total: string): string => (kind === 'count' ? `${total}++;` : sumStep(total, of!));
    const numbers = body.bind('tally.numbers');
    if (isGrouped) return loop(step(`${numbers}[group]`));
    return `let total = ${numbers}[0];\n${loop(step('total'))}\n${numbers}[0] = total;`;
  });
  return program.link(name) as MeasureLoop;
}

function codeIn(dictionary: string, { pages, value }: Value): string {
  return `${dictionary}.codeOf(${pages === undefined ? value : `${pages}, ${value}`})`;
}

function sumStep(total: string, of: Value): string {
  if (of.type.kind === 'float') return `${total} += ${of.value};`;
  return `
    const value = ${of.value};
    let sum;
    if (typeof value === 'number' && (sum = ${total} + value, Math.abs(sum) <= ${Number.MAX_SAFE_INTEGER})) ${total} = sum;
    else tally.carry(group, ${total}, value), ${total} = 0;`;
}

function extremeStep(body: Body, of: Value, beats: '<' | '>'): string {
  const held = { ...of, present: [], value: 'value' };
  const order = comparePresent(body, held, { type: of.type, present: [], value: 'best' });
  return `
    const value = ${of.value}, best = ${body.bind('tally.best')}[group];
    if (best === null || ${order} ${beats} 0) tally.replace(group, ${keptOf(body, held)});`;
}
