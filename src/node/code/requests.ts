import type { WriteRequest } from '../../commit/context.ts';
import { CODE_LIMITS, type JobStep, type ProcedureCall } from '../../wire/code.ts';
import { leaderChanged } from '../reads/obstacles.ts';
import { malformed, type Replies, type Serving } from '../serving.ts';
import { JobStepRun } from './job-step.ts';
import { Library } from './library.ts';
import { ProcedureWrite } from './procedure-write.ts';

// A GridError thrown here fails just that request.

/** For a partition that the node leads. */
export function startProcedure(node: Serving, partition: number, request: WriteRequest, call: ProcedureCall): void {
  if (!Array.isArray(call) || !isName(call[0]) || !Array.isArray(call[1])) throw malformed('call');
  node.writes.start(new ProcedureWrite(Library.of(node), node.replication.homes[partition]!, request, call, false));
}

export function startJobStep(node: Serving, replies: Replies, id: number, step: JobStep): void {
  if (!isName(step?.name) || !(step.input instanceof Uint8Array) || step.input.length > CODE_LIMITS.valueBytes)
    throw malformed('job');
  if ('groups' in step) {
    const isGroup = (group: unknown): boolean => Array.isArray(group) && Array.isArray(group[1]) && group[1].length > 0;
    if (!Array.isArray(step.groups) || !step.groups.every(isGroup)) throw malformed('groups');
  } else {
    const { partitions, pinned } = step;
    const isWhole = (numbers: readonly number[]): boolean =>
      Array.isArray(numbers) && numbers.every(Number.isSafeInteger);
    if (!isWhole(partitions) || !isWhole(pinned) || pinned.length !== 2) throw malformed('partitions or moment');
    // Before its reads would be refused, again and again, for a partition that has moved.
    if (pinned[1] !== node.reading.generation) throw leaderChanged();
  }
  void new JobStepRun(Library.of(node), replies, id, step).answer();
}

function isName(name: unknown): boolean {
  return typeof name === 'string' && name.length <= CODE_LIMITS.nameLength;
}
