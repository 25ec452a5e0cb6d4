import { current, Immer, isDraft } from 'immer';
import type { TableView } from '../../plan/view.ts';
import { NEGATIVE_ZERO, sameCell, type Cell, type Cells } from '../../schema/cell.ts';
import type { ColumnModel } from '../../schema/model.ts';
import { skip } from '../../schema/skip.ts';
import { isPlainObject, unexpected, ValueError } from '../../schema/value-error.ts';
import { cellWriter } from '../../schema/values.ts';
import type { Edit } from '../../wire/requests.ts';
import { describeRow } from '../link/call-error.ts';
import type { UserRow } from './row-encoder.ts';
import { rowError, unknownColumn } from './row-errors.ts';

export type Recipe = (draft: UserRow) => unknown;

const NUMERIC: ReadonlySet<string> = new Set(['int', 'bigint', 'float', 'decimal']);

// Freezing would reach the caller's own objects, once a recipe assigns one to the draft.
const immer = new Immer({ autoFreeze: false });

/** immer would not put one zero in place of the other. */
const SIGNED_ZEROS: ProxyHandler<UserRow> = {
  set(draft: UserRow, name: string, value: unknown): boolean {
    if (value === 0 && Object.is(draft[name], -value)) draft[name] = null;
    return Reflect.set(draft, name, value);
  },
};

/** Turns patches and recipes into edits. `key` is that of the row being changed; undefined when there are many. */
export class EditBuilder {
  private readonly view: TableView;
  private readonly writers: readonly ((value: unknown) => Cell)[];

  constructor(view: TableView) {
    this.view = view;
    this.writers = view.table.columns.map(cellWriter);
  }

  fromPatch(patch: unknown, key: Cells | undefined): Edit[] {
    if (!isPlainObject(patch)) throw rowError(unexpected('a patch as a plain object', patch), this.describe(key));
    const edits: Edit[] = [];
    for (const name in patch) {
      const column = this.columnNamed(name, key);
      const value = patch[name];
      if (value === skip) continue;
      // Only a numeric column has increments: to a JSON column, `{ increment: 1 }` is a value like any other.
      const edit: Edit =
        NUMERIC.has(column.type.kind) && isPlainObject(value)
          ? [column.index, 'add', this.amountOf(column, value, key)]
          : [column.index, 'set', this.cellOf(column, value, key)];
      if (this.isOutsideKey(column, edit, key)) edits.push(edit);
    }
    return edits;
  }

  /** Edits only the columns whose values the recipe changed. It may alter `row`. */
  fromRecipe(recipe: Recipe, row: UserRow, key: Cells): Edit[] {
    const { columns } = this.view;
    // immer lets a change inside a Date or bytes through to the base, unnoticed, so cells are compared instead.
    const before = columns.map((column) => this.storedCell(column, row[column.name]));
    const after = immer.produce(row, (bare) => {
      const draft = new Proxy(bare, SIGNED_ZEROS);
      const result = recipe(draft);
      if (this.standsForRow(result, draft, row)) Object.assign(draft, result);
      if (!(result instanceof Promise)) return;
      result.catch(() => {});
      throw rowError(new ValueError('a recipe cannot be async: its later changes would be lost'), this.describe(key));
    });
    for (const name in after) this.columnNamed(name, key);
    return columns.flatMap((column, at) => {
      const value = after[column.name];
      if (value === null && before[at] === null) return [];
      const edit: Edit = [column.index, 'set', this.cellOf(column, value, key)];
      const unchanged = sameCell(edit[2], before[at]) || Object.is(edit[2], before[at]);
      return !unchanged && this.isOutsideKey(column, edit, key) ? [edit] : [];
    });
  }

  /** As in immer, a recipe may return the new row. An arrow that ends in an assignment returns its value by accident. */
  private standsForRow(result: unknown, draft: UserRow, row: UserRow): boolean {
    if (!isPlainObject(result) || isDraft(result)) return false;
    return current(draft) === row || this.view.columns.every(({ name }) => Object.hasOwn(result, name));
  }

  private storedCell({ index }: ColumnModel, value: unknown): Cell {
    return value === null ? null : this.writers[index](value);
  }

  private columnNamed(name: string, key: Cells | undefined): ColumnModel {
    const column = this.view.columnByName.get(name);
    if (column) return column;
    throw rowError(unknownColumn(name, this.view.columnByName.keys()), this.describe(key));
  }

  private cellOf({ index, name }: ColumnModel, value: unknown, key: Cells | undefined): Cell {
    try {
      if (value === undefined)
        throw new ValueError('got undefined; use null to clear it, or skip to leave it as it is');
      return this.writers[index](value);
    } catch (error) {
      throw rowError(error, this.describe(key), name);
    }
  }

  private amountOf(column: ColumnModel, change: UserRow, key: Cells | undefined): Cell {
    const given = change.increment ?? change.decrement ?? null;
    if (Object.keys(change).length !== 1 || given === null) {
      const cause = 'expected a value, { increment: amount } or { decrement: amount }';
      throw rowError(new ValueError(cause), this.describe(key), column.name);
    }
    const amount = this.cellOf(column, given, key) as number | bigint | typeof NEGATIVE_ZERO;
    if (amount === NEGATIVE_ZERO || amount === 0) return 0;
    return 'decrement' in change ? -amount : amount;
  }

  /** A patch may repeat the row's own key, which needs no edit, but never change it. */
  private isOutsideKey({ index, name }: ColumnModel, [, how, cell]: Edit, key: Cells | undefined): boolean {
    const at = this.view.table.key.indexOf(index);
    if (at < 0) return true;
    if (key && how === 'set' && sameCell(cell, key[at])) return false;
    throw rowError(new ValueError('a key cannot change; delete the row and insert another'), this.describe(key), name);
  }

  private describe(key: Cells | undefined): string {
    return key ? describeRow(this.view.table, key) : this.view.table.name;
  }
}
