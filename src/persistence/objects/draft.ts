import { GridError, messageOf } from '../../base/errors.ts';
import type { Random } from '../../base/host.ts';
import { type Contents, encodeManifest, type Manifest } from './manifest.ts';
import { keptOf, type Series } from './series.ts';

const ID_BYTES = 12;
const COMMIT_ATTEMPTS = 100;

/**
 * A version that is being written. Its marker, a copy of the base's manifest, keeps the base's segments and the draft's
 * own uploads from being collected.
 */
export class Draft {
  readonly series: Series;
  readonly id: string;
  /** The version whose segments it may reuse. */
  readonly base: Manifest | undefined;
  private readonly markerKey: string;
  private isCommitInDoubt: boolean = false;

  private constructor(series: Series, id: string, base: Manifest | undefined) {
    this.series = series;
    this.id = id;
    this.base = base;
    this.markerKey = series.draftsFolder + id;
  }

  /** Runs `work` with a draft. Whatever it uploads and does not commit is never visible, and is collected later. */
  static async during<Result>(
    series: Series,
    base: Manifest | undefined,
    random: Random,
    work: (draft: Draft) => Promise<Result>,
  ): Promise<Result> {
    const draft = new Draft(series, Buffer.from(random.bytes(ID_BYTES)).toString('hex'), base);
    try {
      await draft.mark();
      return await work(draft);
    } finally {
      // A marker that stays behind only delays collection, until it lapses.
      if (!draft.isCommitInDoubt) await series.bucket.remove(draft.markerKey).catch(() => {});
    }
  }

  /**
   * Makes the next version. Each of its segments is the base's, or was uploaded under this draft's id. `vet` is told
   * which version it would follow, and may throw.
   */
  async commit(contents: Contents, vet?: (newest: number | undefined) => void | Promise<void>): Promise<Manifest> {
    const { series } = this;
    for (let attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
      const numbers = await series.numbers();
      const version = (numbers.at(-1)?.version ?? 0) + 1;
      await vet?.(keptOf(numbers).at(-1));
      if ((await series.bucket.get(this.markerKey)) === undefined) {
        throw new GridError('CONFLICT', `this ${series.kind} took so long that its uploads may have been collected`);
      }
      const manifest = { version, draft: this.id, ...contents };
      const winner = await this.create(manifest);
      if (winner === this.id) return manifest;
      // Under the next number, it would pass for newer than the versions that overtook it.
      if (winner === undefined) {
        throw new GridError('CONFLICT', `this ${series.kind} took so long that later ones have replaced it`);
      }
    }
    throw new GridError('CONFLICT', `others kept taking the next version of the ${series.kind} ${series.name}`);
  }

  private async mark(): Promise<void> {
    const { series, base } = this;
    await series.bucket.put(this.markerKey, base === undefined ? new Uint8Array() : encodeManifest(base));
    // Only a base that outlasted the writing of the marker is certain to have all its segments. Its number does not
    // show that: once it is removed, a lapsed draft may commit under the same one.
    if (base !== undefined && (await series.find(base.version))?.draft !== base.draft) {
      throw new GridError('CONFLICT', `version ${base.version} of the ${series.kind} ${series.name} was just removed`);
    }
  }

  /** Returns the id of the draft that has the manifest's number, unless that version is already removed. */
  private async create(manifest: Manifest): Promise<string | undefined> {
    const { series } = this;
    const key = series.manifestKey(manifest.version);
    try {
      const isCreated = await series.bucket.create(key, encodeManifest(manifest));
      return isCreated ? this.id : (await series.find(manifest.version))?.draft;
    } catch (cause) {
      this.isCommitInDoubt = true;
      const problem = `the bucket did not confirm ${key}, so that version is either whole or absent`;
      throw new GridError('OUTCOME_UNKNOWN', `${problem}: ${messageOf(cause)}`, { cause });
    }
  }
}
