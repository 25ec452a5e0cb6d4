import { skip } from '../schema/skip.ts';
import type { Bindings } from './bindings.ts';
import { ColumnFilter, nullTest, UNDEFINED_FILTER } from './column-filter.ts';
import { allOf, anyOf, not, ownColumn, whereOf } from './filters.ts';
import { narrowSemiJoins } from './narrowing.ts';
import type { Filter } from './plan.ts';
import type { Entries, Place } from './template.ts';
import { isSecondStep, type Relation, type TableView } from './view.ts';

const QUANTIFIERS = ['some', 'every', 'none'];
const LOGIC = ['and', 'or', 'not'];

/** Where in a query a filter stands. */
export interface Scope {
  readonly view: TableView;
  readonly bindings: Bindings;
  readonly place: Place;
  /** Set only in a check: what a comparison with null comes to here. Each `not` flips it. */
  readonly nullGives?: boolean;
}

export function within(scope: Scope, step: string | number, view: TableView = scope.view): Scope {
  return { ...scope, view, place: scope.place.at(step) };
}

/** The filter that `options` has under `name`, if it has one that can reject a row. */
export function buildWhere(scope: Scope, options: Entries, name: string = 'where'): Filter | undefined {
  if (!Object.hasOwn(options, name) || options[name] === skip) return undefined;
  const where = whereOf([buildFilter(within(scope, name), options[name])]);
  if (where !== undefined) narrowSemiJoins(where, scope.bindings.semiJoins);
  return where;
}

function buildFilter(scope: Scope, part: unknown): Filter {
  if (part === undefined) throw scope.place.error(UNDEFINED_FILTER);
  const { view, place } = scope;
  const used = Object.entries(place.record(part)).filter(([name, operand]) => {
    const isKnown = view.columnByName.has(name) || view.relations.has(name) || LOGIC.includes(name);
    if (!isKnown) throw unknownName(scope, name);
    return operand !== skip;
  });
  return allOf(used.map(([name, operand]) => buildTerm(within(scope, name), name, operand)));
}

function unknownName({ view, place }: Scope, name: string): Error {
  const [first, second] = name.split('.', 2);
  if (view.relations.get(first)?.kind === 'parent') {
    return place.error(
      `a filter takes no dotted path; write { ${JSON.stringify(first)}: { ${JSON.stringify(second)}: … } }`,
    );
  }
  return place.unknown('name', name, [...view.columnByName.keys(), ...view.relations.keys(), ...LOGIC]);
}

function buildTerm(scope: Scope, name: string, operand: unknown): Filter {
  const { view, place, nullGives } = scope;
  if (operand === undefined) throw place.error(UNDEFINED_FILTER);
  const column = view.columnByName.get(name);
  if (column !== undefined) return new ColumnFilter(column, scope.bindings, nullGives).build(place, operand);
  const relation = view.relations.get(name);
  if (relation?.kind === 'parent') return parentFilter({ ...scope, view: relation.view }, relation, operand);
  if (relation?.kind === 'children') return childrenFilter(scope, relation, operand);
  if (name === 'not') {
    return not(buildFilter(nullGives === undefined ? scope : { ...scope, nullGives: !nullGives }, operand));
  }
  if (!Array.isArray(operand)) throw place.expected('an array of filters', operand);
  const filters = operand.flatMap((item, at) => (item === skip ? [] : [buildFilter(within(scope, at), item)]));
  return name === 'and' ? allOf(filters) : anyOf(filters);
}

function parentFilter(scope: Scope, { reference }: Relation, operand: unknown): Filter {
  const isNull = anyOf(reference.columns.map((column) => ({ kind: 'isNull', of: ownColumn(column) })));
  if (operand === null) return isNull;
  const where = scope.place.record(operand);
  if (Object.keys(where).length === 1 && 'isNull' in where && !scope.view.columnByName.has('isNull')) {
    return where.isNull === skip ? allOf([]) : nullTest(scope.place.at('isNull'), isNull, where.isNull);
  }
  return { kind: 'through', reference: reference.index, filter: buildFilter(scope, where) };
}

function childrenFilter(scope: Scope, relation: Relation, operand: unknown): Filter {
  const quantified = Object.entries(scope.place.options(operand, QUANTIFIERS)).filter(([, where]) => where !== skip);
  return allOf(
    quantified.map(([quantifier, where]) => {
      const filter = buildFilter(within(scope, quantifier, relation.view), where);
      const found = some(scope.bindings, relation, quantifier === 'every' ? not(filter) : filter);
      return quantifier === 'some' ? found : not(found);
    }),
  );
}

function some(bindings: Bindings, relation: Relation, filter: Filter): Filter {
  const { reference } = relation;
  if (!isSecondStep(relation)) return { kind: 'some', referrer: reference.referrerIndex, filter };
  const param = bindings.reserve();
  bindings.semiJoins.set(param, { relation, where: filter });
  return { kind: 'in', of: reference.to.key.map(ownColumn), param };
}
