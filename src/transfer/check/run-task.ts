import { setImmediate } from 'node:timers/promises';
import type { Findings, Job, PieceSummary, Supervision, Task, TaskResult, Wave } from './job.ts';
import { locateChanges } from './locate.ts';
import { mergeEntries, mergeRows } from './merge.ts';
import { readPiece } from './read-piece.ts';
import { checkTargets } from './references.ts';
import { SpillWriter } from './spill.ts';
import { Workshop } from './workshop.ts';

const NOTHING_FOUND: Findings = { spills: [], rejected: new Set() };
const STEPS: Readonly<Record<Wave, readonly ((shop: Workshop, partition: number) => Promise<void>)[]>> = {
  locate: [locateChanges],
  merge: [mergeRows],
  verify: [mergeEntries, checkTargets],
};

export async function runTask(job: Job, task: Task, supervision: Supervision): Promise<TaskResult> {
  let shop!: Workshop;
  let summary: PieceSummary | undefined;
  const spill = await SpillWriter.fill(task.spillPath, async (out) => {
    shop = new Workshop(job, task.wave === 'read' ? NOTHING_FOUND : task, out);
    if (task.wave === 'read') summary = await readPiece(shop, task.piece, supervision);
    else await runWave(shop, task.wave, task.partitions, supervision).finally(() => shop.spills.close());
  });
  const { problems, problemCount } = shop.found;
  return { spill, rewritten: shop.rewritten, problems, problemCount, summary };
}

async function runWave(
  shop: Workshop,
  wave: Wave,
  partitions: readonly number[],
  supervision: Supervision,
): Promise<void> {
  for (const partition of partitions) {
    // The process that hands out the tasks does some too, and must go on hearing from the others.
    await setImmediate();
    supervision.signal?.throwIfAborted();
    for (const step of STEPS[wave]) await step(shop, partition);
  }
  supervision.advance(partitions.length);
}
