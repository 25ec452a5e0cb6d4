import { scaleOf, typeOf } from '../../src/plan/expression-type.ts';
import type { Expression, Field, Filter, GroupsPlan, Measure, Params, RowSet, TimeUnit } from '../../src/plan/plan.ts';
import { type Cell, type Cells, compareCells, integerCell, NEGATIVE_ZERO, pickCells } from '../../src/schema/cell.ts';
import type { ColumnType, ReferenceModel, TableModel } from '../../src/schema/model.ts';
import { valueReader } from '../../src/schema/values.ts';
import { nameOf, type Tables } from './world.ts';

/** Evaluates plans the slow and obvious way, over plain arrays of cells. */
export class Naive {
  private readonly tables: Tables;
  private readonly params: Params;
  private readonly families = new Map<ReferenceModel, Map<string, Cells[]>>();

  constructor(tables: Tables, params: Params) {
    this.tables = tables;
    this.params = params;
  }

  passing(
    table: TableModel,
    where: Filter | undefined,
    rows: Iterable<Cells> = this.tables[table.index].values(),
  ): Cells[] {
    return [...rows].filter((row) => where === undefined || this.passes(table, row, where));
  }

  orderCells(table: TableModel, row: Cells, { orderBy }: RowSet): Cell[] {
    return orderBy.map(({ by }) => raw(this.value(table, row, by)));
  }

  select(table: TableModel, rows: Iterable<Cells>, rowSet: RowSet, within = 0): Cells[] {
    const limit = rowSet.limit === undefined ? Infinity : (this.params[rowSet.limit] as number);
    const taken = new Map<string, number>();
    return this.passing(table, rowSet.where, rows)
      .map((row) => ({ row, cells: this.orderCells(table, row, rowSet) }))
      .toSorted((left, right) => compareOrder(rowSet, left.cells, right.cells))
      .filter(({ cells }) => {
        const name = nameOf(cells.slice(0, within));
        return taken.set(name, (taken.get(name) ?? 0) + 1).get(name)! <= limit;
      })
      .map(({ row }) => row);
  }

  record(table: TableModel, row: Cells, fields: readonly Field[]): Record<string, unknown> {
    return Object.fromEntries(fields.map((field) => [field.name, this.field(table, row, field)]));
  }

  groups(table: TableModel, rows: Cells[], plan: GroupsPlan): unknown[][] {
    const keyOf = (row: Cells) => plan.groupBy.map((key) => raw(this.value(table, row, key)));
    return [...groupBy(this.passing(table, plan.where, rows), keyOf).values()].map((members) => [
      ...keyOf(members[0]),
      ...plan.measures.map((measure) => this.measure(table, members, measure)),
    ]);
  }

  private measure(table: TableModel, rows: Cells[], { kind, of, where }: Measure): unknown {
    const cells = this.passing(table, where, rows)
      .map((row) => (of === undefined ? 1 : raw(this.value(table, row, of))))
      .filter((cell) => cell !== null)
      .toSorted(compareCells);
    if (kind === 'count') return cells.length;
    if (kind === 'distinct') return cells.filter((cell, at) => at === 0 || compareCells(cell, cells[at - 1]) !== 0);
    if (kind !== 'sum') return cells.at(kind === 'min' ? 0 : -1) ?? null;
    if (typeOf(table, of!).kind === 'float') return (cells as number[]).reduce((sum, cell) => sum + cell, 0);
    return integerCell((cells as number[]).reduce((sum, cell) => sum + BigInt(cell), 0n));
  }

  private field(table: TableModel, row: Cells, field: Field): unknown {
    if (field.kind === 'stamp') return 1;
    if (field.kind === 'cells') return pickCells(row, field.columns);
    if (field.kind === 'column') {
      const { type } = table.columns[field.column];
      return row[field.column] === null || type.kind === 'json'
        ? row[field.column]
        : valueReader(type)(row[field.column]);
    }
    if (field.kind === 'reference') {
      const reference = table.references[field.reference];
      const parent = this.parent(row, reference);
      return parent === undefined ? null : this.record(reference.to, parent, field.fields);
    }
    const reference = table.referrers[field.referrer];
    const children = this.select(reference.from, this.children(row, reference), field);
    return children.map((child) => this.record(reference.from, child, field.fields));
  }

  private parent(row: Cells, { to, columns }: ReferenceModel): Cells | undefined {
    return this.tables[to.index].get(nameOf(pickCells(row, columns)));
  }

  private children(row: Cells, reference: ReferenceModel): Cells[] {
    if (!this.families.has(reference)) {
      const rows = this.tables[reference.from.index].values();
      this.families.set(
        reference,
        groupBy(rows, (child) => pickCells(child, reference.columns)),
      );
    }
    return this.families.get(reference)!.get(nameOf(pickCells(row, reference.to.key))) ?? [];
  }

  private passes(table: TableModel, row: Cells, filter: Filter): boolean {
    const value = (expression: Expression) => this.value(table, row, expression);
    switch (filter.kind) {
      case 'and':
        return filter.filters.every((part) => this.passes(table, row, part));
      case 'or':
        return filter.filters.some((part) => this.passes(table, row, part));
      case 'not':
        return !this.passes(table, row, filter.filter);
      case 'isNull':
        return value(filter.of) === null;
      case 'compare': {
        const [left, right] = [value(filter.left), value(filter.right)];
        const sign = compareCells(left, right);
        const holds = { eq: sign === 0, lt: sign < 0, lte: sign <= 0, gt: sign > 0, gte: sign >= 0 }[filter.is];
        return left !== null && right !== null && holds;
      }
      case 'in': {
        const list = this.params[filter.param] as Cells;
        const cells = filter.of.map(value);
        const isAt = (start: number) =>
          cells.every((cell, at) => compareCells(cell, plain(list[start + at], typeOf(table, filter.of[at]))) === 0);
        return list.some((_, start) => start % cells.length === 0 && isAt(start));
      }
      case 'like': {
        const text = value(filter.of) as string | null;
        return text !== null && naiveLike(this.params[filter.param] as string, filter.ignoreCase).test(text);
      }
      case 'through': {
        const reference = table.references[filter.reference];
        const parent = this.parent(row, reference);
        return parent !== undefined && this.passes(reference.to, parent, filter.filter);
      }
      default: {
        const reference = table.referrers[filter.referrer];
        return this.children(row, reference).some((child) => this.passes(reference.from, child, filter.filter));
      }
    }
  }

  private value(table: TableModel, row: Cells, expression: Expression): Cell {
    if (expression.kind === 'param') return plain(this.params[expression.param] as Cell, expression.type);
    if (expression.kind === 'column') {
      if (expression.path.length === 0) return plain(row[expression.column], table.columns[expression.column].type);
      const reference = table.references[expression.path[0]];
      const parent = this.parent(row, reference);
      return parent === undefined
        ? null
        : this.value(reference.to, parent, { ...expression, path: expression.path.slice(1) });
    }
    const type = typeOf(table, expression);
    if (expression.kind === 'trunc') {
      const cell = this.value(table, row, expression.of) as number | null;
      if (cell === null) return null;
      if (type.kind === 'date') return truncate(cell * 86_400_000, expression.unit) / 86_400_000;
      return integerCell(BigInt(truncate((valueReader(type)(cell) as Date).getTime(), expression.unit)) * 1000n);
    }
    const cells = [expression.left, expression.right].map((side) => this.value(table, row, side)) as number[];
    const scales = [expression.left, expression.right].map((side) => scaleOf(typeOf(table, side)));
    if (cells.some((cell) => cell === null)) return null;
    if (type.kind === 'float') {
      const [a, b] = cells.map((cell, at) => (scales[at] === 0 ? Number(cell) : Number(`${cell}e-${scales[at]}`)));
      return { add: a + b, sub: a - b, mul: a * b, div: a / b }[expression.kind];
    }
    if (expression.kind === 'mul') return integerCell(BigInt(cells[0]) * BigInt(cells[1]));
    const [a, b] = cells.map((cell, at) => BigInt(cell) * 10n ** BigInt(scaleOf(type) - scales[at]));
    if (expression.kind !== 'div') return integerCell(expression.kind === 'add' ? a + b : a - b);
    const [dividend, divisor] = [a * 10n ** BigInt(scaleOf(type)), b].map((side) => (side < 0n ? -side : side));
    const size = dividend / divisor + (2n * (dividend % divisor) >= divisor ? 1n : 0n);
    return integerCell(a < 0n === b < 0n ? size : -size);
  }
}

export function compareOrder({ orderBy }: RowSet, left: Cells, right: Cells): number {
  return orderBy.reduce(
    (sign, { descending }, at) => sign || compareCells(left[at], right[at]) * (descending ? -1 : 1),
    0,
  );
}

export function naiveLike(pattern: string, ignoreCase: boolean): RegExp {
  const source = pattern.replaceAll(/\\?./gsu, (part) => {
    if (part === '%' || part === '_') return part === '%' ? '.*' : '.';
    return `\\u{${part.codePointAt(part.startsWith('\\') ? 1 : 0)!.toString(16)}}`;
  });
  return new RegExp(`^${source}$`, ignoreCase ? 'isu' : 'su');
}

function groupBy(rows: Iterable<Cells>, keyOf: (row: Cells) => Cells): Map<string, Cells[]> {
  const groups = new Map<string, Cells[]>();
  for (const row of rows) {
    const name = nameOf(keyOf(row));
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name)!.push(row);
  }
  return groups;
}

function plain(cell: Cell, type: ColumnType): Cell {
  return type.kind === 'float' && cell === NEGATIVE_ZERO ? -0 : cell;
}

function raw(cell: Cell): Cell {
  return cell === 0 ? 0 : cell;
}

function truncate(millis: number, unit: TimeUnit): number {
  const date = new Date(millis);
  if (unit === 'week') date.setUTCDate(date.getUTCDate() - ((date.getUTCDay() + 6) % 7));
  if (unit === 'quarter') date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % 3), 1);
  const kept = { year: 4, quarter: 7, month: 7, week: 10, day: 10, hour: 13, minute: 16, second: 19 }[unit];
  return Date.parse(date.toISOString().slice(0, kept) + '0000-01-01T00:00:00.000Z'.slice(kept));
}
