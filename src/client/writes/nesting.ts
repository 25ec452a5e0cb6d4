import { GridError } from '../../base/errors.ts';
import { isSecondStep, type TableView } from '../../plan/view.ts';
import { pickCells, type Cells } from '../../schema/cell.ts';
import type { ReferenceModel } from '../../schema/model.ts';
import { unexpected } from '../../schema/value-error.ts';
import type { RowBatch } from '../../wire/requests.ts';
import { describeRow } from '../link/call-error.ts';
import { cellsBytes } from '../link/sizes.ts';
import type { Generated } from './generated.ts';
import { listOf } from './list-of.ts';
import { rowDecoder, rowEncoder, type RowDecoder, type RowEncoder, type UserRow } from './row-encoder.ts';
import { rowError } from './row-errors.ts';

const DEEPEST = 1000;
const NOT_GIVEN = -1;

/** The rows of one insert, by table. The first batch is the table that was called. */
export class Batches {
  readonly top: Cells[] = listOf();
  readonly batches: (readonly [table: number, rows: Cells[]])[];
  /** Roughly their size on the wire. */
  bytes: number = 0;
  private readonly levels: Level[];

  constructor(top: Level) {
    this.batches = listOf(listOf(top.view.table.index, this.top));
    this.levels = listOf(top);
  }

  /** Nested rows too. */
  get count(): number {
    return this.batches.reduce((count, [, rows]) => count + rows.length, 0);
  }

  add(level: Level, cells: Cells): void {
    let at = 0;
    while (at < this.levels.length && this.levels[at] !== level) at++;
    if (at === this.levels.length) {
      this.levels.push(level);
      this.batches.push(listOf(level.view.table.index, listOf<Cells[]>()));
    }
    this.batches[at][1].push(cells);
    this.bytes += cellsBytes(cells);
  }

  absorb({ levels, batches }: Batches): void {
    levels.forEach((level, at) => batches[at][1].forEach((cells) => this.add(level, cells)));
  }

  /** Whether `stored` has a row for each of these, which the answer to a different call with the same key may not. */
  matches(stored: readonly RowBatch[]): boolean {
    return this.batches.every(([table, rows], at) => stored[at]?.[0] === table && stored[at][1].length === rows.length);
  }

  /** Gives each level's rows from `stored`, one by one. */
  reader(stored: readonly RowBatch[]): (level: Level) => Cells {
    const taken = this.levels.map(() => 0);
    return (level) => {
      const at = this.levels.indexOf(level);
      return stored[at][1][taken[at]++];
    };
  }
}

/** A table as an insert meets it: at the top, or nested under one reference. */
export class Level {
  readonly view: TableView;
  readonly encode: RowEncoder;
  readonly decode: RowDecoder;
  private readonly children: { readonly name: string; readonly level: Level }[] = [];

  constructor(view: TableView, via?: ReferenceModel, built: Map<ReferenceModel, Level> = new Map()) {
    const nested = [...view.relations].filter(([, each]) => each.kind === 'children' && !isSecondStep(each));
    this.view = view;
    this.encode = rowEncoder(view, { nested: nested.map(([name]) => name), via });
    this.decode = rowDecoder(view);
    if (via) built.set(via, this);
    for (const [name, child] of nested) {
      this.children.push({ name, level: built.get(child.reference) ?? new Level(child.view, child.reference, built) });
    }
  }

  /**
   * Adds a row, given with its `cells`, and all that is nested in it. `shape` gets the length of each list of children,
   * depth first, which is what `nest` needs to put them together again.
   */
  flatten(row: UserRow, cells: Cells, into: Batches, generated: Generated, shape?: number[], depth: number = 0): void {
    into.add(this, cells);
    for (const { name, level } of this.children) {
      const list = row[name];
      // An inverse may be named like a method that every object inherits.
      if (list === undefined || (typeof list === 'function' && !Object.hasOwn(row, name))) {
        shape?.push(NOT_GIVEN);
        continue;
      }
      if (!Array.isArray(list)) throw rowError(unexpected(`an array for ${name}`, list), this.describe(cells));
      if (depth === DEEPEST) {
        throw new GridError('LIMIT_EXCEEDED', `${this.describe(cells)}: rows are nested more than ${DEEPEST} deep`);
      }
      shape?.push(list.length);
      for (const child of list)
        level.flatten(child, level.encode(child, generated, cells), into, generated, shape, depth + 1);
    }
  }

  nest(nextRow: (level: Level) => Cells, shape: readonly number[], cursor: { at: number } = { at: 0 }): UserRow {
    const row = this.decode(nextRow(this));
    for (const { name, level } of this.children) {
      const count = shape[cursor.at++];
      if (count === NOT_GIVEN) continue;
      const list = listOf<UserRow[]>();
      while (list.length < count) list.push(level.nest(nextRow, shape, cursor));
      row[name] = list;
    }
    return row;
  }

  private describe(cells: Cells): string {
    return describeRow(this.view.table, pickCells(cells, this.view.table.key));
  }
}
