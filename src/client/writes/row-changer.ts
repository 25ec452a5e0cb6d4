import { GridError } from '../../base/errors.ts';
import { buildCondition, type Condition } from '../../plan/condition.ts';
import { keyReader, partitionPositions } from '../../plan/keys.ts';
import { ShapeCache } from '../../plan/shape-cache.ts';
import { paramsOf } from '../../plan/step.ts';
import type { Entries } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { skip } from '../../schema/skip.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import { MUTATE, type Edit, type Mutation, type Target } from '../../wire/requests.ts';
import type { ConditionalOptions, DeleteManyOptions, UpdateManyOptions } from '../api.ts';
import type { AnswerReader, Budget, WriteFilter } from '../cluster-link.ts';
import { backoffMs, type Backoff } from '../link/backoff.ts';
import { describeRow, hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import type { TableReader } from '../reads/table-reader.ts';
import { EditBuilder, type Recipe } from './edits.ts';
import { deleteWhere, updateWhere } from './filtered-writes.ts';
import { checkOptions, invalidCall, scopedKey, type Method } from './options.ts';
import type { UserRow } from './row-encoder.ts';
import type { Selection } from './selection.ts';

const RACE: Backoff = { firstMs: 4, longestMs: 64 };
/** No row has it, so an update that expects it changes nothing. */
const NO_STAMP = 0;

/** A write to one row by its key. */
interface Keyed {
  readonly key: Cells;
  readonly budget: Budget;
  readonly idempotencyKey: string | undefined;
  readonly filter?: WriteFilter;
}

/** The writes that find their rows by key or by filter. Its methods may throw as well as reject. */
export class RowChanger {
  private readonly link: Link;
  private readonly table: TableModel;
  private readonly reader: TableReader;
  private readonly readRow: AnswerReader<UserRow>;
  private readonly readKey: (key: unknown) => Cells;
  private readonly positions: readonly number[];
  private readonly edits: EditBuilder;
  private readonly conditions: ShapeCache<Condition>;

  constructor(link: Link, view: TableView, reader: TableReader, readRow: AnswerReader<UserRow>) {
    this.link = link;
    this.table = view.table;
    this.reader = reader;
    this.readRow = readRow;
    this.readKey = keyReader(view.table);
    this.positions = partitionPositions(view.table);
    this.edits = new EditBuilder(view);
    this.conditions = new ShapeCache(view.table.name, (query) => buildCondition(view, (query as Entries).where));
  }

  update(key: unknown, change: unknown, options?: ConditionalOptions<unknown>): Promise<UserRow> {
    const cells = this.readKey(key);
    if (typeof change === 'function') {
      return this.keyed('update', cells, options, (write) => this.runRecipe(write, change as Recipe));
    }
    const edits = this.edits.fromPatch(change, cells);
    return this.keyed('update', cells, options, (write) => this.edit(write, { key: cells }, edits));
  }

  delete(key: unknown, options?: ConditionalOptions<unknown>): Promise<boolean> {
    const cells = this.readKey(key);
    const mutation: Mutation = [MUTATE.delete, this.table.index, { key: cells }];
    return this.keyed('delete', cells, options, (write) => this.send(write, mutation, wasThere));
  }

  async updateMany(options: UpdateManyOptions<unknown, unknown>): Promise<number> {
    checkOptions(this.table, 'updateMany', options);
    if (options?.set === undefined) throw invalidCall(this.table, 'updateMany', 'set must say what to change');
    const edits = this.edits.fromPatch(options.set, undefined);
    return updateWhere(this.link, this.table, await this.select('updateMany', options), edits, options);
  }

  async deleteMany(options: DeleteManyOptions<unknown>): Promise<number> {
    checkOptions(this.table, 'deleteMany', options);
    return deleteWhere(this.link, this.table, await this.select('deleteMany', options), options);
  }

  private select(method: Method, options: DeleteManyOptions<unknown> | undefined): Promise<Selection> {
    if (options?.where === undefined || options.where === skip) {
      throw invalidCall(this.table, method, 'where is required; {} means every row');
    }
    return this.reader.writeFilter(options.where, this.link.budget(options));
  }

  private keyed<T>(
    method: Method,
    key: Cells,
    options: ConditionalOptions<unknown> | undefined,
    run: (write: Keyed) => Promise<T>,
  ): Promise<T> {
    const idempotencyKey = scopedKey(checkOptions(this.table, method, options), this.table, method, [key]);
    const budget = this.link.budget(options);
    if (!options || !('if' in options) || options.if === skip) return run({ key, budget, idempotencyKey });
    if (options.if === undefined) throw invalidCall(this.table, method, 'if is undefined; use skip for no condition');
    const values: unknown[] = [];
    const { bindings, step } = this.conditions.lookUp({ where: options.if }, values);
    const filter = { statement: step, params: paramsOf(step, bindings.bind(values)) };
    return run({ key, budget, idempotencyKey, filter });
  }

  /** Reads the row, runs the recipe, and writes the difference unless the row has changed meanwhile. */
  private async runRecipe(write: Keyed, recipe: Recipe): Promise<UserRow> {
    const { key, budget } = write;
    const { clock, random } = this.link.host;
    for (let conflicts = 1; ; conflicts++) {
      const began = clock.monotonic();
      const current = await this.reader.getStamped(key, budget);
      let edits: Edit[];
      try {
        if (!current) throw new GridError('NOT_FOUND', `${describeRow(this.table, key)} does not exist`);
        edits = this.edits.fromRecipe(recipe, current.row, key);
      } catch (error) {
        return this.earlierResult(write, error);
      }
      try {
        return await this.edit(write, { key, stamp: current.stamp }, edits);
      } catch (error) {
        if (!hasCode(error, 'CONFLICT')) throw error;
      }
      // A try that the deadline would cut short could only end in doubt, so it is not begun.
      const now = clock.monotonic();
      const delayMs = backoffMs(RACE, conflicts, random);
      const subject = `the update of ${describeRow(this.table, key)} was not applied`;
      if (now + delayMs + 2 * (now - began) >= budget.deadline) {
        const cause = `other writes got in first ${conflicts} times, and the time ran out`;
        throw new GridError('CONFLICT', `${subject}: ${cause}`);
      }
      await this.link.pause(delayMs, budget, subject);
    }
  }

  /** A repeated call may find that its recipe no longer fits the row. It still gets the first call's result. */
  private async earlierResult(write: Keyed, failure: unknown): Promise<UserRow> {
    if (write.idempotencyKey === undefined) throw failure;
    try {
      return await this.edit({ ...write, filter: undefined }, { key: write.key, stamp: NO_STAMP }, []);
    } catch (error) {
      throw hasCode(error, 'CONFLICT') || hasCode(error, 'NOT_FOUND') ? failure : error;
    }
  }

  private edit(write: Keyed, target: Target, edits: readonly Edit[]): Promise<UserRow> {
    return this.send(write, [MUTATE.update, this.table.index, target, edits, true], this.readRow);
  }

  private send<T>(
    { key, budget, idempotencyKey, filter }: Keyed,
    mutation: Mutation,
    read: AnswerReader<T>,
  ): Promise<T> {
    const partition = partitionOf(key, this.positions, this.link.map.partitions.length);
    return this.link.write(partition, mutation, budget, idempotencyKey, filter, read);
  }
}

function wasThere(frame: Uint8Array, start: number, end: number): boolean {
  return decode(frame, start, end) !== 0;
}
