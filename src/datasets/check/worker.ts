import { GridError, messageOf } from '../../base/errors.ts';
import type { Job, Task } from './job.ts';
import { runTask } from './run-task.ts';
import type { WorkerReply } from './workers.ts';

async function replyTo(job: Job, task: Task): Promise<WorkerReply> {
  try {
    return { result: await runTask(job, task) };
  } catch (error) {
    return { code: error instanceof GridError ? error.code : undefined, message: messageOf(error) };
  }
}

process.on('message', ([job, task]: [Job, Task]) => void replyTo(job, task).then((reply) => process.send!(reply)));
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole group, and it is for the parent to decide.
process.on('SIGINT', () => {});
