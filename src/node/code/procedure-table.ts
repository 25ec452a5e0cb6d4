import { checkOptionNames } from '../../base/options.ts';
import type { Row } from '../../client/reads/records.ts';
import type { Recipe } from '../../client/writes/edits.ts';
import { Batches } from '../../client/writes/nesting.ts';
import { invalidCall, type Method, upsertOptions } from '../../client/writes/options.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { TableView } from '../../plan/view.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { skip } from '../../schema/skip.ts';
import { applyEdits, checkComplete } from '../../wire/edits.ts';
import { keyError } from '../../wire/key-failure.ts';
import type { Edit } from '../../wire/requests.ts';
import type { BoundSchema } from './bound-table.ts';
import { listOf, ProcedureReads } from './procedure-reads.ts';
import type { ProcedureRun } from './procedure-run.ts';

interface Selecting {
  readonly where?: unknown;
  readonly set?: unknown;
}

/** The `tables` of one run. Each is made on demand, since a schema may have a thousand and a procedure use one. */
export function tablesOf(run: ProcedureRun, schema: BoundSchema): object {
  return new Proxy(schema.views, {
    get(_: ReadonlyMap<string, TableView>, name: string): ProcedureTable | undefined {
      const bound = schema.table(name);
      return bound && new ProcedureTable(run, bound);
    },
  });
}

/** One table in one run of a procedure. A call that throws has changed nothing, so the procedure may catch and go on. */
class ProcedureTable extends ProcedureReads {
  insert(row: unknown, options?: unknown): Row {
    this.begin('insert', options);
    return this.bound.level.decode(this.insertAll([row])[0]);
  }

  insertMany(rows: Iterable<unknown>, options?: unknown): number {
    this.begin('insertMany', options);
    return this.insertAll(listOf(`${this.bound.view.table.name}.insertMany`, rows)).length;
  }

  put(given: unknown, options?: unknown): Row {
    this.begin('put', options);
    const { stored, encodePut, unknown } = this.bound;
    const row = encodePut(given, this.run.setting.generated);
    const key = pickCells(row, stored.key);
    const old = this.ownRow(key);
    if (old === undefined) checkComplete(stored, row, unknown);
    else for (const at of unknown) row[at] = old[at];
    return this.store(key, row);
  }

  upsert(given: object, options: object = {}): Row {
    this.run.enter();
    const { stored, view, encodeUpsert, edits } = this.bound;
    checkOptionNames(`${view.table.name}.upsert`, options, ['update']);
    const row = encodeUpsert(given, this.run.setting.generated);
    const key = pickCells(row, stored.key);
    const update = edits.fromPatch(upsertOptions(view, given, options).update, key);
    const old = this.ownRow(key);
    return this.store(key, old === undefined ? row : this.edited(old, update));
  }

  update(given: unknown, change: unknown, options?: unknown): Row {
    this.begin('update', options);
    const { stored, shapes, level, edits } = this.bound;
    const key = shapes.readKey(given);
    const old = this.ownRow(key);
    if (old === undefined) throw keyError('NOT_FOUND', stored, key, 'there is no such row');
    if (typeof change !== 'function') return this.store(key, this.edited(old, edits.fromPatch(change, key)));
    const revised = edits.fromRecipe(change as Recipe, level.decode(old), key);
    // The recipe may itself have written the row.
    return this.store(key, this.edited(this.ownRow(key) ?? old, revised));
  }

  updateMany(options: Selecting): number {
    const keys = this.selected('updateMany', options, ['where', 'set']);
    const { stored, edits } = this.bound;
    const update = edits.fromPatch(options.set, undefined);
    const rows = keys.map((key) => this.edited(this.ownRow(key)!, update));
    rows.forEach((row, at) => this.run.requireOwn(stored, row, keys[at]));
    this.run.writeAll((pending) => rows.forEach((row, at) => pending.write(stored, keys[at], row)));
    return keys.length;
  }

  delete(given: unknown, options?: unknown): boolean {
    this.begin('delete', options);
    this.requireFacts();
    const key = this.bound.shapes.readKey(given);
    if (this.ownRow(key) === undefined) return false;
    this.run.writeAll((pending) => pending.delete(this.bound.stored, [key]));
    return true;
  }

  deleteMany(options: Selecting): number {
    const keys = this.selected('deleteMany', options, ['where']);
    if (keys.length > 0) this.run.writeAll((pending) => pending.delete(this.bound.stored, keys));
    return keys.length;
  }

  /** An `if` that was ignored would be a write that should not have happened. */
  private begin(method: Method, options: unknown): void {
    this.run.enter();
    if (options !== undefined) throw invalidCall(this.bound.view.table, method, 'in a procedure it takes no options');
  }

  private insertAll(given: readonly unknown[]): Cells[] {
    const { run } = this;
    const { level } = this.bound;
    const { generated, node } = run.setting;
    const batches = new Batches(level);
    for (const row of given) level.flatten(row as Row, level.encode(row, generated), batches, generated);
    const added: (readonly [TableModel, key: Cells, row: Cells])[] = [];
    const seen: Set<unknown>[] = [];
    for (const [index, rows] of batches.batches) {
      const table = node.store.schema.stored[index];
      for (const row of rows) {
        const key = pickCells(row, table.key);
        run.requireOwn(table, row, key);
        if (run.pending.row(table, key) !== undefined)
          throw keyError('DUPLICATE_KEY', table, key, 'a row with this key exists already');
        const names = (seen[index] ??= new Set());
        if (names.size === names.add(tupleKey(key, 0, key.length)).size)
          throw keyError('DUPLICATE_KEY', table, key, 'this key is given twice');
        added.push([table, key, row]);
      }
    }
    run.writeAll((pending) => added.forEach(([table, key, row]) => pending.write(table, key, row)));
    return batches.top;
  }

  private selected(method: Method, options: Selecting, known: readonly string[]): Cells[] {
    const { table } = this.bound.view;
    checkOptionNames(`${table.name}.${method}`, options, known);
    if (options.where === undefined || options.where === skip)
      throw invalidCall(table, method, "where is required; {} means every row of the call's partition");
    const select = table.key.map((at) => table.columns[at].name);
    const rows = this.find({ where: options.where, select });
    return rows.map((row) => this.bound.shapes.readKey(select.length === 1 ? row[select[0]] : row));
  }

  private edited(row: Cells, edits: readonly Edit[]): Cells {
    return applyEdits(this.bound.stored, row.slice(), edits);
  }

  private store(key: Cells, row: Cells): Row {
    const { stored, level } = this.bound;
    this.run.requireOwn(stored, row, key);
    this.run.writeAll((pending) => pending.write(stored, key, row));
    return level.decode(row);
  }
}
