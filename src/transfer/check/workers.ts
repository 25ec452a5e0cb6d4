import { type ChildProcess, fork } from 'node:child_process';
import { on, once } from 'node:events';

import { type ErrorCode, GridError } from '../../base/errors.ts';
import { isBuilt, programPath } from '../../platform/programs.ts';
import type { Job, Supervision, Task, TaskResult } from './job.ts';
import { runTask } from './run-task.ts';

export type WorkerMessage =
  | { readonly advanced: number }
  | { readonly result: TaskResult }
  | { readonly code?: ErrorCode; readonly message: string };

/** Runs a job's tasks in `count` processes: this one, and others that are started as they are needed. */
export class Workers {
  readonly count: number;
  private readonly job: Job;
  private readonly supervision: Supervision;
  private readonly all: ChildProcess[] = [];
  private readonly idle: ChildProcess[] = [];
  private isBusy: boolean = false;

  constructor(job: Job, count: number, supervision: Supervision) {
    this.job = job;
    this.count = count;
    this.supervision = supervision;
  }

  /** The caller keeps no more than `count` open at a time. */
  async run(task: Task): Promise<TaskResult> {
    this.supervision.signal?.throwIfAborted();
    if (this.isBusy) return this.ask(this.idle.pop() ?? this.start(), task);
    this.isBusy = true;
    return runTask(this.job, task, this.supervision).finally(() => (this.isBusy = false));
  }

  /** Once this resolves, nothing writes to the scratch folder. */
  async close(): Promise<void> {
    const running = this.all.filter((worker) => worker.kill('SIGKILL'));
    await Promise.all(running.map((worker) => once(worker, 'exit')));
  }

  private start(): ChildProcess {
    // Only source needs this process's loader; an application's other flags, such as --eval, must not be repeated.
    const execArgv = isBuilt ? [] : process.execArgv;
    const worker = fork(programPath('transfer/check/worker'), { execArgv, serialization: 'advanced' });
    this.all.push(worker);
    return worker;
  }

  private async ask(worker: ChildProcess, task: Task): Promise<TaskResult> {
    const messages = on(worker, 'message', { signal: this.supervision.signal, close: ['exit'] });
    worker.send([this.job, task]);
    for await (const [message] of messages as AsyncIterable<[WorkerMessage]>) {
      if ('advanced' in message) {
        this.supervision.advance(message.advanced);
        continue;
      }
      this.idle.push(worker);
      if ('result' in message) return message.result;
      throw message.code === undefined ? new Error(message.message) : new GridError(message.code, message.message);
    }
    const end = worker.signalCode ?? `status ${worker.exitCode}`;
    throw new Error(`a worker process ended with ${end}; it may have run out of memory`);
  }
}
