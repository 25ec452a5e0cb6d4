import { inspect } from 'node:util';
import type { Dice } from './dice.ts';
import { QueryDrawer } from './draw-queries.ts';
import { drawValue } from './draw-values.ts';
import { type Call, type Column, columnNamed, type Data, keyOf, linksOf, type Table } from './world.ts';

const METHODS = [
  'insert',
  'insert',
  'put',
  'update',
  'update',
  'upsert',
  'delete',
  'insertMany',
  'putMany',
  'updateMany',
  'deleteMany',
];

/** Draws writes that mostly succeed against the `stored` rows. */
export class WriteDrawer {
  private readonly dice: Dice;
  private readonly tables: readonly Table[];
  private readonly stored: ReadonlyMap<string, Data[]>;
  private readonly spread: number;
  private readonly facts: number;

  constructor(
    dice: Dice,
    tables: readonly Table[],
    stored: ReadonlyMap<string, Data[]>,
    spread: number,
    facts: number,
  ) {
    this.dice = dice;
    this.tables = tables;
    this.stored = stored;
    this.spread = spread;
    this.facts = facts;
  }

  load(table: Table): Call {
    const most = this.sizeOf(table);
    return { table: table.name, method: 'insertMany', args: [this.rows(table, most >> 1, most, 0)] };
  }

  write(): Call {
    const { dice } = this;
    const table = dice.pick(this.tables);
    const method = dice.pick(METHODS);
    const recipe = method === 'update' && dice.chance(0.3);
    return { table: table.name, method, args: this.args(table, method, recipe), recipe };
  }

  private sizeOf({ kind }: Table): number {
    return kind === 'fact' ? this.facts : this.spread;
  }

  private args(table: Table, method: string, recipe: boolean): unknown[] {
    const { dice } = this;
    const where = () => new QueryDrawer(dice, dice, this.tables, this.stored, table).where(table, 2);
    const condition = () => (dice.chance(0.3) ? [{ if: where() }] : []);
    const key = keyOf(table, this.rekeyed(table, this.row(table, 0), 0.9));
    switch (method) {
      case 'insert':
        return [this.withChildren(table, this.rekeyed(table, this.row(table, 0.1), 0.1), 2)];
      case 'put':
        return [this.rekeyed(table, this.row(table, 0.1), 0.6)];
      case 'upsert':
        return [this.rekeyed(table, this.row(table, 0.1), 0.5), { update: this.patch(table, true) }];
      case 'update':
        return [key, this.patch(table, !recipe), ...condition()];
      case 'delete':
        return [key, ...condition()];
      case 'updateMany':
        return [{ where: where(), set: this.patch(table, true) }];
      case 'deleteMany':
        return [{ where: { and: [where(), where(), { [table.key[0]]: this.row(table, 0)[table.key[0]] }] } }];
      default:
        return [this.rows(table, 0, 6, method === 'putMany' ? 0.5 : 0.03)];
    }
  }

  private rows(table: Table, least: number, most: number, reuse: number): Data[] {
    const rows = this.dice.times(least, most, () => this.rekeyed(table, this.row(table, 0), reuse));
    return distinct(table, rows);
  }

  /** `astray` is the chance that a reference is left to point anywhere. */
  private row(table: Table, astray: number): Data {
    const { dice } = this;
    const row: Data = {};
    for (const column of table.columns) {
      // An id that is left out is made up at random.
      const mayOmit = !column.identifying && column.type !== 'id' && (column.nullable || column.default !== undefined);
      if (!mayOmit || dice.chance(0.8)) row[column.name] = this.value(table, column);
    }
    const settled = new Set<string>();
    for (const link of linksOf(this.tables, table).filter(({ many }) => !many)) {
      const fits = (parent: Data) => link.pairs.every(([own, its]) => !settled.has(own) || same(row[own], parent[its]));
      const parents = this.stored.get(link.target.name)!.filter(fits);
      const parent = link.target === table && dice.chance(0.1) ? row : dice.pick(parents.slice(0, dice.between(1, 60)));
      const nullable = link.pairs.filter(([own]) => columnNamed(table, own).nullable);
      if (dice.chance(astray)) continue;
      if (nullable.length > 0 && (parent === undefined || dice.chance(0.25))) row[dice.pick(nullable)[0]] = null;
      else if (parent !== undefined) for (const [own, its] of link.pairs) row[own] = parent[its];
      for (const [own] of link.pairs) settled.add(own);
    }
    return row;
  }

  private value(table: Table, column: Column): unknown {
    if (column.nullable && this.dice.chance(0.25)) return null;
    return drawValue(this.dice, column, column.identifying ? 3 * this.sizeOf(table) : this.spread);
  }

  /** Gives the row, by chance, the key of one that is stored. */
  private rekeyed(table: Table, row: Data, probability: number): Data {
    const other = this.dice.pick(this.stored.get(table.name)!);
    if (other === undefined || !this.dice.chance(probability)) return row;
    return { ...row, ...Object.fromEntries(table.key.map((name) => [name, other[name]])) };
  }

  private withChildren(table: Table, row: Data, depth: number): Data {
    const nested = { ...row };
    if (table.kind !== 'fact' || depth === 0) return nested;
    for (const { name, many, target, pairs } of linksOf(this.tables, table)) {
      if (!many || target === table || !this.dice.chance(0.6)) continue;
      nested[name] = this.dice.times(0, 3, () => {
        const child = this.withChildren(target, this.row(target, 0.03), depth - 1);
        for (const [, its] of pairs) delete child[its];
        return child;
      });
    }
    return nested;
  }

  private patch(table: Table, increments: boolean): Data {
    const { dice } = this;
    const row = this.row(table, 0.1);
    const free = table.columns.filter(({ name }) => !table.key.includes(name));
    const names = dice
      .some(free, 1, 3)
      .flatMap(({ name }) => table.references.find(({ by }) => by.includes(name))?.by ?? [name]);
    const entries = free
      .filter(({ name }) => names.includes(name))
      .map((column) => {
        const adds = ['int', 'bigint', 'decimal'].includes(column.type) || (column.type === 'float' && !column.wild);
        if (increments && adds && !column.identifying && dice.chance(0.4)) {
          return [column.name, { increment: drawValue(dice, column, 6) }];
        }
        return [column.name, column.name in row ? row[column.name] : this.value(table, column)];
      });
    return Object.fromEntries(entries);
  }
}

function same(left: unknown, right: unknown): boolean {
  return inspect(left) === inspect(right);
}

function distinct(table: Table, rows: readonly Data[]): Data[] {
  return [...new Map(rows.map((row) => [inspect(keyOf(table, row)), row])).values()];
}
