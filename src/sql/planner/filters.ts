import { mayThrow, partsOf, type Term, workOf } from '../../engine/terms.ts';
import { allOf, ALWAYS, anyOf, conjunctsOf, not } from '../../plan/filters.ts';
import type { Expression, Filter } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import { NEVER } from './slots.ts';

/** A node mostly has the answer of a `through` ready, for the price of a look-up. */
const THROUGH_WORK = 5;
const MOST_REPEATED_WORK = 1000;

/** The filter without the tests that missing parameters decide: to compare with one is false, and it is null. */
export function settled(filter: Filter, isMissing: (param: number) => boolean): Filter {
  const inner = (part: Filter): Filter => settled(part, isMissing);
  const within = (of: Expression): Expression => settledWithin(of, isMissing);
  switch (filter.kind) {
    case 'and':
    case 'or': {
      const parts = filter.filters.map(inner);
      const decided = filter.kind === 'and' ? NEVER : ALWAYS;
      if (parts.some((part) => part.kind === decided.kind && isDecided(part))) return decided;
      return (filter.kind === 'and' ? allOf : anyOf)(parts);
    }
    case 'not': {
      const part = inner(filter.filter);
      return isDecided(part) ? (part.kind === 'or' ? ALWAYS : NEVER) : not(part);
    }
    case 'isNull':
      return filter.of.kind === 'param'
        ? isMissing(filter.of.param)
          ? ALWAYS
          : NEVER
        : { ...filter, of: within(filter.of) };
    case 'compare':
      if (filter.right.kind === 'param' && isMissing(filter.right.param)) return NEVER;
      return { ...filter, left: within(filter.left), right: within(filter.right) };
    case 'in':
      return isMissing(filter.param) ? NEVER : { ...filter, of: filter.of.map(within) };
    default:
      return filter.kind === 'like' && isMissing(filter.param) ? NEVER : filter;
  }
}

/** Settles the filters that an expression holds. */
export function settledWithin(of: Expression, isMissing: (param: number) => boolean): Expression {
  const inner = (part: Expression): Expression => settledWithin(part, isMissing);
  if (of.kind === 'related')
    return { ...of, where: settled(of.where, isMissing), given: of.given.map(inner), of: of.of && inner(of.of) };
  return 'left' in of ? { ...of, left: inner(of.left), right: inner(of.right) } : of;
}

export function isNever(filter: Filter): boolean {
  return filter.kind === 'or' && isDecided(filter);
}

function isDecided(filter: Filter): boolean {
  return 'filters' in filter && filter.filters.length === 0;
}

/** Moves the tests of a referenced row into a `through`, which a node answers once a row, and the cheap tests first. */
export function arranged(table: TableModel, filter: Filter): Filter {
  if (filter.kind === 'and' || filter.kind === 'or')
    return arrangedParts(
      table,
      filter.kind,
      filter.filters.map((part) => arranged(table, part)),
    );
  if (filter.kind === 'isNull') return filter;
  const isTest = filter.kind !== 'not' || filter.filter.kind === 'isNull';
  if (isTest) return hoisted(table, filter);
  const inner = arranged(table, filter.filter);
  if (inner.kind !== 'through' || table.references[inner.reference].nullable) return not(inner);
  return { ...inner, filter: arranged(table.references[inner.reference].to, not(inner.filter)) };
}

function arrangedParts(table: TableModel, kind: 'and' | 'or', given: readonly Filter[]): Filter {
  const join = kind === 'and' ? allOf : anyOf;
  const parts = kind === 'and' ? given.flatMap(conjunctsOf) : given;
  const implied = kind === 'or' ? impliedBy(table, parts) : [];
  const byReference = new Map<number, Filter[]>();
  for (const part of parts) {
    if (part.kind === 'through')
      byReference.set(part.reference, [...(byReference.get(part.reference) ?? []), part.filter]);
  }
  const throughs = Array.from(byReference, ([reference, filters]): Filter => ({
    kind: 'through',
    reference,
    filter: filters.length === 1 ? filters[0] : arrangedParts(table.references[reference].to, kind, filters),
  }));
  const others = parts.filter((part) => part.kind !== 'through');
  const costOf = (part: Filter): number =>
    part.kind === 'through' && !visitsChildren(part)
      ? THROUGH_WORK
      : workOf(table, part) + Number(part.kind === 'compare' && part.right.kind !== 'param');
  const safe = [...others.filter((part) => !mayThrow(part)), ...throughs].toSorted(
    (left, right) => costOf(left) - costOf(right),
  );
  return allOf([...implied, join([...safe, ...others.filter(mayThrow)])]);
}

/** Where every branch of an OR tests one referenced row, a single look-up rules out the rows that would fail them all. */
function impliedBy(table: TableModel, branches: readonly Filter[]): Filter[] {
  if (branches.length < 2 || branches.every(({ kind }) => kind === 'through')) return [];
  return table.references.flatMap(({ index: reference, to }): Filter[] => {
    const tests = branches.map((branch) =>
      conjunctsOf(branch).find((part) => part.kind === 'through' && part.reference === reference),
    );
    const filters = tests.flatMap((test) => (test?.kind === 'through' && !visitsChildren(test) ? [test.filter] : []));
    const through: Filter = { kind: 'through', reference, filter: anyOf(filters) };
    return filters.length < branches.length || workOf(table, through) > MOST_REPEATED_WORK
      ? []
      : [{ ...through, filter: arrangedParts(to, 'or', filters) }];
  });
}

/** The test is false on a null, so it is the same as to pass the referenced row. */
function hoisted(table: TableModel, test: Filter): Filter {
  const paths = pathsIn(test);
  const reference = paths.at(0)?.at(0);
  if (
    reference === undefined ||
    paths.some(([first]) => first !== reference) ||
    test.kind === 'through' ||
    mayThrow(test)
  )
    return test;
  const { to, nullable } = table.references[reference];
  if (nullable && visitsChildren(test)) return test;
  return { kind: 'through', reference, filter: hoisted(to, onward(test)) };
}

function visitsChildren(term: Term): boolean {
  return term.kind === 'related' || partsOf(term).some(visitsChildren);
}

function pathsIn(term: Term): (readonly number[])[] {
  const own = term.kind === 'given' ? [[]] : 'path' in term ? [term.path] : [];
  return [...own, ...partsOf(term).flatMap(pathsIn)];
}

/** The term as the row that all its paths first lead to would ask it. */
function onward<T extends Term>(term: T): T;
function onward(term: Term): Term {
  switch (term.kind) {
    case 'column':
      return { ...term, path: term.path.slice(1) };
    case 'related':
      return { ...term, path: term.path.slice(1), given: term.given.map(onward) };
    case 'not':
      return { ...term, filter: onward(term.filter) };
    case 'in':
      return { ...term, of: term.of.map(onward) };
    case 'like':
    case 'isNull':
    case 'trunc':
      return { ...term, of: onward(term.of) };
    case 'compare':
      return { ...term, left: onward(term.left), right: onward(term.right) };
    default:
      return term;
  }
}
