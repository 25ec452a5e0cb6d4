import { testedColumn } from '../../plan/access-path.ts';
import type { Filter } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import { SLOTS } from '../batch.ts';
import type { Context } from '../context.ts';
import { workOf } from '../terms.ts';
import { hintOf, isLike, isSameStored } from '../values/stored.ts';
import { allOf, CHILD_WORK, comparePresent, valueOf } from './expressions.ts';
import type { Body, Program, Row } from './program.ts';

type Of<Kind extends Filter['kind']> = Extract<Filter, { kind: Kind }>;

const OPERATORS = { eq: '===', lt: '<', lte: '<=', gt: '>', gte: '>=' } as const;

/** Narrows the batch to the rows that pass, and returns how many those are. */
export type SieveLoop = (rows: Rows, context: Context, count: number) => number;

export function compileSieve(program: Program, table: TableModel, filter: Filter): SieveLoop {
  const name = program.define('sieve', table, 'count', (body, row) => {
    // With `&` there is no branch for the processor to mispredict.
    const tests = filter.kind === 'and' && isRange(filter.filters) ? filter.filters : [filter];
    const step = `${program.constant(SLOTS)}[kept] = slot;\nkept += ${tests.map((test) => testOf(body, row, test)).join(' & ')};`;
    return `let kept = 0;\n${body.unrolledLoop(workOf(table, filter), step)}\nreturn kept;`;
  });
  return program.link(name) as SieveLoop;
}

/** Whether they are two comparisons of one of the row's own columns with parameters. */
export function isRange(tests: readonly Filter[]): boolean {
  const [low, high] = tests.map((test) => (test.kind === 'compare' ? testedColumn(test) : -1));
  return tests.length === 2 && low >= 0 && low === high;
}

/** The source of a test that gives true or false. */
export function testOf(body: Body, row: Row, filter: Filter): string {
  switch (filter.kind) {
    case 'and':
      return allOf(filter.filters.map((part) => testOf(body, row, part)));
    case 'or':
      return `(${['false', ...filter.filters.map((part) => testOf(body, row, part))].join(' || ')})`;
    case 'not':
      return `!${testOf(body, row, filter.filter)}`;
    case 'isNull':
      return `!${allOf(valueOf(body, row, filter.of).present)}`;
    case 'like': {
      const { present, pages, value } = valueOf(body, row, filter.of);
      const pattern = body.parameter(body.program.parameters.pattern(filter.param, filter.ignoreCase));
      return allOf([...present, body.call(isLike, pages!, value, pattern, 'context')]);
    }
    case 'compare':
      return comparisonTest(body, row, filter);
    case 'in':
      return membershipTest(body, row, filter);
    case 'through':
      return parentTest(body, row, filter);
    default:
      return childrenTest(body, row, filter);
  }
}

function comparisonTest(body: Body, row: Row, filter: Of<'compare'>): string {
  const left = valueOf(body, row, filter.left);
  const right = valueOf(body, row, filter.right);
  const operator = OPERATORS[filter.is];
  const test =
    left.pages !== undefined && filter.is === 'eq'
      ? body.call(isSameStored, left.pages, left.value, right.pages!, right.value)
      : left.pages === undefined && left.type.kind !== 'float'
        ? `${left.value} ${operator} ${right.value}`
        : `${comparePresent(body, left, right)} ${operator} 0`;
  return allOf([...left.present, ...right.present, test]);
}

function membershipTest(body: Body, row: Row, filter: Of<'in'>): string {
  const values = filter.of.map((part) => valueOf(body, row, part));
  const types = values.map(({ type }) => type);
  const tuples = body.parameter(body.program.parameters.tuples(filter.param, types));
  let branch = body.bind(`${tuples}.root`);
  const [first, hints] = [body.temporary(), body.bind(`${tuples}.hints`)];
  const { pages: firstPages } = values[0];
  const hint =
    firstPages === undefined ? `(typeof ${first} === 'number' ? ${first} : 0)` : body.call(hintOf, firstPages, first);
  const isHinted = `(${first} = ${values[0].value}, ${hints}[${hint} & ${body.bind(`${hints}.length - 1`)}] === 1)`;
  const steps = values.with(0, { ...values[0], value: first }).map(({ pages, value }, at) => {
    const member =
      pages === undefined ? value : `${body.bind(`${tuples}.dictionaries[${at}]`)}.find(${pages}, ${value})`;
    const from = branch;
    if (at === values.length - 1) return `${from}.has(${member})`;
    branch = body.temporary();
    return `(${branch} = ${from}.get(${member})) !== undefined`;
  });
  return allOf([...values.flatMap(({ present }) => present), isHinted, ...steps]);
}

function parentTest(body: Body, row: Row, through: Of<'through'>): string {
  const reference = row.table.references[through.reference];
  const parent = body.parent(row, reference);
  const slot = body.temporary();
  const test = `${slot} !== 0 && ${testOf(body, { ...parent, slot, optional: false }, through.filter)}`;
  const place = body.program.maskPlace?.(reference, through);
  if (place === undefined) return `(${slot} = ${parent.slot}, ${test})`;
  const mask = body.bind(`context.memos[${place}]`);
  return `(${slot} = ${parent.slot}, ${mask} !== undefined ? ${mask}[${slot}] === 1 : ${test})`;
}

function childrenTest(body: Body, row: Row, some: Of<'some'>): string {
  const reference = row.table.referrers[some.referrer];
  const name = body.program.define(
    'some',
    reference.from,
    'slot',
    (inner, child) => `
      let visited = 0;
      ${inner.siblingLoop(reference)} {
        visited++;
        if (${testOf(inner, child, some.filter)}) break;
      }
      context.spend(visited * ${CHILD_WORK});
      return slot !== 0;`,
  );
  const first = body.firstChild(row, reference);
  return `${name}(${first.rows}, context, ${first.slot})`;
}
