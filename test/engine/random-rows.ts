import { type Cell, type Cells, integerCell, NEGATIVE_ZERO } from '../../src/schema/cell.ts';
import type { ColumnType, TableModel } from '../../src/schema/model.ts';
import { shopModel, World } from './world.ts';

export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x9e3779b1);
  }

  below(bound: number): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) % bound;
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  list<T>(length: number, item: (at: number) => T): T[] {
    return Array.from({ length }, (_, at) => item(at));
  }
}

const SAFE = Number.MAX_SAFE_INTEGER;
const PIECES = ['', 'a', 'b', 'A', 'é', 'É', '%', '_', '\uffff', '😀', '-0', '\0', 'a longer piece, of over 32 bytes'];
const INTEGERS = [63, 64, 127, 255, 256, -32, -33, 2 ** 30, 2 ** 31, -(2 ** 31), 94_906_267, SAFE, SAFE - 1, -SAFE];
const FLOATS = [NaN, Infinity, -Infinity, NEGATIVE_ZERO, 0, 2 ** 40, -0.5];

export function randomText(dice: Dice): string {
  return dice.list(dice.below(4), () => dice.pick(PIECES)).join('');
}

/** With `wild`, extremes turn up too, so that columns differ in width between segments. */
export function randomCell(dice: Dice, type: ColumnType, wild: boolean): Cell {
  const isExtreme = wild && dice.oneIn(12);
  switch (type.kind) {
    case 'int':
      return isExtreme ? dice.pick(INTEGERS) : dice.below(12);
    case 'bigint':
    case 'decimal':
      if (isExtreme && dice.oneIn(2)) return integerCell(dice.pick([2n ** 53n, 2n ** 53n + 1n, -(2n ** 63n)]));
      return isExtreme ? dice.pick(INTEGERS) : dice.below(2000) - 300;
    case 'float':
      return isExtreme ? dice.pick(FLOATS) : (dice.below(80) - 20) / 4;
    case 'boolean':
      return dice.below(2);
    case 'enum':
      return dice.below(type.values.length);
    case 'date':
      return isExtreme ? dice.pick([-719_162, -1, 0, 2_932_896]) : 19_000 + dice.below(900);
    case 'timestamp':
      if (isExtreme) return dice.pick([-1, 0, -62_135_596_800_000_000n, 253_402_300_799_999_999n, 2 ** 52 + 1]);
      return 1.7e15 + dice.below(300) * 100_003_001_007;
    case 'bytes':
      return Uint8Array.from(dice.list(dice.below(6), () => dice.pick([0, 127, 128, 255])));
    case 'json':
      return JSON.stringify([randomText(dice)]);
    default:
      return randomText(dice);
  }
}

/** A row that refers only to rows that exist. With `like`, it has that row's key. */
export function randomRow(dice: Dice, world: World, table: TableModel, wild: boolean, like?: Cells): Cell[] {
  const row = table.columns.map(({ type, nullable }) =>
    nullable && dice.oneIn(4) ? null : randomCell(dice, type, wild),
  );
  if (table.name === 'order' && dice.oneIn(2)) row[0] = dice.below(5000);
  if (table.name === 'order' && like === undefined)
    row[0] = (row[0] as number) - dice.below(3) * Math.sign(row[0] as number);
  for (const { to, columns, nullable } of table.references) {
    const isKept = (column: number) => like !== undefined && table.key.includes(column);
    const parents = [...world.tables[to.index].values()].filter((parent) =>
      columns.every((column, at) => !isKept(column) || parent[to.key[at]] === like![column]),
    );
    const parent =
      parents.length === 0 ? undefined : parents[Math.min(dice.below(parents.length), dice.below(parents.length))];
    if (parent !== undefined) columns.forEach((column, at) => (row[column] = parent[to.key[at]]));
    if (parent === undefined || (nullable && dice.oneIn(5))) row[columns.at(-1)!] = null;
  }
  if (like !== undefined) for (const column of table.key) row[column] = like[column];
  return row;
}

const ROWS = { region: 6, customer: 60, product: 50, order: 1300, line: 900, parcel: 40 };

export function randomWorld(seed: number, indexed: boolean, keepsHistory = false): World {
  const dice = new Dice(seed);
  const world = new World(shopModel(indexed, keepsHistory), dice.pick([1, 3, 16]));
  const scale = seed % 4 === 3 ? 0.02 : 1;
  for (const [name, rows] of Object.entries(ROWS)) {
    const table = world.table(name);
    for (let count = 0; count < rows * scale + 1; count++)
      world.put(table, randomRow(dice, world, table, seed % 3 > 0));
  }
  for (let count = 0; count < 20 * (seed % 2); count++) randomWrite(dice, world);
  return world;
}

/** Updates a row; or, of facts that nothing refers to, deletes two and may put the first back in the other's slot. */
export function randomWrite(dice: Dice, world: World, table: TableModel = dice.pick(world.store.schema.tables)): void {
  const rows = [...world.tables[table.index].values()];
  const row = dice.pick(rows);
  if (table.kind === 'dimension' || rows.length < 5 || dice.oneIn(2)) {
    return world.put(table, randomRow(dice, world, table, true, row));
  }
  const segment = world.segmentOf(table, row);
  const isChildless = (cells: Cells) =>
    segment.firstChild.every(({ values }) => values[segment.find(cells, table.key)] === 0);
  const neighbours = rows.filter((cells) => world.segmentOf(table, cells) === segment && isChildless(cells));
  const removed = [...new Set(dice.list(Math.min(2, neighbours.length), () => dice.pick(neighbours)))];
  for (const cells of removed) world.remove(table, cells);
  if (removed.length > 0 && !dice.oneIn(4)) world.put(table, removed[0]);
}
