import type { Row, Table, Value } from '../../workload/tables.ts';
import { Dice } from '../../world/dice.ts';

/** Each table's rows by `keyText`. */
export type State = ReadonlyMap<Table, ReadonlyMap<string, Row>>;
export type Shown = Readonly<Record<string, unknown>>;

/** A query as the grid takes it, beside what it should give. */
export interface LiveQuery {
  readonly table: Table;
  readonly isAggregate: boolean;
  readonly options: Shown;
  readonly resultIn: (state: State) => Shown[];
}

interface Drawn<Result> {
  readonly part: unknown;
  readonly of: (row: Row, state: State) => Result;
}

interface List {
  readonly options: Shown;
  readonly of: (rows: readonly Row[], state: State) => Shown[];
}

export function keyText(columns: readonly string[], row: Shown): string {
  return columns.map((column) => String(row[column])).join();
}

/** Queries with one `shapeSeed` differ only in their values, so nodes keep them in one index. */
export function drawQuery(shapeSeed: number, values: Dice, tables: readonly Table[]): LiveQuery {
  const drawer = new Drawer(new Dice(shapeSeed), values);
  const table = drawer.dice.pick(tables);
  const isAggregate = drawer.dice.chance(0.3);
  const { options, of } = isAggregate ? drawer.aggregate(table) : drawer.list(table, 2);
  return { table, isAggregate, options, resultIn: (state) => of([...state.get(table)!.values()], state) };
}

class Drawer {
  readonly dice: Dice;
  private readonly values: Dice;

  constructor(dice: Dice, values: Dice) {
    this.dice = dice;
    this.values = values;
  }

  list(table: Table, depth: number): List {
    const where = this.dice.chance(0.6) ? this.filter(table, depth) : undefined;
    const [by, sign] = [this.path(table), this.dice.pick([1, -1])];
    const limit = this.dice.chance(0.5) ? this.values.int(1, 3) : undefined;
    const record = this.record(table, depth);
    const orderBy = { [by.part as string]: sign > 0 ? 'asc' : 'desc' };
    const byKey = (left: Row, right: Row): number =>
      table.key.map((name) => compare(left[name], right[name])).find(Boolean) ?? 0;
    return {
      options: { ...(record.part as Shown), orderBy, ...(where && { where: where.part }), ...(limit && { limit }) },
      of: (rows, state) =>
        rows
          .filter((row) => where?.of(row, state) ?? true)
          .map((row) => [by.of(row, state), row] as const)
          .toSorted((left, right) => sign * compare(left[0], right[0]) || byKey(left[1], right[1]))
          .slice(0, limit)
          .map(([, row]) => record.of(row, state)),
    };
  }

  aggregate(table: Table): List {
    const where = this.dice.chance(0.4) ? this.filter(table, 2) : undefined;
    const [by, input] = [this.dice.chance(0.7) ? this.path(table) : undefined, this.path(table)];
    const measures = ['sum', 'min', 'max', 'countDistinct'].map((name) => [name, { [name]: input.part }]);
    const select = { rows: { count: true }, ...Object.fromEntries(measures) };
    const summary = (rows: readonly Row[], state: State): Shown => {
      const inputs = rows.map((row) => input.of(row, state) as number | null).filter((value) => value !== null);
      const [min, max] = inputs.length === 0 ? [null, null] : [Math.min(...inputs), Math.max(...inputs)];
      const sum = inputs.reduce((total, value) => total + value, 0);
      return { rows: rows.length, sum, min, max, countDistinct: new Set(inputs).size };
    };
    return {
      options: { select, ...(where && { where: where.part }), ...(by && { groupBy: { group: by.part } }) },
      of: (all, state) => {
        const rows = all.filter((row) => where?.of(row, state) ?? true);
        if (by === undefined) return [summary(rows, state)];
        const groups = [...new Set(rows.map((row) => by.of(row, state)))].toSorted(compare);
        const rowsOf = (group: Value): Row[] => rows.filter((row) => by.of(row, state) === group);
        return groups.map((group) => Object.assign({ group }, summary(rowsOf(group), state)));
      },
    };
  }

  private record(table: Table, depth: number): Drawn<Shown> {
    const select = [...table.key, ...this.dice.pick([['n'], ['tag'], ['n', 'tag']])];
    const parts = new Map<string, Drawn<unknown>>();
    for (const reference of depth > 0 ? this.dice.some(table.references, 0.6) : []) {
      const inner = this.record(reference.to, this.dice.pick([depth, depth - 1, depth - 1]));
      const of = (row: Row, state: State): Shown | null => {
        const parent = parentOf(reference, row, state);
        return parent === undefined ? null : inner.of(parent, state);
      };
      parts.set(reference.name, { part: inner.part, of });
    }
    for (const reference of depth > 0 ? this.dice.some(table.referrers, table.kind === 'fact' ? 0.5 : 0.15) : []) {
      const inner = this.list(reference.from, depth - 1);
      parts.set(reference.inverse, {
        part: inner.options,
        of: (row, state) => inner.of(childrenOf(reference, row, state), state),
      });
    }
    return {
      part: { select, with: Object.fromEntries(Array.from(parts, ([name, { part }]) => [name, part])) },
      of: (row, state) =>
        Object.fromEntries([
          ...select.map((name) => [name, row[name]]),
          ...Array.from(parts, ([name, { of }]) => [name, of(row, state)]),
        ]),
    };
  }

  private filter(table: Table, depth: number): Drawn<boolean> {
    const { dice } = this;
    const kind = depth === 0 ? 'column' : dice.pick(['column', 'column', 'through', 'through', 'back', 'and', 'or']);
    if (kind === 'and' || kind === 'or') {
      const terms = [this.filter(table, depth - 1), this.filter(table, depth - 1)];
      const of: Drawn<boolean>['of'] = (row, state) =>
        terms[kind === 'and' ? 'every' : 'some']((term) => term.of(row, state));
      return { part: { [kind]: terms.map(({ part }) => part) }, of };
    }
    if (kind === 'through' && table.references.length > 0) {
      const reference = dice.pick(table.references);
      const inner = this.filter(reference.to, depth - 1);
      const of = (row: Row, state: State): boolean => {
        const parent = parentOf(reference, row, state);
        return parent !== undefined && inner.of(parent, state);
      };
      return { part: { [reference.name]: inner.part }, of };
    }
    if (kind !== 'back' || table.referrers.length === 0) return this.comparison();
    const [reference, quantifier] = [dice.pick(table.referrers), dice.pick(['some', 'none'])];
    const inner = this.filter(reference.from, depth - 1);
    return {
      part: { [reference.inverse]: { [quantifier]: inner.part } },
      of: (row, state) =>
        childrenOf(reference, row, state).some((child) => inner.of(child, state)) === (quantifier === 'some'),
    };
  }

  private comparison(): Drawn<boolean> {
    const [low, high] = [this.values.int(0, 3), this.values.int(2, 7)];
    const [part, holds] = this.dice.pick<[unknown, (n: number) => boolean]>([
      [low, (n) => n === low],
      [{ in: [low, high, 1] }, (n) => [low, high, 1].includes(n)],
      [{ gt: low }, (n) => n > low],
      [{ lte: high }, (n) => n <= high],
      [{ gte: low, lt: high }, (n) => n >= low && n < high],
      [{ ne: low }, (n) => n !== low],
    ]);
    return { part: { n: part }, of: (row) => holds(row.n as number) };
  }

  private path(table: Table): Drawn<Value> {
    if (table.references.length === 0 || this.dice.chance(0.5)) return { part: 'n', of: (row) => row.n };
    const reference = this.dice.pick(table.references);
    const inner = this.path(reference.to);
    const of = (row: Row, state: State): Value => {
      const parent = parentOf(reference, row, state);
      return parent === undefined ? null : inner.of(parent, state);
    };
    return { part: `${reference.name}.${inner.part as string}`, of };
  }
}

function parentOf({ to, by }: Table['references'][number], row: Row, state: State): Row | undefined {
  return state.get(to)!.get(keyText(by, row));
}

function childrenOf({ from, to, by }: Table['references'][number], row: Row, state: State): Row[] {
  return [...state.get(from)!.values()].filter((child) => by.every((name, at) => child[name] === row[to.key[at]]));
}

function compare(left: Value, right: Value): number {
  if (left === null || right === null) return Number(left === null) - Number(right === null);
  return left < right ? -1 : Number(left > right);
}
