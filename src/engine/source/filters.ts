import type { Expression, Filter } from '../../plan/plan.ts';
import { isLike } from '../values/stored.ts';
import { allOf, comparePresent, valueOf } from './expressions.ts';
import type { MemoSites } from './memo-sites.ts';
import type { Body, Row } from './program.ts';

type Of<Kind extends Filter['kind']> = Extract<Filter, { kind: Kind }>;

const OPERATORS = { eq: '===', lt: '<', lte: '<=', gt: '>', gte: '>=' } as const;
export const CHILD_WORK = 10;

/** The source of a test that gives true or false. */
export function testOf(body: Body, row: Row, filter: Filter, memos: MemoSites): string {
  switch (filter.kind) {
    case 'and':
      return allOf(filter.filters.map((part) => testOf(body, row, part, memos)));
    case 'or':
      return `(${['false', ...filter.filters.map((part) => testOf(body, row, part, memos))].join(' || ')})`;
    case 'not':
      return `!${testOf(body, row, filter.filter, memos)}`;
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
      return parentTest(body, row, filter, memos);
    default:
      return childrenTest(body, row, filter, memos);
  }
}

/** Arithmetic can divide by zero or outgrow its limit, so it runs only on rows that the query reaches. */
export function mayThrow(filter: Filter): boolean {
  return someTerm(filter, (term) => 'left' in term && term.kind !== 'compare');
}

export function leavesRow(filter: Filter): boolean {
  return someTerm(
    filter,
    (term) => term.kind === 'through' || term.kind === 'some' || (term.kind === 'column' && term.path.length > 0),
  );
}

function someTerm(term: Filter | Expression, test: (term: Filter | Expression) => boolean): boolean {
  return test(term) || partsOf(term).some((part) => someTerm(part, test));
}

function partsOf(term: Filter | Expression): readonly (Filter | Expression)[] {
  switch (term.kind) {
    case 'column':
    case 'param':
      return [];
    case 'and':
    case 'or':
      return term.filters;
    case 'not':
    case 'through':
    case 'some':
      return [term.filter];
    case 'in':
      return term.of;
    case 'like':
    case 'isNull':
    case 'trunc':
      return [term.of];
    default:
      return [term.left, term.right];
  }
}

function comparisonTest(body: Body, row: Row, filter: Of<'compare'>): string {
  const left = valueOf(body, row, filter.left);
  const right = valueOf(body, row, filter.right);
  const operator = OPERATORS[filter.is];
  const test =
    left.pages === undefined && left.type.kind !== 'float'
      ? `${left.value} ${operator} ${right.value}`
      : `${comparePresent(body, left, right)} ${operator} 0`;
  return allOf([...left.present, ...right.present, test]);
}

function membershipTest(body: Body, row: Row, filter: Of<'in'>): string {
  const values = filter.of.map((part) => valueOf(body, row, part));
  const types = values.map(({ type }) => type);
  const tuples = body.parameter(body.program.parameters.tuples(filter.param, types));
  let branch = body.bind(`${tuples}.root`);
  const steps = values.map(({ pages, value }, at) => {
    const member =
      pages === undefined ? value : `${body.bind(`${tuples}.dictionaries[${at}]`)}.find(${pages}, ${value})`;
    const from = branch;
    if (at === values.length - 1) return `${from}.has(${member})`;
    branch = body.temporary();
    return `(${branch} = ${from}.get(${member})) !== undefined`;
  });
  return allOf([...values.flatMap(({ present }) => present), ...steps]);
}

function parentTest(body: Body, row: Row, through: Of<'through'>, memos: MemoSites): string {
  const parent = body.parent(row, row.table.references[through.reference]);
  if (memos.covers(parent.table) && !mayThrow(through)) {
    const passes = (inner: Body, copy: Row): string => `+${testOf(inner, copy, through.filter, memos)}`;
    return `(${memos.lookUp(body, parent, through, passes)} === 1)`;
  }
  const slot = body.temporary();
  const test = testOf(body, { ...parent, slot, optional: false }, through.filter, memos);
  return parent.optional ? `((${slot} = ${parent.slot}) !== 0 && ${test})` : `(${slot} = ${parent.slot}, ${test})`;
}

function childrenTest(body: Body, row: Row, some: Of<'some'>, memos: MemoSites): string {
  const reference = row.table.referrers[some.referrer];
  const name = body.program.define(
    'some',
    reference.from,
    'slot',
    (inner, child) => `
      let visited = 0;
      ${inner.siblingLoop(reference)} {
        visited++;
        if (${testOf(inner, child, some.filter, memos)}) break;
      }
      context.spend(visited * ${CHILD_WORK});
      return slot !== 0;`,
  );
  const first = body.firstChild(row, reference);
  return `${name}(${first.rows}, context, ${first.slot})`;
}
