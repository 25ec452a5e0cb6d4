import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { extname, join } from 'node:path';
import { type ErrorCode, GridError } from '../../base/errors.ts';
import type { Job, Task, TaskResult } from './job.ts';
import { runTask } from './run-task.ts';

export type WorkerReply = { readonly result: TaskResult } | { readonly code?: ErrorCode; readonly message: string };

const EXTENSION = extname(import.meta.filename);

/** Runs a job's tasks in other processes, started as they are needed; with a `count` of one, in this process. */
export class Workers {
  readonly count: number;
  private readonly job: Job;
  private readonly signal: AbortSignal | undefined;
  private readonly all: ChildProcess[] = [];
  private readonly idle: ChildProcess[] = [];

  constructor(job: Job, count: number, signal: AbortSignal | undefined) {
    this.job = job;
    this.count = count;
    this.signal = signal;
  }

  /** The caller keeps no more than `count` open at a time. */
  async run(task: Task): Promise<TaskResult> {
    this.signal?.throwIfAborted();
    if (this.count === 1) return runTask(this.job, task, this.signal);
    const worker = this.idle.pop() ?? this.start();
    const reply = await this.ask(worker, task);
    this.idle.push(worker);
    if ('result' in reply) return reply.result;
    throw reply.code === undefined ? new Error(reply.message) : new GridError(reply.code, reply.message);
  }

  /** Once this resolves, nothing writes to the scratch folder. */
  async close(): Promise<void> {
    const running = this.all.filter((worker) => worker.kill('SIGKILL'));
    await Promise.all(running.map((worker) => once(worker, 'exit')));
  }

  private start(): ChildProcess {
    // Only source needs this process's loader; an application's other flags, such as --eval, must not be repeated.
    const execArgv = EXTENSION === '.js' ? [] : process.execArgv;
    const worker = fork(join(import.meta.dirname, `worker${EXTENSION}`), { execArgv, serialization: 'advanced' });
    this.all.push(worker);
    return worker;
  }

  private async ask(worker: ChildProcess, task: Task): Promise<WorkerReply> {
    const answered = new AbortController();
    const signal = AbortSignal.any([answered.signal, ...(this.signal ? [this.signal] : [])]);
    const died = async (): Promise<never> => {
      const [code, cause] = await once(worker, 'exit', { signal });
      throw new Error(`a worker process ended with ${cause ?? `status ${code}`}; it may have run out of memory`);
    };
    try {
      worker.send([this.job, task]);
      const [reply] = await Promise.race([once(worker, 'message', { signal }), died()]);
      return reply as WorkerReply;
    } finally {
      answered.abort();
    }
  }
}
