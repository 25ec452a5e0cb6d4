import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { type AccessPath, accessPath } from '../plan/access-path.ts';
import { typeOf } from '../plan/expression-type.ts';
import type { Params, RowsPlan } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { NIL } from '../storage/packed-value.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import { BATCH_ROWS, selectLive, SLOTS } from './batch.ts';
import type { Context } from './context.ts';
import type { Answering, CompiledPlan, Gate, Reach, Sight } from './contract.ts';
import { Groups } from './groups.ts';
import { pinnedTuples } from './index-ranges.ts';
import { Kernels } from './kernels.ts';
import { PlanTables } from './plan-tables.ts';
import type { Prefetch } from './prefetch.ts';
import { entryOrder, OrderedRows, type RowsCode, UnorderedRows } from './row-sinks.ts';
import { Run } from './run.ts';
import { sift } from './sieve.ts';
import { borrowWriter, returnWriter, type Sink } from './sink.ts';
import { compileBuilder, type RecordBuilder } from './source/built-records.ts';
import { compileOrder } from './source/orderings.ts';
import { Program } from './source/program.ts';
import { compileRecords } from './source/records.ts';
import { staysInRow, workOf } from './terms.ts';
import { type ValidPlan, validatePlan } from './validate.ts';
import { copyBytes, writeByte } from './values/pack.ts';
import { Fetch } from './versions/fetch.ts';

/** Throws INVALID_QUERY or LIMIT_EXCEEDED for what is not a plan for this store. It keeps `plan`, which must not change. */
export function compilePlan(store: Store, plan: unknown): CompiledPlan {
  return new Compiled(store, validatePlan(store.schema, plan));
}

class Compiled implements CompiledPlan {
  readonly table: TableModel;
  readonly reach: Reach;
  readonly tables: PlanTables;
  prefetch: Prefetch | undefined;
  private readonly valid: ValidPlan;
  private readonly kernels: Kernels;
  private readonly path: AccessPath;
  private readonly rowsCode: RowsCode | undefined;
  private builder: RecordBuilder | null | undefined = undefined;
  /** A get calls with one list of parameters for each of its keys. */
  private lastBound: { readonly params: Params; readonly context: Context } | undefined = undefined;

  constructor(store: Store, valid: ValidPlan) {
    const { table, plan } = valid;
    this.table = table;
    this.reach = valid.reach;
    this.tables = new PlanTables(table, valid.reach);
    this.valid = valid;
    this.kernels = new Kernels(store, valid);
    this.path = accessPath(table, plan);
    this.rowsCode = plan.kind === 'rows' ? compileRows(store, valid, plan) : undefined;
    this.prefetch = this.rowsCode?.prefetch;
  }

  get plan(): CompiledPlan['plan'] {
    return this.valid.plan;
  }

  writeRow(segment: Segment, slot: number, params: Params, out: ByteWriter): void {
    if (this.rowsCode === undefined) throw new GridError('INVALID_QUERY', 'a plan for groups cannot get rows by key');
    const context = this.contextFor(params);
    const isFiltered = this.valid.plan.where !== undefined;
    if (slot === 0 || (isFiltered && !this.passes(segment, slot, params))) return writeByte(out, NIL);
    context.ceiling = out.length + LIMITS.resultBytes;
    this.rowsCode.writeRecord(segment, context, slot, out);
  }

  buildRow(segment: Segment, slot: number, params: Params): object | undefined {
    const { plan, parameters } = this.valid;
    if (plan.kind !== 'rows' || plan.where !== undefined) return undefined;
    if (this.builder === undefined) {
      this.builder = compileBuilder(new Program(this.kernels.store, parameters), this.table, plan.fields);
      this.prefetch = this.builder?.prefetch ?? this.prefetch;
    }
    return this.builder?.build(segment, this.contextFor(params), slot);
  }

  passes(segment: Segment, slot: number, params: Params): boolean {
    SLOTS[0] = slot;
    return this.sift(segment, params, 1) === 1;
  }

  passingSlots(segment: Segment, params: Params): number[] {
    const { path, table } = this;
    // This checks the parameters, which are about to be read as keys.
    this.contextFor(params);
    const keys = path.kind === 'key' ? pinnedTuples(table, path.pins, table.key, params) : undefined;
    if (keys !== undefined && keys.length < segment.size) {
      const found = new Set(keys.map((key) => segment.find(key, segment.keyPositions)));
      return [...found].filter((slot) => slot !== 0 && this.passes(segment, slot, params));
    }
    const slots: number[] = [];
    for (let from = 1; from < segment.end; from += BATCH_ROWS) {
      const count = this.sift(segment, params, selectLive(segment, from, Math.min(from + BATCH_ROWS, segment.end)));
      for (let at = 0; at < count; at++) slots.push(SLOTS[at]);
    }
    return slots;
  }

  *run(partitions: readonly number[], params: Params, gate: Gate, sight?: Sight): Answering {
    const { plan, parameters } = this.valid;
    const context = parameters.bind(params);
    const limitAt = plan.kind === 'rows' ? plan.limit : plan.best?.limit;
    const limit = limitAt === undefined ? Infinity : (params[limitAt] as number);
    const run = new Run(this.kernels, partitions, params, { gate, sight }, context, () => this.newSink(context, limit));
    const sink = yield* run.gather(this.path, plan.kind === 'rows' ? limit : Infinity);
    const answer = borrowWriter();
    yield* sink.finish(answer);
    return (out) => {
      copyBytes(out, answer.bytes, 0, answer.length);
      returnWriter(answer);
    };
  }

  fetch(partitions: readonly number[], keys: readonly Cells[], params: Params, gate: Gate, sight: Sight): Answering {
    return new Fetch(this, params, gate, sight).run(partitions, keys);
  }

  private newSink(context: Context, limit: number): Sink {
    const { plan, table } = this.valid;
    if (plan.kind === 'groups') return new Groups(table, plan, this.kernels, context, limit);
    return new (plan.orderBy.length === 0 ? UnorderedRows : OrderedRows)(this.rowsCode!, context, limit);
  }

  private sift(segment: Segment, params: Params, count: number): number {
    const context = this.contextFor(params);
    const { ownSieves, joinSieves } = this.kernels;
    return sift(joinSieves, segment, context, sift(ownSieves, segment, context, count));
  }

  private contextFor(params: Params): Context {
    const { parameters } = this.valid;
    if (this.lastBound === undefined || (this.lastBound.params !== params && !parameters.isEmpty)) {
      this.lastBound = { params, context: parameters.bind(params) };
    }
    this.lastBound.context.work = 0;
    return this.lastBound.context;
  }
}

function compileRows(store: Store, { table, parameters }: ValidPlan, plan: RowsPlan): RowsCode {
  return {
    plan,
    ...compileRecords(new Program(store, parameters), table, plan.fields),
    order: compileOrder(new Program(store, parameters), table, plan.orderBy),
    orderTypes: plan.orderBy.map(({ by }) => typeOf(table, by)),
    orderWork: workOf(table, plan.orderBy.at(0)?.by),
    canPrune: (plan.limitWithin ?? 0) === 0 && plan.orderBy.every(({ by }) => staysInRow(by)),
    compare: entryOrder(plan),
  };
}
