import { checkOptionNames } from '../../base/options.ts';
import type { Row } from '../../client/reads/records.ts';
import type { Recipe } from '../../client/writes/edits.ts';
import { Batches } from '../../client/writes/nesting.ts';
import { invalidCall, type Method, upsertOptions } from '../../client/writes/options.ts';
import type { TableView } from '../../plan/view.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import { skip } from '../../schema/skip.ts';
import { applyEdits } from '../../wire/edits.ts';
import type { Edit } from '../../wire/requests.ts';
import { putRow, refusal } from '../../wire/row-rules.ts';
import type { BoundSchema } from './bound-table.ts';
import type { PendingRow } from './pending-table.ts';
import { arrayOf, ProcedureReads } from './procedure-reads.ts';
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
    return this.insertAll(arrayOf(this.bound, 'insertMany', rows)).length;
  }

  put(given: unknown, options?: unknown): Row {
    this.begin('put', options);
    const { stored, encodePut, unknown } = this.bound;
    const row = encodePut(given, this.run.setting.generated);
    const pending = this.own(pickCells(row, stored.key));
    return this.store(pending, putRow(stored, row, this.ownRow(pending), unknown));
  }

  upsert(given: object, options: object = {}): Row {
    this.run.enter();
    const { stored, view, encodeUpsert, edits } = this.bound;
    checkOptionNames(`${view.table.name}.upsert`, options, ['update']);
    const row = encodeUpsert(given, this.run.setting.generated);
    const key = pickCells(row, stored.key);
    const update = edits.fromPatch(upsertOptions(view, given, options).update, key);
    const pending = this.own(key);
    const old = this.ownRow(pending);
    return this.store(pending, old === undefined ? row : this.edited(old, update));
  }

  update(given: unknown, change: unknown, options?: unknown): Row {
    this.begin('update', options);
    const { stored, shapes, level, edits } = this.bound;
    const key = shapes.readKey(given);
    const pending = this.own(key);
    const old = this.ownRow(pending);
    if (old === undefined) throw refusal('absent', stored, key);
    if (typeof change !== 'function') return this.store(pending, this.edited(old, edits.fromPatch(change, key)));
    const revised = edits.fromRecipe(change as Recipe, level.decode(old), key);
    // The recipe may itself have written the row.
    return this.store(pending, this.edited(pending.row ?? old, revised));
  }

  updateMany(options: Selecting): number {
    const selected = this.selected('updateMany', options, ['where', 'set']);
    const update = this.bound.edits.fromPatch(options.set, undefined);
    const rows = selected.map(({ row }) => this.edited(row!, update));
    rows.forEach((row, at) => this.run.requireOwn(selected[at], row));
    rows.forEach((row, at) => this.run.write(selected[at], row));
    return rows.length;
  }

  delete(given: unknown, options?: unknown): boolean {
    this.begin('delete', options);
    this.requireFacts();
    const pending = this.own(this.bound.shapes.readKey(given));
    if (this.ownRow(pending) === undefined) return false;
    this.run.delete([pending]);
    return true;
  }

  deleteMany(options: Selecting): number {
    const selected = this.selected('deleteMany', options, ['where']);
    this.run.delete(selected);
    return selected.length;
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
    const added: PendingRow[] = [];
    try {
      for (const [index, rows] of batches.batches) {
        const table = node.store.schema.stored[index];
        const places = run.pending.of(table).atEach(rows);
        for (let at = 0; at < rows.length; at++) {
          const pending = places[at];
          run.requireOwn(pending, rows[at]);
          if (pending.exists) throw refusal('exists', table, pending.key);
          run.write(pending, rows[at]);
          added.push(pending);
        }
      }
    } catch (error) {
      for (const pending of added) run.write(pending, null);
      throw error;
    }
    return batches.top;
  }

  private selected(method: Method, options: Selecting, known: readonly string[]): PendingRow[] {
    const { table } = this.bound.view;
    checkOptionNames(`${table.name}.${method}`, options, known);
    if (options.where === undefined || options.where === skip)
      throw invalidCall(table, method, "where is required; {} means every row of the call's partition");
    const select = table.key.map((at) => table.columns[at].name);
    const rows = this.find({ where: options.where, select });
    return rows.map((row) => this.own(this.bound.shapes.readKey(select.length === 1 ? row[select[0]] : row)));
  }

  private edited(row: Cells, edits: readonly Edit[]): Cells {
    return applyEdits(this.bound.stored, row.slice(), edits);
  }

  private store(pending: PendingRow, row: Cells): Row {
    this.run.requireOwn(pending, row);
    this.run.write(pending, row);
    return this.bound.level.decode(row);
  }
}
