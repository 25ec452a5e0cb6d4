import { buildCondition, type Condition } from '../../plan/condition.ts';
import { keyReader } from '../../plan/keys.ts';
import { ShapeCache } from '../../plan/shape-cache.ts';
import { paramsOf } from '../../plan/step.ts';
import type { Entries } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { skip } from '../../schema/skip.ts';
import { MUTATE, type Mutation, type WriteResult } from '../../wire/requests.ts';
import type { ConditionalOptions, DeleteManyOptions, UpdateManyOptions } from '../api.ts';
import type { WriteFilter } from '../cluster-link.ts';
import type { Channel } from './channel.ts';
import { EditBuilder, type Recipe } from './edits.ts';
import { checkOptions, invalidCall, scopedKey, type Method } from './options.ts';
import type { RowDecoder, UserRow } from './row-encoder.ts';
import { storedBatches } from './row-writer.ts';

/** The writes that find their rows by key or by filter. Its methods may throw as well as reject. */
export class RowChanger {
  private readonly table: TableModel;
  private readonly rowOf: (result: WriteResult) => UserRow;
  private readonly readKey: (key: unknown) => Cells;
  private readonly edits: EditBuilder;
  private readonly conditions: ShapeCache<Condition>;

  constructor(view: TableView, decode: RowDecoder) {
    this.table = view.table;
    this.rowOf = (result) => decode(storedBatches(result)[0][1][0]);
    this.readKey = keyReader(view.table);
    this.edits = new EditBuilder(view);
    this.conditions = new ShapeCache(view.table.name, (query) => buildCondition(view, (query as Entries).where));
  }

  update(channel: Channel, given: unknown, change: unknown, options?: ConditionalOptions<unknown>): Promise<UserRow> {
    const key = this.readKey(given);
    if (typeof change !== 'function') {
      const mutation: Mutation = [MUTATE.update, this.table.index, { key }, this.edits.fromPatch(change, key), true];
      return this.send(channel, 'update', key, mutation, options, this.rowOf);
    }
    const idempotencyKey = this.idempotencyKeyOf('update', key, options);
    const write = { key, budget: channel.budget(options), idempotencyKey, filter: this.filterOf('update', options) };
    return channel.revise(write, (row) => this.edits.fromRecipe(change as Recipe, row, key)).then(this.rowOf);
  }

  delete(channel: Channel, given: unknown, options?: ConditionalOptions<unknown>): Promise<boolean> {
    const key = this.readKey(given);
    return this.send(channel, 'delete', key, [MUTATE.delete, this.table.index, { key }], options, wasThere);
  }

  updateMany(channel: Channel, options: UpdateManyOptions<unknown, unknown>): Promise<number> {
    checkOptions(this.table, 'updateMany', options);
    if (options?.set === undefined) throw invalidCall(this.table, 'updateMany', 'set must say what to change');
    const edits = this.edits.fromPatch(options.set, undefined);
    this.requireWhere('updateMany', options);
    return channel.writeWhere([MUTATE.update, this.table.index, {}, edits, false], options);
  }

  deleteMany(channel: Channel, options: DeleteManyOptions<unknown>): Promise<number> {
    checkOptions(this.table, 'deleteMany', options);
    this.requireWhere('deleteMany', options);
    return channel.writeWhere([MUTATE.delete, this.table.index, {}], options);
  }

  private requireWhere(method: Method, options: DeleteManyOptions<unknown> | undefined): void {
    if (options?.where === undefined || options.where === skip) {
      throw invalidCall(this.table, method, 'where is required; {} means every row');
    }
  }

  private send<T>(
    channel: Channel,
    method: Method,
    key: Cells,
    mutation: Mutation,
    options: ConditionalOptions<unknown> | undefined,
    finish: (result: WriteResult) => T,
  ): Promise<T> {
    const idempotencyKey = this.idempotencyKeyOf(method, key, options);
    const budget = channel.budget(options);
    return channel.write({ mutation, budget, idempotencyKey, filter: this.filterOf(method, options) }, finish);
  }

  private idempotencyKeyOf(method: Method, key: Cells, options: unknown): string | undefined {
    return scopedKey(checkOptions(this.table, method, options), this.table, method, [key]);
  }

  private filterOf(method: Method, options: ConditionalOptions<unknown> | undefined): WriteFilter | undefined {
    if (!options || !('if' in options) || options.if === skip) return undefined;
    if (options.if === undefined) throw invalidCall(this.table, method, 'if is undefined; use skip for no condition');
    const values: unknown[] = [];
    const { bindings, step } = this.conditions.lookUp({ where: options.if }, values);
    return { statement: step, params: paramsOf(step, bindings.bind(values)) };
  }
}

function wasThere(result: WriteResult): boolean {
  return result !== 0;
}
