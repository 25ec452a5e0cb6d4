import { GridError, messageOf } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { CODE_LIMITS, type JobAnswer, type JobStep, type ReduceStep } from '../../wire/code.ts';
import type { Pinned } from '../../wire/moments.ts';
import { hasCode } from '../link/call-error.ts';
import type { Group } from '../link/call.ts';
import { REGROUP } from '../link/dispatcher.ts';
import type { Link } from '../link/link.ts';
import type { Moment } from '../reads/moment.ts';
import { backOff } from '../reads/pins.ts';
import { recordsBytes } from '../reads/records.ts';
import type { JobOptions } from './api-code.ts';
import { compareJobKeys, type JobGroup, JobGroups } from './job-groups.ts';
import { encodePlain } from './plain.ts';

/** A step takes as many partitions as fit in about this long, which is then how often there is progress. */
const STEP_MS = 100;
const GROWTH = 4;
const RENEW_MS = 1000;
/** Attempts beyond those that fit in one timeout, after which a job that keeps losing its snapshot gives up. */
const LATE_ATTEMPTS = 2;
const LEAST_REDUCED = 8192;
const BATCH_VALUES = 4096;
const BATCH_BYTES = 1024 * 1024;

/** Runs a job to its results, and again from the start if it loses its snapshot. */
export async function runMapReduce(link: Link, name: string, input: unknown, options: JobOptions): Promise<unknown[]> {
  const encoded = encodePlain(`the input of job ${name}`, input);
  const { deadline } = link.budget(options);
  for (let attempt = 1, late = 0; ; attempt++) {
    const run = new JobRun(link, name, encoded, options, attempt);
    const moment = await link.moments.pin(link.budget(options));
    try {
      await run.map(moment);
    } catch (error) {
      if (!hasCode(error, 'CONFLICT')) throw error;
      const subject = `job ${name} cannot keep a snapshot (${messageOf(error)})`;
      if (link.host.clock.monotonic() > deadline && ++late > LATE_ATTEMPTS) throw new GridError('CONFLICT', subject);
      await backOff(link, attempt, link.budget(options), subject);
      continue;
    }
    return run.finish();
  }
}

/** One attempt. The client has none of the job's code, so it only gathers each key's values, for a node to reduce. */
class JobRun {
  private readonly link: Link;
  private readonly name: string;
  private readonly input: Uint8Array;
  private readonly options: JobOptions;
  private readonly attempt: number;
  private readonly groups: JobGroups<unknown[]>;
  private first: JobAnswer | undefined = undefined;
  private partitionsDone: number = 0;
  private rows: number = 0;
  /** The values that have joined a key since the last reduction. */
  private surplus: number = 0;
  private bytes: number = 0;
  private reducedBytes: number = 0;
  private isMapping: boolean = true;

  constructor(link: Link, name: string, input: Uint8Array, options: JobOptions, attempt: number) {
    this.link = link;
    this.name = name;
    this.input = input;
    this.options = options;
    this.attempt = attempt;
    this.groups = new JobGroups(name);
  }

  /** Has every partition mapped once, and releases the moment. */
  async map(moment: Moment): Promise<void> {
    const { clock } = this.link.host;
    const renew = (): void => {
      moment.renew();
      stopRenewing = clock.after(RENEW_MS, renew);
    };
    let stopRenewing = clock.after(RENEW_MS, renew);
    try {
      await this.mapAll([...this.link.map.partitions.keys()], moment.when.pinned!);
    } finally {
      this.isMapping = false;
      stopRenewing();
      moment.release();
    }
  }

  async finish(): Promise<unknown[]> {
    const results: unknown[] = [];
    const ordered = this.groups.all.sort((left, right) => compareJobKeys(left.key, right.key));
    await this.reduce(ordered, true, (output) => output.forEach((result) => results.push(result)));
    return results;
  }

  private async mapAll(partitions: readonly number[], pinned: Pinned): Promise<void> {
    const { map } = this.link;
    const leaders = new Set(partitions.map((partition) => map.partitions[partition].leader));
    const sharesOf = (leader: string | null): number[] =>
      partitions.filter((partition) => map.partitions[partition].leader === leader);
    await Promise.all([...leaders].map((leader) => this.mapShare(sharesOf(leader), map.epoch, pinned)));
  }

  private async mapShare(left: number[], epoch: number, pinned: Pinned): Promise<void> {
    const { link, name, input, attempt } = this;
    for (let width = 1; left.length > 0 && this.isMapping;) {
      const began = link.host.clock.monotonic();
      const partitions = left.splice(0, width);
      const answer = await this.ask({ partitions, epoch, whole: false }, { name, input, partitions, pinned });
      if (!this.isMapping) return;
      if (answer === REGROUP) return this.mapAll([...partitions, ...left], pinned);
      width = Math.max(1, Math.floor(width * Math.min(GROWTH, STEP_MS / (link.host.clock.monotonic() - began))));
      this.gather(answer[3]);
      this.rows += answer[2];
      this.partitionsDone += partitions.length;
      const { rows, partitionsDone } = this;
      this.options.onProgress?.({ partitionsDone, partitions: link.map.partitions.length, rows, attempt });
      await this.compact();
    }
  }

  private gather(pairs: readonly unknown[]): void {
    const join = (values: unknown[], [value]: unknown[]): unknown[] => {
      this.surplus++;
      values.push(value);
      return values;
    };
    for (let at = 0; at < pairs.length; at += 2) {
      this.bytes += recordsBytes(pairs[at + 1]);
      this.groups.add(pairs[at], [pairs[at + 1]], join);
    }
  }

  /** Keeps what the client holds in proportion to the result, however many partitions there are. */
  private async compact(): Promise<void> {
    const { all } = this.groups;
    const hasGrown = this.bytes > Math.min(CODE_LIMITS.jobBytes, 2 * this.reducedBytes + LIMITS.resultBytes / GROWTH);
    if (!hasGrown && this.surplus < Math.max(LEAST_REDUCED, all.length)) return;
    const several = all.filter(({ value }) => value.length > 1);
    await this.reduce(several, false, (output) => this.gather(output));
    [this.surplus, this.reducedBytes] = [0, this.bytes];
    if (this.bytes <= CODE_LIMITS.jobBytes) return;
    throw new GridError('LIMIT_EXCEEDED', `job ${this.name}: its values take more than ${CODE_LIMITS.jobBytes} bytes`);
  }

  private async reduce(
    groups: readonly JobGroup<unknown[]>[],
    isLast: boolean,
    take: (output: unknown[]) => void,
  ): Promise<void> {
    const { name, input } = this;
    for (let at = 0; at < groups.length && (isLast || this.isMapping);) {
      const batch: ReduceStep['groups'][number][] = [];
      for (let [count, bytes] = [0, 0]; at < groups.length && count < BATCH_VALUES && bytes < BATCH_BYTES; at++) {
        // Other steps go on adding to the group, and another reduction may have emptied it.
        const values = groups[at].value.splice(0);
        if (values.length > 0) batch.push([groups[at].key, values]);
        const size = values.reduce((sum: number, value) => sum + recordsBytes(value), 0);
        [count, bytes, this.bytes] = [count + values.length, bytes + size, this.bytes - size];
      }
      take(((await this.ask(null, { name, input, groups: batch, isLast })) as JobAnswer)[3]);
    }
  }

  private async ask(to: Group | null, step: JobStep): Promise<JobAnswer | typeof REGROUP> {
    const answer = await this.link.job(to, step, this.link.budget(this.options));
    if (answer === REGROUP) return answer;
    const [node, fingerprint] = (this.first ??= answer);
    if (fingerprint === answer[1]) return answer;
    const cause = `nodes ${node} and ${answer[0]} have different code for it; start them all with the same module`;
    throw new GridError('SCHEMA_MISMATCH', `job ${this.name}: ${cause}`);
  }
}
