import { Unpackr } from 'msgpackr';
import type { CompiledPlan, Gate, Pause } from '../../src/engine/contract.ts';
import type { Params, Plan } from '../../src/plan/plan.ts';
import { structuresOf } from '../../src/plan/structures.ts';
import { ByteWriter } from '../../src/wire/byte-writer.ts';
import { readGroups } from '../../src/wire/groups/columns.ts';

export const OPEN_GATE: Gate = { admitsRow: () => true, admitsSegment: () => true, admitsAll: () => true };

export function decodeAnswer(plan: Plan, write: (out: ByteWriter) => void): any {
  const out = new ByteWriter();
  write(out);
  if (plan.kind === 'groups') return readGroups(out.take());
  const structures = structuresOf(plan.fields).map((fields) => fields.map(({ name }) => name));
  return new Unpackr({ structures, mapsAsObjects: true, copyBuffers: true }).unpack(out.take());
}

export interface Running {
  readonly partitions: readonly number[];
  readonly params?: Params;
  readonly gate?: Gate;
  readonly onPause?: (pause: Pause) => void;
}

export function answerOf(
  compiled: CompiledPlan,
  plan: Plan,
  { partitions, params = [], gate = OPEN_GATE, onPause }: Running,
): any {
  const run = compiled.run(partitions, params, gate);
  let step = run.next();
  for (; step.done !== true; step = run.next()) onPause?.(step.value);
  return decodeAnswer(plan, step.value);
}

export function describeCase(seed: number, plan: Plan, params: Params): string {
  const text = JSON.stringify({ plan, params }, (_, value) => (typeof value === 'bigint' ? `${value}n` : value));
  return `seed ${seed}: ${text}`;
}
