import { LIMITS } from '../base/limits.ts';
import type { Context } from '../engine/context.ts';
import { keptOf, valueOf } from '../engine/source/expressions.ts';
import { testOf } from '../engine/source/filters.ts';
import { type Body, Program, type Row } from '../engine/source/program.ts';
import { compileRecords } from '../engine/source/records.ts';
import type { ValidPlan } from '../engine/validate.ts';
import type { Expression, Measure } from '../plan/plan.ts';
import type { Cell } from '../schema/cell.ts';
import { livesInArena } from '../storage/column.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { ByteWriter } from '../wire/byte-writer.ts';

/**
 * What one root adds to a result, or undefined if the filter rejects it. For rows: the record as bytes, then the
 * `orderBy` cells. For groups: the group's cells, then each measure's input, which is null if there is none.
 */
export type Evaluator = (segment: Segment, context: Context, slot: number) => Cell[] | undefined;

const NO_RECORD = 'null';
const scratch = new ByteWriter();

/** Gives rows a null in place of their record, so that one beyond a limit is never written. */
export function compileEvaluator(store: Store, { plan, table, parameters }: ValidPlan): Evaluator {
  const program = new Program(store, parameters);
  const name = program.define('evaluate', table, 'slot', (body, row) => {
    const passes = plan.where === undefined ? 'true' : testOf(body, row, plan.where);
    const cells =
      plan.kind === 'rows'
        ? [NO_RECORD, ...plan.orderBy.map(({ by }) => cellOf(body, row, by))]
        : [...plan.groupBy.map((by) => cellOf(body, row, by)), ...plan.measures.map((of) => inputOf(body, row, of))];
    return `context.work = 0; return ${passes} ? [${cells.join(', ')}] : undefined;`;
  });
  return program.link(name) as Evaluator;
}

export type Recorder = (segment: Segment, context: Context, slot: number) => Uint8Array;

export function compileRecorder(store: Store, { plan, table, parameters }: ValidPlan): Recorder | undefined {
  if (plan.kind !== 'rows') return undefined;
  const { writeRecord } = compileRecords(new Program(store, parameters), table, plan.fields);
  return (segment, context, slot) => {
    scratch.length = 0;
    context.ceiling = LIMITS.resultBytes;
    writeRecord(segment, context, slot, scratch);
    return scratch.bytes.slice(0, scratch.length);
  };
}

function cellOf(body: Body, row: Row, expression: Expression): string {
  const value = valueOf(body, row, expression);
  const kept = keptOf(body, value);
  if (!livesInArena(value.type)) return kept;
  return body.call(value.type.kind === 'bytes' ? bytesOf : textOf, kept);
}

function inputOf(body: Body, row: Row, { of, where }: Measure): string {
  const passes = where === undefined ? 'true' : testOf(body, row, where);
  return `(${passes} ? ${of === undefined ? '1' : cellOf(body, row, of)} : null)`;
}

function textOf(kept: string | null): Cell {
  return kept === null ? null : Buffer.from(kept, 'latin1').toString();
}

function bytesOf(kept: string | null): Cell {
  return kept === null ? null : new Uint8Array(Buffer.from(kept, 'latin1'));
}
