import { customRandom, urlAlphabet } from 'nanoid';
import { GridError } from '../base/errors.ts';
import { type ArchiveAnswer, type JobOrder, LONGEST_POLL_MS } from '../wire/archive.ts';
import type { CallOptions } from './cluster-link.ts';
import type { Link } from './link/link.ts';

const JOB_ID_LENGTH = 21;

/** The task itself failed, not the way to its node. */
export class JobFailure extends GridError {}

/**
 * Has a node, or a partition's leader, run a task with its bucket, for as long as that takes: `timeoutMs` bounds only
 * each wait for a sign of life. A partition's next leader starts the task again.
 */
export async function runJob<Result>(
  link: Link,
  at: string | number,
  task: JobOrder['task'],
  options?: CallOptions,
): Promise<Result> {
  const job = customRandom(urlAlphabet, JOB_ID_LENGTH, (count) => link.host.random.bytes(count))();
  for (;;) {
    const { deadline, signal } = link.budget(options);
    const budget = { deadline: deadline + LONGEST_POLL_MS, signal };
    const answer = await link.archive<ArchiveAnswer<Result> | null>(at, { job, task }, budget);
    if (answer === null) continue;
    if ('failure' in answer) throw new JobFailure(answer.failure[0], answer.failure[1]);
    return answer.result;
  }
}
