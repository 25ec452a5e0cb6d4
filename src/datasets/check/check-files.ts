import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { GridError } from '../../base/errors.ts';
import { mapParallel } from '../../base/parallel.ts';
import { sum } from '../../base/sum.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { Input, Job, Piece, Rewritten, TaskResult, Wave } from './job.ts';
import { LEAST_STRETCH_BYTES, problemError, stretchesOf } from './pieces.ts';
import { openInput } from './read-piece.ts';
import { Workers } from './workers.ts';

export interface CheckOptions {
  /** Processes to work in. By default one for each core, as far as the files are large enough to need them. */
  readonly workers?: number;
  /** Where temporary files go. They take up to three times the room of the input. */
  readonly scratch?: string;
  readonly signal?: AbortSignal;
  /** Told what the user should know of how the files were read. */
  readonly note?: (message: string) => void;
}

/**
 * Sorts the inputs' rows into segments on disk, and checks keys, unique constraints, checks and references. Memory
 * follows the largest segment, not the input. If nothing is wrong, `use` gets the segments, which last until it ends.
 */
export async function withCheckedSegments<Result>(
  subject: Omit<Job, 'scratch'>,
  inputs: readonly Input[],
  options: CheckOptions,
  use: (segments: readonly Rewritten[]) => Promise<Result>,
): Promise<Result> {
  const model = buildModel(subject.schema);
  const files = await mapParallel(inputs, 1, (input) => openInput(model, input, subject.format));
  for (const note of files.flatMap((file) => file.notes())) options.note?.(note);
  const sizes = files.map(({ bytes }) => bytes);
  const bytes = sum(sizes) + sum(subject.base?.segments.map((segment) => segment.bytes) ?? []) / 4;
  const count = options.workers ?? Math.min(availableParallelism(), Math.floor(bytes / LEAST_STRETCH_BYTES) || 1);
  const job = { ...subject, scratch: await mkdtemp(join(options.scratch ?? tmpdir(), 'firngrid-')) };
  const workers = new Workers(job, count, options.signal);
  try {
    const segments = await new Check(job, workers).run(inputs, sizes).finally(() => workers.close());
    return await use(segments);
  } finally {
    await rm(job.scratch, { recursive: true, force: true });
  }
}

class Check {
  private readonly job: Job;
  private readonly workers: Workers;
  private readonly pieces: Piece[] = [];
  private readonly results: TaskResult[] = [];
  private spills: number = 0;

  constructor(job: Job, workers: Workers) {
    this.job = job;
    this.workers = workers;
  }

  async run(inputs: readonly Input[], sizes: readonly number[]): Promise<Rewritten[]> {
    await this.read(inputs, sizes);
    if (this.job.base !== undefined) await this.runWave('locate');
    await this.runWave('merge');
    await this.runWave('verify');
    const [first] = this.results.flatMap((result) => result.first ?? []).sort((a, b) => a.origin - b.origin);
    if (first !== undefined)
      throw await problemError(this.pieces, first, sum(this.results.map((each) => each.problems)));
    return this.results.flatMap(({ rewritten }) => rewritten);
  }

  /** Stretches are read on the chance that they stand alone. If they do not, their file is read again from its top. */
  private async read(inputs: readonly Input[], sizes: readonly number[]): Promise<void> {
    const { count } = this.workers;
    const wholes = inputs.map((input, at): Piece => ({ ...input, number: at * count, stretch: undefined }));
    const cut = await mapParallel([...wholes.keys()], 1, async (at) => {
      const stretches = await stretchesOf(wholes[at].path, sizes[at], count);
      if (stretches.length === 1) return [wholes[at]];
      return stretches.map((stretch, place): Piece => ({ ...wholes[at], number: at * count + place, stretch }));
    });
    const tried = await mapParallel(cut.flat(), count, (piece) =>
      this.readPiece(piece).catch((error: unknown) => {
        if (error instanceof GridError) return error;
        throw error;
      }),
    );
    for (const [at, pieces] of cut.entries()) {
      const outcomes = tried.splice(0, pieces.length);
      if (pieces.length === 1 && outcomes[0] instanceof GridError) throw outcomes[0];
      const standAlone = agree(outcomes);
      this.pieces.push(...(standAlone ? pieces : [wholes[at]]));
      this.results.push(...(standAlone ? outcomes : [await this.readPiece(wholes[at])]));
    }
  }

  private readPiece(piece: Piece): Promise<TaskResult> {
    return this.workers.run({ wave: 'read', piece, spillPath: this.nextSpillPath() });
  }

  private async runWave(wave: Wave): Promise<void> {
    const { count } = this.workers;
    const spills = this.results.map(({ spill }) => spill);
    const shares = Array.from({ length: Math.min(count, this.job.partitions) }, (): number[] => []);
    for (let partition = 0; partition < this.job.partitions; partition++) shares[partition % count].push(partition);
    const results = await mapParallel(shares, count, (partitions) =>
      this.workers.run({ wave, partitions, spills, spillPath: this.nextSpillPath() }),
    );
    this.results.push(...results);
  }

  private nextSpillPath(): string {
    return join(this.job.scratch, `spill-${this.spills++}`);
  }
}

/** Every stretch was read, and none took a decimal mark or a date order that another contradicts. */
function agree(outcomes: (TaskResult | GridError)[]): outcomes is TaskResult[] {
  const results = outcomes.filter((outcome): outcome is TaskResult => !(outcome instanceof GridError));
  if (results.length < outcomes.length) return false;
  return results[0].conventions.every(
    (_, at) => new Set(results.flatMap(({ conventions }) => conventions[at] ?? [])).size <= 1,
  );
}
