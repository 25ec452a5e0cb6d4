import type { Bucket } from '../../base/bucket.ts';
import { GridError } from '../../base/errors.ts';
import { describeValue } from '../../schema/value-error.ts';
import { versionRemoved } from '../../wire/archive.ts';
import { damaged, decodeManifest, hashOf, type Manifest, type StoredSegment } from './manifest.ts';

/** How many objects one job moves at a time, which also bounds its memory. */
export const TRANSFERS = 8;

// Lower case only, since some file systems would take two spellings for one folder.
const NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;
const VERSION_DIGITS = 10;
const VERSION = new RegExp(`^\\d{${VERSION_DIGITS}}$`);

/** Stands in a removed manifest's place. A listing tells it by its size, which is far below any manifest's. */
const TOMBSTONE = new TextEncoder().encode('firngrid-removed\n');

export type SeriesKind = 'backup' | 'dataset';

/** A number that has been given to a version. */
export interface Numbered {
  readonly version: number;
  readonly storedAt: number;
  readonly isRemoved: boolean;
}

export const isTombstone = (bytes: Uint8Array): boolean => Buffer.compare(bytes, TOMBSTONE) === 0;

export const keptOf = (numbers: readonly Numbered[]): number[] =>
  numbers.filter(({ isRemoved }) => !isRemoved).map(({ version }) => version);

/**
 * The versions of one dataset, or the backups under one name: `backups/NAME/` or `datasets/NAME/`. Versions share
 * segments with each other, and never with another series.
 */
export class Series {
  readonly bucket: Bucket;
  readonly kind: SeriesKind;
  readonly name: string;
  readonly versionsFolder: string;
  readonly segmentsFolder: string;
  readonly draftsFolder: string;

  constructor(bucket: Bucket, kind: SeriesKind, name: string) {
    if (typeof name !== 'string' || !NAME.test(name)) {
      const rule = 'use up to 64 lower-case letters, digits, - and _, starting with a letter or digit';
      throw new GridError('INVALID_QUERY', `${describeValue(name)} cannot name a ${kind}: ${rule}`);
    }
    this.bucket = bucket;
    this.kind = kind;
    this.name = name;
    this.versionsFolder = `${kind}s/${name}/versions/`;
    this.segmentsFolder = `${kind}s/${name}/segments/`;
    this.draftsFolder = `${kind}s/${name}/drafts/`;
  }

  /** Every series of one kind in the bucket, by name. One may have no version yet. */
  static async all(bucket: Bucket, kind: SeriesKind): Promise<Series[]> {
    const names = (await bucket.folders(`${kind}s/`)).filter((name) => NAME.test(name));
    return names.sort().map((name) => new Series(bucket, kind, name));
  }

  /** The series with this name. Without one, the bucket's only series of these kinds that has a version. */
  static async choose(bucket: Bucket, kinds: readonly SeriesKind[], name: string | undefined): Promise<Series> {
    const found: Series[] = [];
    for (const kind of kinds) {
      const candidates = name === undefined ? await Series.all(bucket, kind) : [new Series(bucket, kind, name)];
      for (const series of candidates) if ((await series.versions()).length > 0) found.push(series);
    }
    if (found.length === 1) return found[0];
    if (found.length === 0) {
      const named = name === undefined ? '' : ` named ${name}`;
      throw new GridError('NOT_FOUND', `the bucket has no ${kinds.join(' or ')}${named}`);
    }
    const choices = found.map((series) => `the ${series.kind} ${series.name}`).join(', ');
    throw new GridError('INVALID_QUERY', `the bucket has ${choices}: say which`);
  }

  manifestKey(version: number): string {
    return this.versionsFolder + String(version).padStart(VERSION_DIGITS, '0');
  }

  /** No key is used by two drafts, so a late removal of garbage can never hit a later upload of the same bytes. */
  segmentKey({ hash, draft }: Pick<StoredSegment, 'hash' | 'draft'>): string {
    return `${this.segmentsFolder}${hash}-${draft}`;
  }

  /** Of every object that is stored as a segment, garbage included. */
  async segmentKeys(): Promise<Set<string>> {
    return new Set(await this.bucket.keys(this.segmentsFolder));
  }

  /** Oldest first. */
  async versions(): Promise<number[]> {
    return keptOf(await this.numbers());
  }

  /** Oldest first, with those of lately removed versions. */
  async numbers(): Promise<Numbered[]> {
    const numbers = (await this.bucket.list(this.versionsFolder)).flatMap(({ key, bytes, storedAt }) => {
      const name = key.slice(this.versionsFolder.length);
      return VERSION.test(name) ? { version: Number(name), storedAt, isRemoved: bytes === TOMBSTONE.length } : [];
    });
    return numbers.sort((a, b) => a.version - b.version);
  }

  /** Its key stays taken, or a draft that chose this number and then stalled would commit older rows under it. */
  remove(version: number): Promise<void> {
    return this.bucket.put(this.manifestKey(version), TOMBSTONE);
  }

  /** Undefined if there is no such version. */
  async find(version: number): Promise<Manifest | undefined> {
    if (!Number.isSafeInteger(version) || version < 1) {
      throw new GridError('INVALID_QUERY', `a version is a whole number from 1, not ${describeValue(version)}`);
    }
    const key = this.manifestKey(version);
    const bytes = await this.bucket.get(key);
    if (bytes === undefined || isTombstone(bytes)) return undefined;
    const manifest = decodeManifest(key, bytes);
    if (manifest.version !== version) throw damaged(key, `is the manifest of version ${manifest.version}`);
    return manifest;
  }

  /** That version, or the newest. */
  async manifest(version?: number): Promise<Manifest> {
    const wanted = version ?? (await this.versions()).at(-1);
    const manifest = wanted === undefined ? undefined : await this.find(wanted);
    if (manifest !== undefined) return manifest;
    const versions = await this.versions();
    const problem =
      versions.length === 0
        ? `the bucket has no ${this.kind} named ${this.name}`
        : `the ${this.kind} ${this.name} has no version ${wanted}; its newest are ${versions.slice(-10).join(', ')}`;
    throw new GridError('NOT_FOUND', problem);
  }

  /** Stores a segment's bytes for the open draft with this id. Any process or thread may. */
  async upload(
    draft: string,
    place: Pick<StoredSegment, 'table' | 'partition' | 'rows'>,
    bytes: Uint8Array,
    hash: string = hashOf(bytes),
  ): Promise<StoredSegment> {
    const { table, partition, rows } = place;
    const segment = { table, partition, rows, bytes: bytes.length, hash, draft };
    await this.bucket.put(this.segmentKey(segment), bytes);
    return segment;
  }

  /** A segment's bytes, checked against its hash. Give its `version` unless an open draft keeps it from removal. */
  async download(segment: StoredSegment, version?: number): Promise<Uint8Array> {
    const bytes = await this.downloadIfThere(segment);
    if (bytes !== undefined) return bytes;
    const isRemoved = version !== undefined && !(await this.versions()).includes(version);
    throw isRemoved ? versionRemoved(this.kind, this.name, version) : this.damage(segment, 'is missing');
  }

  async downloadIfThere(segment: StoredSegment): Promise<Uint8Array | undefined> {
    const bytes = await this.bucket.get(this.segmentKey(segment));
    if (bytes !== undefined && hashOf(bytes) !== segment.hash) throw this.damage(segment, 'fails its checksum');
    return bytes;
  }

  /** Reads the segment back. False if it is missing or damaged. */
  async hasIntact(segment: StoredSegment): Promise<boolean> {
    const bytes = await this.bucket.get(this.segmentKey(segment));
    return bytes !== undefined && hashOf(bytes) === segment.hash;
  }

  private damage(segment: StoredSegment, problem: string): GridError {
    return damaged(this.segmentKey(segment), `(table ${segment.table}, partition ${segment.partition}) ${problem}`);
  }
}
