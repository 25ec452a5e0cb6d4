import { GridError } from '../../base/errors.ts';
import type { AnswerReader } from '../../client/cluster-link.ts';
import { CopyGate } from '../../connected/gate.ts';
import { GRANTED, type Waiter } from '../../connected/held.ts';
import type { Answering, CompiledPlan, Sight } from '../../engine/contract.ts';
import { writeArrayHeader } from '../../engine/values/pack.ts';
import { Stage } from '../../engine/versions/stage.ts';
import type { Params } from '../../plan/plan.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Version } from '../../storage/past.ts';
import type { Viewpoint } from '../../storage/viewpoint.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { CODE_LIMITS } from '../../wire/code.ts';
import { refusal } from '../../wire/row-rules.ts';
import type { ProcedureRun } from './procedure-run.ts';

/** A read may use a copy that fell into doubt after it began. A procedure commits later than that, so it may not. */
const TRUSTS_NO_DOUBT: Waiter = { began: Infinity, pending: 0, lostPartition: undefined, resume(): void {} };
const MOST_KEPT_BYTES = 1024 * 1024;

const answer = new ByteWriter();

/**
 * A dimension row that nobody can change before the run commits: its own, or a copy that is in no doubt. Undefined if
 * the run has to wait for it. Nothing keeps another node from inserting a row that is absent, so that ends the run.
 * Cells outside `wanted` may be left null.
 */
export function dimensionRow(
  run: ProcedureRun,
  table: TableModel,
  key: Cells,
  wanted?: readonly number[],
): Cells | null | undefined {
  const { holder } = run.setting.node.replication;
  const held = holder.copies[table.index];
  if (run.owns(table, key, held.rows.keyPositions)) return run.pending.of(table).at(key).row ?? null;
  const slot = holder.entryFor(held, key, held.rows.keyPositions, true);
  if (held.state.values[slot] === GRANTED)
    return held.rows.columns.map((column, at) => (wanted?.includes(at) === false ? null : column.get(slot)));
  const isMissing = held.isMissingSince(slot, run.caller.began) && !held.isReferenced(slot);
  if (isMissing) throw run.halt(refusal('absent', table, key));
  holder.waitFor(held, slot, run.caller);
  return undefined;
}

/** Runs one plan to its end, over the partition as the procedure has left it so far. */
export class ProcedureSight implements Sight {
  readonly viewpoint: Viewpoint;
  readonly waitsForCopies: boolean = false;
  private readonly run: ProcedureRun;
  private readonly plan: CompiledPlan;
  private readonly gate: CopyGate;

  constructor(run: ProcedureRun, plan: CompiledPlan) {
    const { store, replication } = run.setting.node;
    this.run = run;
    this.plan = plan;
    this.viewpoint = run.pending.viewpoint(plan.tables.all);
    this.gate = new CopyGate(store, replication.holder, plan, TRUSTS_NO_DOUBT);
    this.gate.waits = false;
  }

  isCurrent(table: TableModel, slot: number): boolean {
    return this.gate.isCurrent(table, slot);
  }

  fromHome(table: TableModel, key: Cells): Version | null | undefined {
    const cells = dimensionRow(this.run, table, key);
    return cells && { cells, stamp: 0 };
  }

  query<T>(params: Params, read: AnswerReader<T>): T {
    return this.complete(this.plan.run([this.run.caller.partition], params, this.gate, this), read);
  }

  fact<T>(key: Cells, params: Params, read: AnswerReader<T>): T {
    return this.complete(this.plan.fetch([this.run.caller.partition], [key], params, this.gate, this), read);
  }

  /** The row may be only a copy here, and plans start from segments, so it goes through the stage. */
  dimension<T>(cells: Cells, params: Params, read: AnswerReader<T>): T {
    const { plan } = this;
    const stage = new Stage(this);
    const segment = stage.segmentOf(plan.table);
    try {
      const slot = stage.add(segment, { cells, stamp: 0 });
      if (!stage.link(segment, slot, cells, plan.reach, this.run.caller.partition)) throw this.run.halt('copies');
      return decoded(read, (out) => {
        writeArrayHeader(out, 1);
        stage.perform(() => plan.writeRow(segment, slot, params, out));
      });
    } finally {
      stage.clear();
    }
  }

  private complete<T>(steps: Answering, read: AnswerReader<T>): T {
    for (;;) {
      const step = steps.next();
      if (step.done === true) return decoded(read, step.value);
      if (step.value === 'blocked') throw this.run.halt('copies');
      this.run.enter();
    }
  }
}

function decoded<T>(read: AnswerReader<T>, write: (out: ByteWriter) => void): T {
  try {
    write(answer);
    if (answer.length > CODE_LIMITS.readBytes)
      throw new GridError('LIMIT_EXCEEDED', `one read in a procedure may give ${CODE_LIMITS.readBytes} bytes at most`);
    return read(answer.bytes, 0, answer.length);
  } finally {
    answer.length = 0;
    if (answer.bytes.length > MOST_KEPT_BYTES) answer.take();
  }
}
