import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkWholeNumber } from '../../base/options.ts';
import { mapParallel } from '../../base/parallel.ts';
import { sum } from '../../base/sum.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { SchemaModel } from '../../schema/model.ts';
import type { Input } from '../folder.ts';
import type { Progress } from '../progress.ts';
import type { TableFile } from '../table-file.ts';
import type { Job, Problem, Report, Rewritten, TaskResult, Wave } from './job.ts';
import { Lists } from './lists.ts';
import { type Finding, ReadFiles } from './pieces.ts';
import { checkRejectCount } from './problems.ts';
import { openInput } from './read-piece.ts';
import { Workers } from './workers.ts';

const MOST_WORKERS = 256;
/** Less is done before another process has started and its code has been optimised. */
const BYTES_A_WORKER = 6 * 1024 * 1024;
const SHARES_A_WORKER = 4;

export const CHECK_OPTIONS = ['workers', 'scratch', 'signal', 'note', 'progress'];

export interface CheckOptions {
  /** Processes to work in. By default one for each core, as far as the files are large enough to need them. */
  readonly workers?: number;
  /** Where temporary files go. They take up to four times the room of the input as CSV. */
  readonly scratch?: string;
  readonly signal?: AbortSignal;
  /** Told what the user should know of how the files were read. */
  readonly note?: (message: string) => void;
  readonly progress?: Progress;
}

/** What a check must know of the cluster that is to get the rows. */
export interface Destination {
  /** The clashes with its rows, and the targets that it lacks too. */
  consult(lists: Lists): Promise<Report>;
  /** The rows that would be found orphans one round after another, once those with these origins are gone. */
  dependants(lists: Lists, origins: ReadonlySet<number>): Promise<Problem[]>;
}

export interface Subject extends Omit<Job, 'scratch'> {
  readonly destination?: Destination;
}

/** Rows in which nothing is wrong. They last until whoever was given them has ended. */
export interface Checked {
  readonly segments: readonly Rewritten[];
  readonly lists: Lists;
  /** The rows that were left out, in the order of the files. */
  rejected(): AsyncIterable<Finding>;
}

/**
 * Sorts the inputs' rows into segments on disk, and checks keys, unique constraints, checks and references. Memory
 * follows one partition's rows, not the input.
 */
export async function withCheckedRows<Result>(
  { destination, ...subject }: Subject,
  inputs: readonly Input[],
  options: CheckOptions,
  use: (checked: Checked) => Promise<Result>,
): Promise<Result> {
  const { signal, progress } = options;
  checkWholeNumber('workers', options.workers, 1, MOST_WORKERS);
  const model = buildModel(subject.schema);
  const files = await mapParallel(inputs, 1, (input) => openInput(model, input, subject.format));
  for (const note of files.flatMap((file) => file.notes())) options.note?.(note);
  const weight =
    sum(files.map((file) => file.weight)) + sum(subject.base?.segments.map(({ bytes }) => bytes) ?? []) / 4;
  const count = options.workers ?? Math.min(availableParallelism(), Math.floor(weight / BYTES_A_WORKER) || 1);
  const job = { ...subject, scratch: await mkdtemp(join(options.scratch ?? tmpdir(), 'firngrid-')) };
  const workers = new Workers(job, count, { signal, advance: (amount) => progress?.advance(amount) });
  const check = new Check(job, model, workers, destination, progress);
  try {
    return await use(await check.run(inputs, files).finally(() => workers.close()));
  } finally {
    check.close();
    await rm(job.scratch, { recursive: true, force: true });
  }
}

class Check {
  private readonly job: Job;
  private readonly model: SchemaModel;
  private readonly workers: Workers;
  private readonly destination: Destination | undefined;
  private readonly progress: Progress | undefined;
  private readonly rejects: Map<number, Problem> = new Map();
  private lists: Lists | undefined = undefined;
  private spills: number = 0;

  constructor(
    job: Job,
    model: SchemaModel,
    workers: Workers,
    destination: Destination | undefined,
    progress?: Progress,
  ) {
    this.job = job;
    this.model = model;
    this.workers = workers;
    this.destination = destination;
    this.progress = progress;
  }

  /** Leaving rows out may orphan others, so it takes a round for each level of tables that does lose some. */
  async run(inputs: readonly Input[], files: readonly TableFile[]): Promise<Checked> {
    const { job, workers, destination } = this;
    this.progress?.began('reading', sum(files.map(({ data }) => data.bytes)));
    const read = await ReadFiles.read(inputs, files, workers.count, (piece) =>
      workers.run({ wave: 'read', piece, spillPath: this.nextSpillPath() }),
    );
    // These never reached a list, so no wave need know of them.
    if (job.rejects) this.reject(read.results.flatMap(({ problems }) => problems));
    for (const rejected = new Set<number>(); ;) {
      const waves = await this.runWaves(read.results, rejected);
      this.close();
      const spills = [...read.results, ...waves].map(({ spill }) => spill);
      const lists = (this.lists = new Lists(this.model, job.partitions, { spills, rejected }));
      const reports = [
        ...(job.rejects ? [] : read.results),
        ...waves,
        ...(destination ? [await destination.consult(lists)] : []),
      ];
      const problems = reports.flatMap((report) => report.problems).sort((one, other) => one.origin - other.origin);
      if (problems.length === 0)
        return {
          segments: waves.flatMap(({ rewritten }) => rewritten),
          lists,
          rejected: () => read.findings(this.rejects),
        };
      if (!job.rejects) throw await read.errorFor(problems[0], sum(reports.map(({ problemCount }) => problemCount)));
      const dependants = await destination?.dependants(lists, new Set(problems.map(({ origin }) => origin)));
      const all = [...problems, ...(dependants ?? [])];
      this.reject(all);
      for (const { origin } of all) rejected.add(origin);
      await Promise.all(waves.map(({ spill }) => rm(spill.path)));
    }
  }

  close(): void {
    this.lists?.spills.close();
  }

  private reject(problems: readonly Problem[]): void {
    for (const problem of problems) if (!this.rejects.has(problem.origin)) this.rejects.set(problem.origin, problem);
    checkRejectCount(this.rejects.size, problems[0]);
  }

  private async runWaves(read: readonly TaskResult[], rejected: ReadonlySet<number>): Promise<TaskResult[]> {
    const { job, workers } = this;
    const waves: Wave[] = job.base === undefined ? ['merge', 'verify'] : ['locate', 'merge', 'verify'];
    const shares = Array.from(
      { length: Math.min(workers.count * SHARES_A_WORKER, job.partitions) },
      (): number[] => [],
    );
    for (let partition = 0; partition < job.partitions; partition++) shares[partition % shares.length].push(partition);
    this.progress?.began('checking', waves.length * job.partitions);
    const results: TaskResult[] = [];
    for (const wave of waves) {
      const spills = [...read, ...results].map(({ spill }) => spill);
      const run = (partitions: number[]): Promise<TaskResult> =>
        workers.run({ wave, partitions, spills, rejected, spillPath: this.nextSpillPath() });
      results.push(...(await mapParallel(shares, workers.count, run)));
    }
    return results;
  }

  private nextSpillPath(): string {
    return join(this.job.scratch, `spill-${this.spills++}`);
  }
}
