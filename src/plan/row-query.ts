import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { Bindings, paramOf } from './bindings.ts';
import { allOf, anyOf, not, whereOf } from './filters.ts';
import { buildOrder, orderingsOf, type SortKey } from './ordering.ts';
import type { Field, Filter, RowsPlan } from './plan.ts';
import { buildProjection, type Projection } from './projection.ts';
import { buildStep, type Step } from './step.ts';
import { type Entries, Place } from './template.ts';
import type { TableView } from './view.ts';
import { buildWhere } from './where.ts';

/** Cursors differ in shape by which of their cells are null. */
const MOST_CURSOR_SHAPES = 32;

/** One shape of a query for rows, from which the plans of `get`, `find`, `page` and `scan` are made. */
export class RowQuery {
  readonly table: TableModel;
  readonly bindings: Bindings = new Bindings();
  readonly where: Filter | undefined;
  /** The filter's slots come first; this many of them. */
  readonly whereSlots: number;
  readonly order: readonly SortKey[];
  readonly projection: Projection;
  readonly limitSlot: number | undefined;

  /** `ties` are the columns that end the order, and begin with the key. */
  constructor(view: TableView, options: Entries, ties: readonly number[] = view.table.key) {
    const scope = { view, bindings: this.bindings, place: new Place(view.table.name) };
    this.table = view.table;
    this.where = buildWhere(scope, options);
    this.whereSlots = this.bindings.size;
    this.order = buildOrder(scope, options.orderBy, ties);
    this.projection = buildProjection(scope, options);
    this.limitSlot = this.bindings.limit(scope.place.at('limit'), options.limit);
  }

  /** For rows that are found by their keys, or only tested. */
  keyedStep(fields: readonly Field[]): Step<RowsPlan> {
    const { table, where } = this;
    return buildStep(table, { kind: 'rows', table: table.index, where, orderBy: [], fields }, this.bindings);
  }

  orderedStep(fields: readonly Field[], limit: number | undefined, after?: Filter): Step<RowsPlan> {
    const { table } = this;
    const where = whereOf([this.where, after]);
    const orderBy = orderingsOf(this.order);
    const draft: RowsPlan = { kind: 'rows', table: table.index, where, orderBy, limit, sendOrder: true, fields };
    return buildStep(table, draft, this.bindings);
  }
}

/** The steps that read a query's rows a stretch at a time, each from just after the last row of the one before. */
export class Keyset {
  readonly limitSlot: number;
  /** One for each of the query's sort keys. */
  readonly cursorSlots: readonly number[];
  private readonly query: RowQuery;
  private readonly fields: readonly Field[];
  private readonly steps: Map<string, Step<RowsPlan>> = new Map();

  constructor(query: RowQuery, fields: readonly Field[]) {
    this.query = query;
    this.fields = fields;
    this.limitSlot = query.bindings.reserve();
    this.cursorSlots = query.order.map(() => query.bindings.reserve());
  }

  stepAfter(cursor: Cells | undefined): Step<RowsPlan> {
    const shape = cursor?.map((cell) => Number(cell === null)).join('') ?? '';
    let step = this.steps.get(shape);
    if (step === undefined) {
      if (this.steps.size >= MOST_CURSOR_SHAPES) this.steps.clear();
      step = this.query.orderedStep(this.fields, this.limitSlot, cursor && this.after(cursor));
      this.steps.set(shape, step);
    }
    return step;
  }

  private after(cursor: Cells): Filter {
    const sides = this.query.order.map((key, at) => sidesOf(key, cursor[at] === null ? null : this.cursorSlots[at]));
    const later = sides.map(({ beyond }, at) => allOf([...sides.slice(0, at).map(({ level }) => level), beyond]));
    // The first term is implied by the second, but it is the one that an index can seek to.
    return allOf(sides.length === 1 ? later : [sides[0].notBefore, anyOf(later)]);
  }
}

interface Sides {
  readonly level: Filter;
  readonly beyond: Filter;
  readonly notBefore: Filter;
}

/** How a row stands to one cell of a cursor. Null sorts above every value. */
function sidesOf({ by, descending, column }: SortKey, slot: number | null): Sides {
  if (slot === null) {
    const level: Filter = { kind: 'isNull', of: by };
    return descending
      ? { level, beyond: not(level), notBefore: allOf([]) }
      : { level, beyond: anyOf([]), notBefore: level };
  }
  const is = (comparison: 'eq' | 'lt' | 'lte' | 'gt' | 'gte'): Filter => ({
    kind: 'compare',
    is: comparison,
    left: by,
    right: paramOf(slot, column.type),
  });
  if (descending) return { level: is('eq'), beyond: is('lt'), notBefore: is('lte') };
  if (column.nullable) return { level: is('eq'), beyond: not(is('lte')), notBefore: not(is('lt')) };
  return { level: is('eq'), beyond: is('gt'), notBefore: is('gte') };
}
