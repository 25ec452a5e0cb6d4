import { isNumeric, scaleOf, tableAt, typeOf } from '../../src/plan/expression-type.ts';
import type { Expression, Field, Filter, GroupsPlan, Measure, Ordering, Param } from '../../src/plan/plan.ts';
import type { RowSet, RowsPlan } from '../../src/plan/plan.ts';
import { type Cell, type Cells, NEGATIVE_ZERO } from '../../src/schema/cell.ts';
import type { ColumnType, TableModel } from '../../src/schema/model.ts';
import { type Dice, randomCell, randomText } from './random-rows.ts';
import type { World } from './world.ts';

const UNITS = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'] as const;
const COMPARISONS = ['eq', 'lt', 'lte', 'gt', 'gte'] as const;

export const own = (column: number): Expression => ({ kind: 'column', path: [], column });

/** Draws one plan, and fills `params` as it goes. Half of its choices are aimed at keys and indexes. */
export class PlanDrawer {
  readonly params: Param[] = [];
  private readonly dice: Dice;
  private readonly world: World;

  constructor(dice: Dice, world: World) {
    this.dice = dice;
    this.world = world;
  }

  rows(table: TableModel): RowsPlan {
    const { dice } = this;
    const { where, fixed, free } = this.aim(table);
    const rowSet = this.rowSet(table, 2);
    const plan: RowsPlan = { ...rowSet, kind: 'rows', table: table.index, where, sendOrder: dice.oneIn(2) };
    if (dice.oneIn(3)) return plan;
    const descending = dice.oneIn(2);
    const leading = dice.oneIn(2) ? fixed : [];
    const orderBy = [
      ...leading.map((column) => ({ by: own(column), descending: false })),
      ...free.slice(0, dice.below(4)).map((column) => ({ by: own(column), descending })),
      ...this.keyOrder(table),
    ];
    return {
      ...plan,
      orderBy,
      limit: this.param(dice.pick([1, 2, 5, 30])),
      limitWithin: dice.below(leading.length + 1),
    };
  }

  groups(table: TableModel): GroupsPlan {
    const { dice } = this;
    return {
      kind: 'groups',
      table: table.index,
      where: this.aim(table).where,
      groupBy: dice.list(dice.below(4), () => this.expression(table, 1)),
      measures: dice.list(dice.below(4), () => this.measure(table)),
    };
  }

  keyOrder(table: TableModel): Ordering[] {
    return table.key.map((column) => ({ by: own(column), descending: false }));
  }

  private param(value: Param): number {
    return this.params.push(value) - 1;
  }

  /** A filter that fixes some leading columns of a key, a reference or an index, and may bound those that follow. */
  private aim(table: TableModel): { where: Filter | undefined; fixed: number[]; free: number[] } {
    const { dice } = this;
    const lists = [table.key, ...table.references.map(({ columns }) => columns), ...table.indexes, ...table.indexes];
    const columns = [...new Set([...dice.pick(lists), ...table.key])];
    const fixed = columns.slice(0, dice.pick([0, 0, 1, 1, 2]));
    const free = columns.slice(fixed.length);
    const sample = this.sample(table);
    const filters: Filter[] = [];
    if (dice.oneIn(2)) filters.push(...fixed.map((column) => this.pin(table, [column], sample)));
    else if (fixed.length > 0) filters.push(this.membership(table, fixed.map(own)));
    if (free.length > 0 && dice.oneIn(3)) filters.push(this.keyset(table, free, sample, dice.pick(['gt', 'lt'])));
    if (free.length > 0 && dice.oneIn(3)) filters.push(this.bound(table, free[0]));
    if (table.references.length > 0 && dice.oneIn(3)) {
      const { index, to } = dice.pick(table.references);
      const filter = this.pin(to, [dice.below(to.columns.length)], this.sample(to));
      filters.push({ kind: 'through', reference: index, filter });
    }
    filters.push(...dice.list(dice.pick([0, 0, 1, 1, 2, 9]), () => this.lenient(this.filter(table, 2))));
    return { where: filters.length === 0 ? undefined : { kind: 'and', filters }, fixed, free };
  }

  /** Many terms together would pass no row. */
  private lenient(filter: Filter): Filter {
    const rare = this.dice.oneIn(2) && (filter.kind === 'in' || filter.kind === 'like' || filter.kind === 'and');
    return rare ? { kind: 'not', filter } : filter;
  }

  private sample(table: TableModel): Cells {
    return this.dice.pick([...this.world.tables[table.index].values()]);
  }

  private pin(table: TableModel, [column]: number[], sample: Cells): Filter {
    return this.dice.oneIn(3)
      ? this.membership(table, [own(column)])
      : this.against(table, column, 'eq', sample[column]);
  }

  private against(table: TableModel, column: number, is: (typeof COMPARISONS)[number], cell: Cell): Filter {
    if (cell === null) return { kind: 'isNull', of: own(column) };
    const right: Expression = { kind: 'param', param: this.param(cell), type: table.columns[column].type };
    return { kind: 'compare', is, left: own(column), right };
  }

  private bound(table: TableModel, column: number): Filter {
    const filter = this.against(table, column, this.dice.pick(COMPARISONS), this.sample(table)[column]);
    return this.dice.oneIn(3) ? { kind: 'not', filter } : filter;
  }

  private keyset(table: TableModel, columns: number[], sample: Cells, is: 'gt' | 'lt'): Filter {
    const filters = columns.map((column, at): Filter => {
      const ties = columns.slice(0, at).map((tied) => this.against(table, tied, 'eq', sample[tied]));
      return { kind: 'and', filters: [...ties, this.against(table, column, is, sample[column])] };
    });
    return { kind: 'or', filters };
  }

  private membership(table: TableModel, of: Expression[]): Filter {
    const tuples = this.dice.list(this.dice.below(7), () => {
      const sample = this.sample(table);
      return of.map((part) => this.operand(table, part, sample));
    });
    return { kind: 'in', of, param: this.param([...tuples, ...tuples.slice(0, 1)].flat()) };
  }

  private operand(table: TableModel, expression: Expression, sample: Cells): Cell {
    const row =
      expression.kind === 'column' && expression.path.length > 0
        ? this.sample(tableAt(table, expression.path))
        : sample;
    const cell = expression.kind === 'column' ? row[expression.column] : null;
    return cell ?? randomCell(this.dice, typeOf(table, expression), true);
  }

  private filter(table: TableModel, depth: number): Filter {
    const { dice } = this;
    const choice = dice.below(depth > 0 ? 12 : 6);
    if (choice === 6 || choice === 7) {
      return { kind: dice.pick(['and', 'or']), filters: dice.list(dice.below(4), () => this.filter(table, depth - 1)) };
    }
    if (choice === 8) return { kind: 'not', filter: this.filter(table, depth - 1) };
    if ((choice === 9 || choice === 10) && table.references.length > 0) {
      const { index, to } = dice.pick(table.references);
      return { kind: 'through', reference: index, filter: this.filter(to, depth - dice.below(2)) };
    }
    if (choice === 11 && table.kind === 'fact' && table.referrers.length > 0) {
      const { referrerIndex, from } = dice.pick(table.referrers);
      return { kind: 'some', referrer: referrerIndex, filter: this.filter(from, depth - 1) };
    }
    const left = this.expression(table, 1);
    const type = typeOf(table, left);
    if (choice === 0) return { kind: 'isNull', of: left };
    if (choice === 1) return this.membership(table, [left, ...dice.list(dice.below(2), () => this.column(table))]);
    if (choice < 4 && type.kind === 'text') {
      const pattern = dice.list(1 + dice.below(3), () => dice.pick(['%', '%', '_', '\\%', randomText(dice)])).join('');
      return { kind: 'like', of: left, param: this.param(pattern), ignoreCase: dice.oneIn(2) };
    }
    const isAlike = (other: ColumnType) => other.kind === type.kind && scaleOf(other) === scaleOf(type);
    const peer = dice.list(3, () => this.column(table)).find((column) => isAlike(typeOf(table, column)));
    const right: Expression =
      peer !== undefined && dice.oneIn(3)
        ? peer
        : { kind: 'param', param: this.param(this.operand(table, left, this.sample(table))), type };
    const [first, second] = dice.oneIn(6) ? [right, left] : [left, right];
    return { kind: 'compare', is: dice.pick(COMPARISONS), left: first, right: second };
  }

  private column(table: TableModel): Expression {
    const path: number[] = [];
    let end = table;
    while (end.references.length > 0 && this.dice.oneIn(2)) {
      const { index, to } = this.dice.pick(end.references);
      path.push(index);
      end = to;
    }
    return { kind: 'column', path, column: this.dice.below(end.columns.length) };
  }

  private expression(table: TableModel, depth: number): Expression {
    const column = this.column(table);
    const type = typeOf(table, column);
    if (!this.dice.oneIn(3)) return column;
    if (type.kind === 'date' || type.kind === 'timestamp')
      return { kind: 'trunc', unit: this.dice.pick(UNITS), of: column };
    return isNumeric(type) ? this.number(table, depth + 1, true) : column;
  }

  private number(table: TableModel, depth: number, divides: boolean): Expression {
    const { dice } = this;
    if (depth === 0 || dice.oneIn(3)) {
      const column = dice.list(4, () => this.column(table)).find((drawn) => isNumeric(typeOf(table, drawn)));
      return column ?? this.constant();
    }
    const kind = dice.pick(divides ? (['add', 'sub', 'mul', 'div'] as const) : (['add', 'sub', 'mul'] as const));
    const left = this.number(table, depth - 1, divides);
    return { kind, left, right: kind === 'div' ? this.constant() : this.number(table, depth - 1, divides) };
  }

  /** Never zero. */
  private constant(): Expression {
    const type = this.dice.pick<ColumnType>([
      { kind: 'int' },
      { kind: 'float' },
      { kind: 'decimal', precision: 20, scale: 3 },
    ]);
    const cell = randomCell(this.dice, type, true);
    return { kind: 'param', param: this.param(cell === 0 || cell === NEGATIVE_ZERO ? -7 : cell), type };
  }

  private measure(table: TableModel): Measure {
    const { dice } = this;
    const kind = dice.pick(['count', 'sum', 'sum', 'min', 'max', 'distinct'] as const);
    const where = dice.oneIn(3) ? this.filter(table, 1) : undefined;
    if (kind === 'count' && dice.oneIn(2)) return { kind, where };
    if (kind !== 'sum') return { kind, of: this.expression(table, 1), where };
    // A sum of floats depends on its order, unless they are all small multiples of a power of two.
    const of = this.number(table, 2, true);
    const isOrderFree = typeOf(table, of).kind !== 'float' || (of.kind !== 'div' && !('left' in of));
    return isOrderFree ? { kind, of, where } : { kind: 'max', of, where };
  }

  private rowSet(table: TableModel, depth: number): RowSet {
    const { dice } = this;
    const orderings = dice.list(dice.below(3), () => ({ by: this.expression(table, 1), descending: dice.oneIn(2) }));
    return {
      where: dice.oneIn(2) ? this.filter(table, 1) : undefined,
      orderBy: depth === 2 && dice.oneIn(3) ? [] : [...orderings, ...this.keyOrder(table)],
      limit: dice.oneIn(2) ? this.param(dice.pick([0, 1, 2, 3, 40, 5000])) : undefined,
      fields: this.fields(table, depth),
    };
  }

  /** The first is the key. */
  private fields(table: TableModel, depth: number): Field[] {
    const { dice } = this;
    const fields: Field[] = [{ kind: 'cells', name: 'key', columns: table.key }];
    for (const { name, index } of table.columns)
      if (dice.oneIn(2)) fields.push({ kind: 'column', name, column: index });
    if (dice.oneIn(4)) fields.push({ kind: 'cells', name: 'all', columns: table.columns.map(({ index }) => index) });
    if (depth === 0) return fields;
    for (const { name, index, to } of table.references) {
      if (dice.oneIn(3)) fields.push({ kind: 'reference', name, reference: index, fields: this.fields(to, depth - 1) });
    }
    for (const { referrerIndex, from } of table.kind === 'fact' ? table.referrers : []) {
      if (dice.oneIn(2))
        fields.push({ kind: 'children', name: from.name, referrer: referrerIndex, ...this.rowSet(from, depth - 1) });
    }
    return fields;
  }
}
