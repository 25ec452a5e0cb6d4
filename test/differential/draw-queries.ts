import { skip } from '../../src/schema/skip.ts';
import type { Dice } from './dice.ts';
import { drawPattern, drawValue } from './draw-values.ts';
import { type Call, type Column, columnNamed, type Data, keyOf, linksOf, type Table } from './world.ts';

const METHODS = [
  'get',
  'getMany',
  'find',
  'find',
  'find',
  'page',
  'scan',
  'count',
  'aggregate',
  'aggregate',
  'aggregate',
];
const OPERATORS = ['eq', 'eq', 'ne', 'gt', 'gte', 'lt', 'lte', 'in', 'in', 'notIn', 'isNull'];
const ZONES = ['UTC', 'Europe/Paris', 'America/New_York', 'Asia/Kolkata', 'Australia/Lord_Howe'];
const UNITS = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'];
/** Lists of a table with more rows always have a limit, to keep results small. */
const LONG_TABLE = 200;
const EXACT = ['int', 'bigint', 'decimal'];

interface Path {
  readonly path: string;
  readonly column: Column;
}

/** A measure or group, and a column whose values can be compared with it; none if it is inexact. */
type Output = readonly [part: unknown, like: Column | undefined];

const COUNT: Column = { name: '', type: 'int', wild: false, identifying: false };

/** Shapes come from one die and values from another, so that a shape can be drawn again with other values. */
export class QueryDrawer {
  private readonly dice: Dice;
  private readonly values: Dice;
  private readonly tables: readonly Table[];
  private readonly stored: ReadonlyMap<string, Data[]>;
  private readonly written: Table | undefined;

  /** The filter of a write never leads back to the `written` table, whose partitions change one by one. */
  constructor(
    dice: Dice,
    values: Dice,
    tables: readonly Table[],
    stored: ReadonlyMap<string, Data[]>,
    written?: Table,
  ) {
    this.dice = dice;
    this.values = values;
    this.tables = tables;
    this.stored = stored;
    this.written = written;
  }

  read(): Call {
    const table = this.dice.pick(this.tables);
    const method = this.dice.pick(METHODS);
    return { table: table.name, method, args: this.args(table, method) };
  }

  where(table: Table, depth: number): Data {
    return Object.assign({}, ...this.dice.times(1, this.dice.pick([1, 1, 2, 3]), () => this.term(table, depth)));
  }

  private args(table: Table, method: string): unknown[] {
    const { dice, values } = this;
    const key = () => {
      const drawn = Object.fromEntries(table.columns.map((column) => [column.name, drawValue(values, column, 9)]));
      return keyOf(table, (values.chance(0.9) && values.pick(this.stored.get(table.name)!)) || drawn);
    };
    if (method === 'get') return [key(), this.projection(table, 3)];
    if (method === 'getMany') return [values.times(0, 6, key), this.projection(table, 2)];
    if (method === 'count') return [{ where: this.where(table, 3) }];
    if (method === 'aggregate') return [this.aggregate(table)];
    const query = this.list(table, dice.pick([0, 1, 2]), 3);
    if (method === 'page' && this.stored.get(table.name)!.length > LONG_TABLE) delete query.with;
    if (method === 'page') query.limit = Math.ceil(this.stored.get(table.name)!.length / 8) + values.between(1, 3);
    if (method === 'scan' && query.orderBy === undefined) delete query.limit;
    return [query];
  }

  private term(table: Table, depth: number): Data {
    const { dice } = this;
    const links = linksOf(this.tables, table).filter(({ target }) => target !== this.written);
    const roll = depth === 0 ? 1 : dice.fraction();
    if (roll < 0.06) return { not: this.where(table, depth - 1) };
    if (roll < 0.2) {
      const terms = dice.times(dice.chance(0.1) ? 0 : 2, 3, () =>
        dice.chance(0.05) ? skip : this.where(table, depth - 1),
      );
      return { [dice.pick(['or', 'or', 'and'])]: terms };
    }
    if (roll < 0.5 && links.length > 0) {
      const { name, many, target } = dice.pick(links);
      const inner = () => (dice.chance(0.1) ? {} : this.where(target, depth - 1));
      if (many)
        return {
          [name]: Object.fromEntries(
            dice.some(['some', 'every', 'none'], 1, dice.pick([1, 1, 2])).map((q) => [q, inner()]),
          ),
        };
      return { [name]: dice.chance(0.1) ? dice.pick([null, { isNull: false }, { isNull: true }]) : inner() };
    }
    if (dice.chance(0.3)) return this.pinned(table);
    const column = dice.pick(table.columns);
    return { [column.name]: dice.chance(0.03) ? skip : this.condition(column, () => this.value(table, column)) };
  }

  /** Fixes the columns by which rows are routed or found. */
  private pinned(table: Table): Data {
    const { dice, values } = this;
    const prefixes = table.indexes.map((index) => index.slice(0, dice.between(1, 2)));
    const names = dice.pick([table.key, table.partitionBy, ...prefixes, ...table.references.map(({ by }) => by)]);
    const row = values.pick(this.stored.get(table.name)!);
    const entries = names.map((name) => {
      const other = () => this.value(table, columnNamed(table, name));
      const value = row?.[name] ?? other();
      return [name, dice.chance(0.7) ? value : { in: [value, ...values.times(0, 3, other)] }];
    });
    return Object.fromEntries(entries);
  }

  private value(table: Table, column: Column): unknown {
    const row = this.values.chance(0.7) ? this.values.pick(this.stored.get(table.name)!) : undefined;
    return row?.[column.name] ?? drawValue(this.values, { ...column, identifying: false }, 12);
  }

  private condition(column: Column, value: () => unknown): unknown {
    const { dice, values } = this;
    if (column.type === 'json') return dice.pick([null, { isNull: false }, { ne: null }]);
    if (dice.chance(0.15)) return dice.chance(0.2) ? null : value();
    const operators =
      column.type === 'text' || column.type === 'id' ? [...OPERATORS, 'like', 'like', 'ilike', 'ilike'] : OPERATORS;
    const operand = (operator: string) => {
      if (operator === 'isNull') return dice.chance(0.3);
      if (operator.endsWith('like')) return drawPattern(values);
      if (operator === 'in' || operator === 'notIn')
        return values.times(0, 5, () => (values.chance(0.07) ? null : value()));
      return ['eq', 'ne'].includes(operator) && dice.chance(0.1) ? null : value();
    };
    return Object.fromEntries(
      dice.some(operators, 1, dice.pick([1, 1, 2])).map((operator) => [operator, operand(operator)]),
    );
  }

  private projection(table: Table, depth: number): Data {
    const { dice } = this;
    const query: Data = {};
    if (dice.chance(0.4)) query.select = dice.some(table.columns, 0, 4).map(({ name }) => name);
    const links = depth > 0 && dice.chance(0.75) ? dice.some(linksOf(this.tables, table), 1, 2) : [];
    for (const { name, many, target } of links) {
      // Lists within lists multiply, so they end sooner.
      const inner = () => (many ? this.list(target, Math.min(depth - 1, 1), 1) : this.projection(target, depth - 1));
      const needsLimit = many && this.stored.get(target.name)!.length > LONG_TABLE;
      (query.with ??= {})[name] = dice.chance(0.3) && !needsLimit ? dice.chance(0.9) : inner();
    }
    return query;
  }

  private list(table: Table, withDepth: number, whereDepth: number): Data {
    const { dice } = this;
    const query = this.projection(table, withDepth);
    if (dice.chance(0.6)) query.where = this.where(table, dice.between(0, whereDepth));
    if (dice.chance(0.65)) {
      const anywhere = dice.times(1, 3, () => this.path(table, ({ type }) => type !== 'json')!.path);
      const index = dice.pick(table.indexes);
      query.orderBy = this.orderBy(dice.chance(0.4) ? index.slice(dice.between(0, index.length - 1)) : anywhere);
    }
    const isLong = this.stored.get(table.name)!.length > LONG_TABLE;
    if (dice.chance(0.55) || isLong) query.limit = this.values.pick([0, 1, 1, 2, 3, 5, 20]);
    return query;
  }

  private orderBy(names: readonly string[]): unknown {
    const terms = [...new Set(names)].map((name) => ({ [name]: this.dice.pick(['asc', 'desc']) }));
    return this.dice.chance(0.5) ? terms : Object.assign({}, ...terms);
  }

  private path(table: Table, suits: (column: Column) => boolean, depth = 3): Path | undefined {
    const parents = linksOf(this.tables, table).filter(({ many }) => !many);
    if (depth > 0 && parents.length > 0 && this.dice.chance(0.4)) {
      const { name, target } = this.dice.pick(parents);
      const rest = this.path(target, suits, depth - 1);
      if (rest !== undefined) return { ...rest, path: `${name}.${rest.path}` };
    }
    const column = this.dice.pick(table.columns.filter(suits));
    return column && { path: column.name, column };
  }

  private aggregate(table: Table): Data {
    const { dice } = this;
    const groups = dice.times(0, dice.pick([1, 2, 3]), (at) => [`g${at}`, this.group(table)] as const);
    const measures = dice.times(groups.length === 0 ? 1 : 0, 3, (at) => [`m${at}`, this.measure(table)] as const);
    const parts = (outputs: readonly (readonly [string, Output])[]) =>
      Object.fromEntries(outputs.map(([name, [part]]) => [name, part]));
    const query: Data = { groupBy: parts(groups), select: parts(measures) };
    if (dice.chance(0.5)) query.where = this.where(table, dice.between(0, 3));
    const exact = [...groups, ...measures].filter(([, [, like]]) => like !== undefined);
    if (exact.length > 0 && dice.chance(0.3)) {
      const [name, [, like]] = dice.pick(exact);
      const having = { [name]: this.condition(like!, () => drawValue(this.values, like!, 8)) };
      query.having = dice.chance(0.2) ? { not: having } : having;
    }
    if (exact.length > 0 && dice.chance(0.5))
      query.orderBy = this.orderBy(dice.some(exact, 1, 2).map(([name]) => name));
    if (dice.chance(0.25)) query.limit = this.values.between(0, 5);
    return query;
  }

  private group(table: Table): Output {
    const { dice } = this;
    const time = dice.chance(0.4) && this.path(table, ({ type }) => type === 'date' || type === 'timestamp');
    if (!time) {
      const { path, column } = this.path(table, ({ type }) => type !== 'json')!;
      return [path, column];
    }
    if (time.column.type === 'date') return [{ trunc: dice.pick(UNITS.slice(0, 5)), of: time.path }, time.column];
    // West of Greenwich, the first year's start falls before the range of timestamps.
    const zone = !time.column.wild && dice.chance(0.8) ? { tz: dice.pick(ZONES) } : {};
    return [{ trunc: dice.pick(UNITS), of: time.path, ...zone }, time.column];
  }

  private measure(table: Table): Output {
    const { dice } = this;
    const kind = dice.pick(['count', 'countDistinct', 'sum', 'sum', 'avg', 'min', 'max']);
    const where = dice.chance(0.3) ? { where: this.where(table, 2) } : {};
    const adds = kind === 'sum' || kind === 'avg';
    if (kind === 'count' && dice.chance(0.6)) return [{ count: true, ...where }, COUNT];
    if (kind !== 'countDistinct' && dice.chance(0.15))
      return [{ [kind]: this.arithmetic(table, 2, false), ...where }, undefined];
    const sums = ({ type, wild }: Column) => EXACT.includes(type) || (type === 'float' && !wild);
    const found = dice.chance(0.65) && this.path(table, adds ? sums : ({ type }) => type !== 'json');
    // A small whole number can be compared with a result of any numeric type.
    const like = found && (kind === 'min' || kind === 'max' || kind === 'sum') ? found.column : COUNT;
    return [{ [kind]: found ? found.path : this.arithmetic(table, 2, true), ...where }, like];
  }

  private arithmetic(table: Table, depth: number, exact: boolean): unknown {
    const { dice } = this;
    const suits = ({ type, wild }: Column) =>
      exact ? EXACT.includes(type) : !wild && [...EXACT, 'float'].includes(type);
    const literal = () => dice.pick(exact ? [1, 3, -7, 100, 2n, '0.5', '-1.250'] : [2, 0.1, -1.5, 3n]);
    const leaf = () => (dice.chance(0.75) && this.path(table, suits)?.path) || literal();
    const operand = () => (depth > 1 && dice.chance(0.3) ? this.arithmetic(table, depth - 1, exact) : leaf());
    const operator = dice.pick(['add', 'sub', 'mul', 'mul', 'div']);
    if (operator !== 'div') return { [operator]: dice.times(2, 3, operand) };
    // Within a larger expression, a null elsewhere may or may not spare a division by zero, in PostgreSQL too.
    const divisor = depth === 2 && dice.chance(0.5) ? leaf() : literal();
    return { div: [exact ? { mul: [operand(), '1.5', 1.1] } : operand(), divisor] };
  }
}
