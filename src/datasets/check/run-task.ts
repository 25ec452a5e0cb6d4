import type { Job, Task, TaskResult, Wave } from './job.ts';
import { locateChanges } from './locate.ts';
import { mergeEntries, mergeRows } from './merge.ts';
import { readPiece } from './read-piece.ts';
import { checkTargets } from './references.ts';
import { SpillWriter } from './spill.ts';
import { Workshop } from './workshop.ts';

const STEPS: Readonly<Record<Wave, readonly ((shop: Workshop, partition: number) => Promise<void>)[]>> = {
  locate: [locateChanges],
  merge: [mergeRows],
  verify: [mergeEntries, checkTargets],
};

export async function runTask(job: Job, task: Task, signal?: AbortSignal): Promise<TaskResult> {
  let shop!: Workshop;
  let conventions: TaskResult['conventions'] = [];
  const spill = await SpillWriter.fill(task.spillPath, async (out) => {
    shop = new Workshop(job, task.wave === 'read' ? [] : task.spills, out);
    if (task.wave === 'read') conventions = await readPiece(shop, task.piece, signal);
    else {
      for (const partition of task.partitions) {
        signal?.throwIfAborted();
        for (const step of STEPS[task.wave]) await step(shop, partition);
      }
    }
  });
  return { spill, rewritten: shop.rewritten, first: shop.first, problems: shop.problems, conventions };
}
