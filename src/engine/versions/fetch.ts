import { LIMITS } from '../../base/limits.ts';
import type { Params } from '../../plan/plan.ts';
import type { Cells } from '../../schema/cell.ts';
import { NIL } from '../../storage/packed-value.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { refuseLargeResult, SLICE_WORK } from '../context.ts';
import type { Answering, CompiledPlan, Gate, Sight } from '../contract.ts';
import { borrowWriter, returnWriter } from '../sink.ts';
import { copyBytes, writeArrayHeader, writeByte } from '../values/pack.ts';
import { Changes } from './changes.ts';
import { STAGED_ROW_WORK } from './diversion.ts';
import { Stage } from './stage.ts';

const KEY_WORK = 500;
const BYTE_WORK = 4;

/** Rows by key, in the versions that a read is to see. */
export class Fetch {
  private readonly plan: CompiledPlan;
  private readonly params: Params;
  private readonly gate: Gate;
  private readonly sight: Sight;
  private readonly changes: Changes;
  private readonly stage: Stage;
  private readonly records: ByteWriter = borrowWriter();
  private work: number = 0;

  constructor(plan: CompiledPlan, params: Params, gate: Gate, sight: Sight) {
    this.plan = plan;
    this.params = params;
    this.gate = gate;
    this.sight = sight;
    this.changes = new Changes(sight, plan.reach);
    this.stage = new Stage(sight);
  }

  /** Returns what writes a record or null for each key, which the caller invokes at once. */
  *run(partitions: readonly number[], keys: readonly Cells[]): Answering {
    const { records } = this;
    const [starts, ends] = [keys.map(() => 0), keys.map(() => 0)];
    for (let open = [...keys.keys()]; open.length > 0;) {
      const blocked: number[] = [];
      for (const at of open) {
        if (this.work >= SLICE_WORK) yield 'rest';
        this.work %= SLICE_WORK;
        starts[at] = records.length;
        if (!this.write(partitions[at], keys[at])) blocked.push(at);
        ends[at] = records.length;
        this.work += KEY_WORK + (ends[at] - starts[at]) * BYTE_WORK;
        if (records.length > LIMITS.resultBytes) refuseLargeResult();
      }
      if (blocked.length > 0) yield 'blocked';
      open = blocked;
    }
    return (out) => {
      writeArrayHeader(out, keys.length);
      out.reserve(records.length);
      starts.forEach((start, at) => copyBytes(out, records.bytes, start, ends[at]));
      returnWriter(records);
    };
  }

  /** False if it has to wait. */
  private write(partition: number, key: Cells): boolean {
    const { plan, sight, changes } = this;
    const segment = sight.viewpoint.store.tables[plan.table.index].segments[partition];
    const slot = segment?.find(key, segment.keyPositions) ?? 0;
    if (slot !== 0 && sight.viewpoint.shows(segment!, slot)) {
      const isAdmitted = this.gate.admitsRow(segment!, slot);
      if ((isAdmitted || sight.waitsForCopies) && (!changes.areAny() || changes.isUnchanged(segment!, slot))) {
        if (isAdmitted) plan.writeRow(segment!, slot, this.params, this.records);
        return isAdmitted;
      }
    }
    return this.writeStaged(partition, key);
  }

  private writeStaged(partition: number, key: Cells): boolean {
    const { plan, stage } = this;
    const version = this.sight.viewpoint.row(plan.table, partition, key);
    if (version === null) {
      writeByte(this.records, NIL);
      return true;
    }
    const segment = stage.segmentOf(plan.table);
    try {
      const slot = stage.add(segment, version);
      const isReady = stage.link(segment, slot, version.cells, plan.reach, partition);
      if (isReady) stage.perform(() => plan.writeRow(segment, slot, this.params, this.records));
      this.work += stage.size * STAGED_ROW_WORK;
      return isReady;
    } finally {
      stage.clear();
    }
  }
}
