import { GridError, messageOf } from '../../base/errors.ts';
import type { Clock } from '../../base/host.ts';
import { type ArchiveAnswer, LONGEST_POLL_MS } from '../../wire/archive.ts';

const MOST_RUNNING = 16;
/** A client whose socket broke has this long to ask again. */
const ANSWER_KEPT_MS = 30_000;
const MOST_ANSWERS = 64;

interface Job {
  answer: ArchiveAnswer<unknown> | null;
  endedAt: number;
  readonly polls: Set<() => void>;
}

/** Work that outlasts a request, and that a client asks after by its id. */
export class Jobs {
  private readonly clock: Clock;
  private readonly running: Map<string, Job> = new Map();
  /** Oldest first. */
  private readonly ended: Map<string, Job> = new Map();

  constructor(clock: Clock) {
    this.clock = clock;
  }

  /** Starts `work` unless the id is known. Null if it has not ended after a short wait. */
  poll(id: string, work: () => Promise<unknown>): Promise<ArchiveAnswer<unknown> | null> {
    const job = this.running.get(id) ?? this.ended.get(id) ?? this.start(id, work);
    if (job.answer !== null) return Promise.resolve(job.answer);
    return new Promise((resolve) => {
      const answer = (): void => {
        cancel();
        job.polls.delete(answer);
        resolve(job.answer);
      };
      const cancel = this.clock.after(LONGEST_POLL_MS, answer);
      job.polls.add(answer);
    });
  }

  forgetOldAnswers(): void {
    for (const [id, { endedAt }] of this.ended) {
      if (this.ended.size <= MOST_ANSWERS && this.clock.monotonic() - endedAt < ANSWER_KEPT_MS) return;
      this.ended.delete(id);
    }
  }

  private start(id: string, work: () => Promise<unknown>): Job {
    if (this.running.size >= MOST_RUNNING) {
      throw new GridError('LIMIT_EXCEEDED', `${MOST_RUNNING} calls on backups are already under way`);
    }
    const job: Job = { answer: null, endedAt: Infinity, polls: new Set() };
    this.running.set(id, job);
    void answerOf(work()).then((answer) => {
      job.answer = answer;
      job.endedAt = this.clock.monotonic();
      this.running.delete(id);
      this.ended.set(id, job);
      for (const poll of job.polls) poll();
    });
    return job;
  }
}

async function answerOf<Result>(work: Promise<Result>): Promise<ArchiveAnswer<Result>> {
  try {
    return { result: await work };
  } catch (error) {
    return { failure: [error instanceof GridError ? error.code : 'UNAVAILABLE', messageOf(error)] };
  }
}
