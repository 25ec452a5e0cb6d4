import type { ErrorCode } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { JobGroups } from '../../client/code/job-groups.ts';
import { encodePlain } from '../../client/code/plain.ts';
import { Execution } from '../../client/reads/execution.ts';
import { Scan } from '../../client/reads/scanning.ts';
import { describeValue } from '../../schema/value-error.ts';
import { CODE_LIMITS, type JobAnswer, type JobStep, type MapStep, type ReduceStep } from '../../wire/code.ts';
import { decode } from '../../wire/codec.ts';
import { OUTCOME } from '../../wire/requests.ts';
import { asQueryError } from '../plan-cache.ts';
import type { Replies } from '../serving.ts';
import type { BoundRoutine, Library } from './library.ts';
import { LocalReads, Refusal } from './local-reads.ts';
import { failureIn, overran, refusePromise } from './routines.ts';

const SLICE_MS = 2;
/** A CONFLICT of the job's own would pass for a lost snapshot. */
const KEPT_CODES: readonly ErrorCode[] = ['LIMIT_EXCEEDED', 'INVALID_QUERY'];

/** One step of a job, a slice at a time. A node keeps nothing between steps, so the client may repeat one or stop. */
export class JobStepRun {
  private readonly library: Library;
  private readonly replies: Replies;
  private readonly id: number;
  private readonly step: JobStep;
  private readonly routine: BoundRoutine<'job'>;
  private input: unknown = undefined;
  private rows: number = 0;

  constructor(library: Library, replies: Replies, id: number, step: JobStep) {
    this.library = library;
    this.replies = replies;
    this.id = id;
    this.step = step;
    this.routine = library.find('job', step.name);
  }

  async answer(): Promise<void> {
    const { replies, id, step } = this;
    try {
      this.input = decode(step.input);
      const output = await ('groups' in step ? this.reduce(step) : this.map(step));
      const answer: JobAnswer = [this.library.node.view.self.id, this.routine.fingerprint, this.rows, output];
      replies.replyEncoded(id, OUTCOME.ok, encodePlain(`what job ${step.name} gives`, answer, LIMITS.resultBytes));
    } catch (error) {
      if (error instanceof Refusal) return replies.reply(id, OUTCOME.refused, error.message);
      const { code, message } = asQueryError(error);
      replies.reply(id, OUTCOME.failed, [code, message]);
    }
  }

  private async map({ name, partitions, pinned }: MapStep): Promise<unknown[]> {
    const { table, definition } = this.routine;
    const { map, reduce, finish: _, ...asked } = definition.parts;
    const { where } = asked;
    if (typeof where === 'function')
      this.guarded(() => Object.assign(asked, { where: refusePromise(where(this.input)) }));
    const values: unknown[] = [];
    const shape = table.shapes.scans.lookUp(asked, values);
    table.planOf(shape.fetching, shape.query.projection);
    const reads = new LocalReads(this.library.node, this.replies, this.id, partitions, { pinned });
    const groups = new JobGroups<unknown>(name);
    const join = (left: unknown, right: unknown): unknown => refusePromise(reduce(left, right));
    for await (const rows of new Scan(
      shape,
      new Execution(reads, shape.query.bindings.bind(values), reads.budget()),
      {},
    ).batches()) {
      this.rows += rows.length;
      await this.inSlices(rows, (row) => {
        for (const pair of iterable(refusePromise(map(row, this.input)))) {
          if (!Array.isArray(pair) || pair.length !== 2) throw notPairs(pair);
          groups.add(pair[0], pair[1], join);
        }
      });
    }
    return groups.all.flatMap(({ key, value }) => [key, value]);
  }

  private async reduce({ groups, isLast }: ReduceStep): Promise<unknown[]> {
    const { reduce, finish } = this.routine.definition.parts;
    const output: unknown[] = [];
    await this.inSlices(groups, ([key, values]) => {
      const value = values.reduce((left, right) => refusePromise(reduce(left, right)));
      if (!isLast) return void output.push(key, value);
      const result = finish === undefined ? { key, value } : refusePromise(finish(key, value, this.input));
      if (result !== undefined) output.push(result);
    });
    return output;
  }

  private async inSlices<Item>(items: readonly Item[], use: (item: Item) => void): Promise<void> {
    const { clock } = this.library;
    for (let at = 0; at < items.length;) {
      await new Promise<void>((resolve) => this.replies.turns.proceed(resolve));
      const cause = this.replies.causeToStop(this.id);
      if (cause !== undefined) throw new Refusal(cause);
      const end = clock.monotonic() + SLICE_MS;
      this.guarded(() => {
        do use(items[at++]);
        while (at < items.length && clock.monotonic() < end);
      });
    }
  }

  private guarded(usersCode: () => void): void {
    try {
      if (!this.routine.watchdog(CODE_LIMITS.stopMs, usersCode)) throw overran(CODE_LIMITS.stopMs);
    } catch (error) {
      throw failureIn(`job ${this.step.name}`, error, 'JOB_FAILED', KEPT_CODES);
    }
  }
}

function iterable(given: Iterable<unknown>): Iterable<unknown> {
  if (typeof given?.[Symbol.iterator] !== 'function') throw notPairs(given);
  return given;
}

function notPairs(given: unknown): Error {
  return new TypeError(`map must return or yield [key, value] pairs, got ${describeValue(given)}`);
}
