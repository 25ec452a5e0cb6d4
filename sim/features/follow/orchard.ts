import type { Cell, Cells } from '../../../src/schema/cell.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import type { Dice } from '../../world/dice.ts';

export const TABLES = {
  grove: dimension({
    columns: { id: t.int(), parentId: t.int().nullable(), code: t.int(), version: t.int() },
    key: ['id'],
    unique: { code: ['code'] },
    references: { parent: { to: 'grove', by: ['parentId'] } },
  }),
  tree: fact({
    columns: { id: t.int(), groveId: t.int(), story: t.text().nullable(), version: t.int() },
    key: ['id'],
    references: { grove: { to: 'grove', by: ['groveId'], onDelete: 'cascade' } },
  }),
};

export type TableName = keyof typeof TABLES;
export type State = Readonly<Record<TableName, readonly Cells[]>>;

export interface Logged {
  readonly table: TableName;
  readonly before: Cells | undefined;
  readonly after: readonly (Cell | undefined)[] | undefined;
}

const [ID, REFERENCE, CODE, STORY, VERSION] = [0, 1, 2, 2, 3];

/** A made-up database that logs its changes as PostgreSQL does. A position counts its transactions. */
export class Orchard {
  /** By position. */
  readonly states: State[] = [];
  /** Transaction `n` leads from state `n` to the next. */
  readonly log: Logged[][] = [];
  private readonly dice: Dice;
  private readonly rows: Record<TableName, Cells[]> = { grove: [], tree: [] };
  private open: Logged[] = [];
  private serial: number = 0;

  constructor(dice: Dice) {
    this.dice = dice;
    for (let count = dice.int(2, 4); count > 0; count--) this.plantGrove();
    for (const grove of this.rows.grove) this.update('grove', grove, REFERENCE, dice.pick(this.rows.grove)[ID]);
    for (let count = dice.int(3, 6); count > 0; count--) this.plantTree();
    this.noteState();
  }

  get position(): number {
    return this.log.length;
  }

  commit(): void {
    const { dice, rows } = this;
    const deeds = [
      () => this.plantTree(),
      () => this.plantGrove(),
      () => this.update('tree', dice.pick(rows.tree), REFERENCE, dice.pick(rows.grove)[ID]),
      () => this.update('tree', dice.pick(rows.tree), ID, ++this.serial),
      () => this.swap('tree', ID),
      () => this.swap('grove', CODE),
      () => this.replaceGrove(dice.chance(0.5)),
      () => (dice.chance(0.3) ? this.truncate() : this.remove('tree', dice.pick(rows.tree))),
    ];
    for (let count = dice.int(1, 3); count > 0; count--) {
      dice.pick(deeds)();
      if (rows.tree.length === 0) this.plantTree();
    }
    this.log.push(this.open);
    this.noteState();
  }

  private noteState(): void {
    this.open = [];
    this.states.push({ grove: [...this.rows.grove], tree: [...this.rows.tree] });
  }

  private plantGrove(): void {
    const id = ++this.serial;
    this.insert('grove', [id, this.dice.pick(this.rows.grove)?.[ID] ?? null, id, id]);
  }

  private plantTree(): void {
    const id = ++this.serial;
    this.insert('tree', [id, this.dice.pick(this.rows.grove)[ID], `story ${id}`, id]);
  }

  /** Two rows share a value for a moment, as a deferred constraint allows. */
  private swap(table: TableName, column: number): void {
    const [left, right] = this.dice.shuffled(this.rows[table]);
    if (right === undefined) return;
    this.update(table, left, column, right[column]);
    this.update(table, right, column, left[column]);
  }

  /** It gets another key or is deleted, and then the source cascades. */
  private replaceGrove(isDeleted: boolean): void {
    const { rows } = this;
    const grove = this.dice.pick(rows.grove);
    const id = isDeleted && rows.grove.length > 1 ? null : ++this.serial;
    if (id === null) this.remove('grove', grove);
    else this.update('grove', grove, ID, id);
    for (const table of ['grove', 'tree'] as const) {
      for (const child of rows[table].filter((row) => row[REFERENCE] === grove[ID])) {
        if (id === null && table === 'tree') this.remove(table, child);
        else this.update(table, child, REFERENCE, id);
      }
    }
  }

  private insert(table: TableName, after: Cells): void {
    this.rows[table].push(after);
    this.open.push({ table, before: undefined, after });
  }

  private update(table: TableName, before: Cells, column: number, cell: Cell): void {
    const row = before.with(column, cell).with(VERSION, ++this.serial);
    this.rows[table][this.rows[table].indexOf(before)] = row;
    // A large value that did not change is not logged.
    this.open.push({
      table,
      before,
      after: row.map((each, at) => (table === 'tree' && at === STORY ? undefined : each)),
    });
  }

  private remove(table: TableName, before: Cells): void {
    this.rows[table].splice(this.rows[table].indexOf(before), 1);
    this.open.push({ table, before, after: undefined });
  }

  private truncate(): void {
    this.rows.tree.length = 0;
    this.open.push({ table: 'tree', before: undefined, after: undefined });
  }
}
