import type { Expression, GroupsPlan, Measure } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import { allOf, comparePresent, isSafe, keptOf, unlessNull, type Value, valueOf } from './expressions.ts';
import { testOf } from './filters.ts';
import type { MemoSites } from './memo-sites.ts';
import type { Body, Program, Row } from './program.ts';

/** Defines a function of `(rows, context, slots, count, groups)` that adds rows to `Groups` with room for them. */
export function defineAggregate(program: Program, table: TableModel, plan: GroupsPlan, memos: MemoSites): string {
  return program.define('aggregate', table, 'slots, count, groups', (body, row) => {
    const keys = plan.groupBy.map((key, at) => {
      const code = keyCode(body, row, key, at, memos);
      return `group = ${at === 0 ? code : `${body.bind(`groups.pairs[${at - 1}]`)}.codeOf(group, ${code})`};`;
    });
    return `
      for (let at = 0; at < count; at++) {
        const slot = slots[at];
        let group = 0;
        ${keys.join('\n')}
        ${body.bind('groups.sizes')}[group]++;
        ${plan.measures.map((measure, at) => measureStep(body, row, measure, at, memos)).join('\n')}
      }`;
  });
}

/** It is the size of the group, which is kept anyway. */
export function countsAllRows({ kind, of, where }: Measure): boolean {
  return kind === 'count' && of === undefined && where === undefined;
}

/** The column that a key reads, if it is that column or a bucket of it. */
export function soleColumn(key: Expression): Extract<Expression, { kind: 'column' }> | undefined {
  if (key.kind === 'trunc') return soleColumn(key.of);
  return key.kind === 'column' ? key : undefined;
}

function keyCode(body: Body, row: Row, key: Expression, position: number, memos: MemoSites): string {
  const reference = soleColumn(key)?.path.at(0);
  if (reference === undefined) {
    const of = valueOf(body, row, key);
    return unlessNull(of, codeIn(body.bind(`groups.keys[${position}]`), of), '0');
  }
  const parent = body.parent(row, row.table.references[reference]);
  const codeThere = (inner: Body, there: Row): string => keyCode(inner, there, afterHop(key), position, memos);
  return memos.covers(parent.table) ? memos.lookUp(body, parent, position, codeThere) : codeThere(body, parent);
}

function afterHop(key: Expression): Expression {
  if (key.kind === 'trunc') return { ...key, of: afterHop(key.of) };
  return key.kind === 'column' ? { ...key, path: key.path.slice(1) } : key;
}

function codeIn(dictionary: string, { pages, value }: Value): string {
  return `${dictionary}.codeOf(${pages === undefined ? value : `${pages}, ${value}`})`;
}

function measureStep(body: Body, row: Row, measure: Measure, position: number, memos: MemoSites): string {
  if (countsAllRows(measure)) return '';
  const tally = body.bind(`groups.tallies[${position}]`);
  const of = measure.of === undefined ? undefined : valueOf(body, row, measure.of);
  const tests = measure.where === undefined ? [] : [testOf(body, row, measure.where, memos)];
  const step =
    measure.kind === 'count' ? `${body.bind(`${tally}.numbers`)}[group]++;` : valueStep(body, measure, tally, of!);
  return `if (${allOf([...tests, ...(of?.present ?? [])])}) {\n${step}\n}`;
}

function valueStep(body: Body, { kind }: Measure, tally: string, of: Value): string {
  if (kind === 'distinct') return `${tally}.add(group, ${codeIn(body.bind(`${tally}.values`), of)});`;
  if (kind === 'sum') {
    const sum = `${body.bind(`${tally}.numbers`)}[group]`;
    if (of.type.kind === 'float') return `${sum} += ${of.value};`;
    return `
      const value = ${of.value};
      let sum;
      if (typeof value === 'number' && (sum = ${sum} + value, ${isSafe('sum')})) ${sum} = sum;
      else ${tally}.carry(group, value);`;
  }
  const best = `${body.bind(`${tally}.best`)}[group]`;
  const held = { ...of, present: [], value: 'value' };
  const order = comparePresent(body, held, { type: of.type, present: [], value: 'best' });
  return `
    const value = ${of.value}, best = ${best};
    if (best === null || ${order} ${kind === 'min' ? '<' : '>'} 0) ${tally}.replace(group, ${keptOf(body, held)});`;
}
