import { GridError, messageOf } from '../../base/errors.ts';
import { keepGarbageLow } from '../garbage.ts';
import type { Job, Task } from './job.ts';
import { runTask } from './run-task.ts';
import type { WorkerMessage } from './workers.ts';

function tell(message: WorkerMessage): void {
  process.send!(message);
}

async function run(job: Job, task: Task): Promise<void> {
  try {
    tell({ result: await runTask(job, task, { advance: (advanced) => tell({ advanced }) }) });
  } catch (error) {
    tell({ code: error instanceof GridError ? error.code : undefined, message: messageOf(error) });
  }
}

keepGarbageLow();
process.on('message', ([job, task]: [Job, Task]) => void run(job, task));
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole group, and it is for the parent to decide.
process.on('SIGINT', () => {});
