import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { isNumeric, scaleOf, typeOf } from '../plan/expression-type.ts';
import { type Expression, MOST_GIVEN, type Plan } from '../plan/plan.ts';
import { MAX_PRECISION } from '../schema/decimal.ts';
import type { ColumnType, ReferenceModel, SchemaModel, TableModel } from '../schema/model.ts';
import { droppedError } from '../schema/standing.ts';
import { livesInArena } from '../storage/column.ts';
import type { Reach } from './contract.ts';
import { familyOf, Parameters } from './parameters.ts';
import { DATE_BUCKETS } from './values/time-bucket.ts';

/** A plan spells out what a query implies, such as a page's bounds, so it may be this much larger than the query. */
const MOST_DEPTH = 4 * LIMITS.queryDepth;
const MOST_TERMS = 8 * LIMITS.queryTerms;
const MOST_SCALE = 2 * MAX_PRECISION;

const TYPES = 'int bigint float decimal boolean enum date timestamp text id uuid json bytes'.split(' ');
const COMPARISONS = ['eq', 'lt', 'lte', 'gt', 'gte'];
const MEASURES = ['count', 'sum', 'min', 'max', 'distinct'];

export interface ValidPlan {
  readonly plan: Plan;
  readonly table: TableModel;
  readonly reach: Reach;
  readonly parameters: Parameters;
}

type Term = Readonly<Record<string, unknown>>;

/** Where in a plan a term stands: the table that it reads, and the hops taken from there so far. */
class Place implements Reach {
  readonly table: TableModel;
  readonly columns: Set<number> = new Set();
  readonly parents: { reference: ReferenceModel; next: Place }[] = [];
  readonly children: { reference: ReferenceModel; next: Place }[] = [];

  constructor(table: TableModel) {
    this.table = table;
  }

  parent(position: unknown): Place {
    const reference = pick(this.table.references, position, `a reference of ${this.table.name}`);
    return follow(this.parents, usable(reference), reference.to);
  }

  child(position: unknown): Place {
    const reference = pick(this.table.referrers, position, `a reference to ${this.table.name}`);
    demand(this.table.kind === 'fact', 'only a fact has children');
    return follow(this.children, usable(reference), reference.from);
  }

  column(position: unknown, mayBeDropped: boolean = false): ColumnType {
    const column = pick(this.table.columns, position, `a column of ${this.table.name}`);
    if (column.standing === 'dropped' && !mayBeDropped) throw droppedError('column', column);
    const { index, type } = column;
    this.columns.add(index);
    return type;
  }
}

/** Checks all that the rest of the engine takes on trust. Every number that enters generated code is checked here. */
export function validatePlan(schema: SchemaModel, plan: unknown): ValidPlan {
  return new Validator().plan(schema, plan);
}

class Validator {
  private readonly parameters: Parameters = new Parameters();
  private terms: number = 0;
  /** The types of what the nearest `related` gives. */
  private given: readonly ColumnType[] = [];

  plan(schema: SchemaModel, input: unknown): ValidPlan {
    const plan = this.term(input, 0);
    const place = new Place(pick(schema.stored, plan.table, 'a table'));
    if (place.table.standing === 'dropped') throw droppedError('table', place.table);
    if (plan.kind === 'groups') this.groups(plan, place);
    else this.rows(plan, place);
    return { plan: input as Plan, table: place.table, reach: place, parameters: this.parameters };
  }

  private rows(plan: Term, place: Place): void {
    demand(plan.kind === 'rows', 'a plan is for rows or for groups');
    demand(plan.sendOrder === undefined || typeof plan.sendOrder === 'boolean', 'sendOrder is true or false');
    this.rowSet(plan, place, 1);
    const mostWithin = listOf(plan.orderBy).length;
    demand(plan.limitWithin === undefined || isCount(plan.limitWithin, mostWithin), 'limitWithin counts orderings');
  }

  private groups(plan: Term, place: Place): void {
    if (plan.where !== undefined) this.filter(plan.where, place, 1);
    for (const key of listOf(plan.groupBy)) this.expression(key, place, 1);
    for (const input of listOf(plan.measures)) {
      const measure = this.term(input, 1);
      demand(MEASURES.includes(measure.kind as string), 'unknown kind of measure');
      if (measure.where !== undefined) this.filter(measure.where, place, 1);
      const mayBeDecided = measure.isDecided === true && listOf(plan.groupBy).length > 0;
      demand(measure.isDecided === undefined || mayBeDecided, 'only keys decide a measure');
      if (measure.kind === 'count' && measure.of === undefined) continue;
      const type = this.expression(measure.of, place, 1);
      demand(measure.kind !== 'sum' || isNumeric(type), `sum takes numbers, not ${type.kind}`);
    }
    if (plan.best === undefined) return;
    const best = this.term(plan.best, 1);
    this.parameters.limit(paramOf(best.limit));
    for (const input of listOf(best.orderBy)) {
      const { position, descending } = this.term(input, 1);
      demand(
        isCount(position, listOf(plan.groupBy).length + listOf(plan.measures).length - 1),
        'groups are ordered by their own cells',
      );
      demand(typeof descending === 'boolean', 'descending is true or false');
    }
  }

  private rowSet(rowSet: Term, place: Place, depth: number): void {
    if (rowSet.where !== undefined) this.filter(rowSet.where, place, depth);
    for (const input of listOf(rowSet.orderBy)) {
      const ordering = this.term(input, depth);
      demand(typeof ordering.descending === 'boolean', 'descending is true or false');
      this.expression(ordering.by, place, depth);
    }
    if (rowSet.limit !== undefined) this.parameters.limit(paramOf(rowSet.limit));
    for (const field of listOf(rowSet.fields)) this.field(field, place, depth);
  }

  private field(input: unknown, place: Place, depth: number): void {
    const field = this.term(input, depth);
    demand(typeof field.name === 'string', 'a field has a name');
    if (field.kind === 'column') {
      place.column(field.column);
    } else if (field.kind === 'reference') {
      const parent = place.parent(field.reference);
      for (const inner of listOf(field.fields)) this.field(inner, parent, depth + 1);
    } else if (field.kind === 'children') {
      this.rowSet(field, place.child(field.referrer), depth + 1);
    } else if (field.kind === 'cells') {
      this.count(listOf(field.columns).length, depth);
      for (const column of listOf(field.columns)) place.column(column, field.of === 'row');
    } else {
      demand(field.kind === 'stamp', 'unknown kind of field');
      demand(depth === 1, "only the plan's own table has stamps");
    }
    demand(!('fields' in field) || field.kind === 'reference' || field.kind === 'children', 'only records have fields');
  }

  private filter(input: unknown, place: Place, depth: number): void {
    const filter = this.term(input, depth);
    const typeOfPart = (part: unknown): ColumnType => this.expression(part, place, depth + 1);
    switch (filter.kind) {
      case 'and':
      case 'or':
        for (const part of listOf(filter.filters)) this.filter(part, place, depth + 1);
        return;
      case 'not':
        return this.filter(filter.filter, place, depth + 1);
      case 'through':
        return this.filter(filter.filter, place.parent(filter.reference), depth + 1);
      case 'some':
        return this.giving([], () => this.filter(filter.filter, place.child(filter.referrer), depth + 1));
      case 'compare':
        demand(COMPARISONS.includes(filter.is as string), 'unknown comparison');
        return demand(
          familyOf(typeOfPart(filter.left)) === familyOf(typeOfPart(filter.right)),
          'both sides of a comparison have one type and scale',
        );
      case 'in':
        demand(listOf(filter.of).length > 0, 'in tests at least one expression');
        this.parameters.tuples(paramOf(filter.param), Array.from(listOf(filter.of), typeOfPart));
        return;
      case 'like':
        demand(familyOf(typeOfPart(filter.of)) === 'text', 'like takes text');
        demand(typeof filter.ignoreCase === 'boolean', 'ignoreCase is true or false');
        this.parameters.pattern(paramOf(filter.param), filter.ignoreCase);
        return;
      default:
        demand(filter.kind === 'isNull', 'unknown kind of filter');
        typeOfPart(filter.of);
    }
  }

  private expression(input: unknown, place: Place, depth: number): ColumnType {
    const expression = this.term(input, depth);
    switch (expression.kind) {
      case 'column':
        return this.path(expression.path, place, depth).column(expression.column);
      case 'related':
        return this.related(expression, place, depth + 1);
      case 'given': {
        const type = pick(this.given, expression.position, 'a given value');
        const claimed = this.term(expression.type, depth) as ColumnType;
        demand(claimed.kind === type.kind && scaleOf(claimed) === scaleOf(type), 'a given value keeps its type');
        return type;
      }
      case 'param': {
        const type = this.term(expression.type, depth);
        demand(TYPES.includes(type.kind as string), 'unknown type');
        demand(type.kind !== 'decimal' || isCount(type.scale, MOST_SCALE), 'a decimal has a scale');
        this.parameters.value(paramOf(expression.param), type as ColumnType);
        return type as ColumnType;
      }
      case 'trunc': {
        const type = this.expression(expression.of, place, depth + 1);
        demand(type.kind === 'date' || type.kind === 'timestamp', `trunc takes a date or timestamp, not ${type.kind}`);
        demand(Object.keys(DATE_BUCKETS).includes(expression.unit as string), 'unknown unit of time');
        if (expression.zone !== undefined) this.parameters.zone(paramOf(expression.zone));
        return type;
      }
      default: {
        demand(['add', 'sub', 'mul', 'div'].includes(expression.kind as string), 'unknown kind of expression');
        this.expression(expression.left, place, depth + 1);
        this.expression(expression.right, place, depth + 1);
        const type = typeOf(place.table, input as Expression);
        const isChecked = expression.checked === true && type.kind !== 'decimal';
        demand(isChecked || expression.checked === undefined, 'only integers and floats are checked');
        if (scaleOf(type) > MOST_SCALE) refuseSize(`a product has more than ${MOST_SCALE} decimal places`);
        return type;
      }
    }
  }

  private path(input: unknown, place: Place, depth: number): Place {
    const path = listOf(input);
    this.count(path.length, depth + path.length);
    let end = place;
    for (const reference of path) end = end.parent(reference);
    return end;
  }

  private related(related: Term, place: Place, depth: number): ColumnType {
    const children = this.path(related.path, place, depth).child(related.referrer);
    const given = Array.from(listOf(related.given), (part) => this.expression(part, place, depth));
    demand(given.length <= MOST_GIVEN && !given.some(livesInArena), `at most ${MOST_GIVEN} numbers are given`);
    demand(['any', 'count', 'sum'].includes(related.total as string), 'unknown kind of total');
    demand((related.total === 'sum') === (related.of !== undefined), 'only a sum has something to add');
    return this.giving(given, () => {
      this.filter(related.where, children, depth);
      const type = related.of === undefined ? undefined : this.expression(related.of, children, depth);
      demand(type === undefined || (isNumeric(type) && type.kind !== 'float'), 'a sum of children is exact');
      return type ?? { kind: 'int' };
    });
  }

  private giving<T>(given: readonly ColumnType[], check: () => T): T {
    const outer = this.given;
    this.given = given;
    const result = check();
    this.given = outer;
    return result;
  }

  private term(input: unknown, depth: number): Term {
    demand(typeof input === 'object' && input !== null, 'a term is an object');
    this.count(1, depth);
    return input as Term;
  }

  private count(terms: number, depth: number): void {
    this.terms += terms;
    if (depth > MOST_DEPTH) refuseSize(`the query's plan is nested more than ${MOST_DEPTH} deep`);
    if (this.terms > MOST_TERMS) refuseSize(`the query's plan has more than ${MOST_TERMS} terms`);
  }
}

function follow(hops: Place['parents'], reference: ReferenceModel, table: TableModel): Place {
  const taken = hops.find((hop) => hop.reference === reference);
  if (taken !== undefined) return taken.next;
  const next = new Place(table);
  hops.push({ reference, next });
  return next;
}

function usable(reference: ReferenceModel): ReferenceModel {
  if (reference.standing === 'dropped') throw droppedError('reference', reference);
  demand(reference.standing === undefined, 'a reference is followed only once its migration is over');
  return reference;
}

function pick<T>(items: readonly T[], position: unknown, what: string): T {
  demand(isCount(position, items.length - 1), `expected the position of ${what}`);
  return items[position];
}

function paramOf(position: unknown): number {
  demand(isCount(position, MOST_TERMS), 'expected the position of a parameter');
  return position;
}

function listOf(input: unknown): readonly unknown[] {
  demand(Array.isArray(input), 'expected a list');
  return input;
}

function isCount(input: unknown, most: number): input is number {
  return Number.isInteger(input) && (input as number) >= 0 && (input as number) <= most;
}

function demand(holds: boolean, rule: string): asserts holds {
  if (!holds) throw new GridError('INVALID_QUERY', `malformed plan: ${rule}`);
}

function refuseSize(cause: string): never {
  throw new GridError('LIMIT_EXCEEDED', cause);
}
