import type { Bucket } from '../../base/bucket.ts';
import type { Disk } from '../../base/disk.ts';
import { GridError } from '../../base/errors.ts';
import { formatBytes } from '../../base/format.ts';
import type { Host } from '../../base/host.ts';
import { type Link, openLink } from '../../client/link/link.ts';
import { readStatus } from '../../client/status.ts';
import { BackupShelf, newestWhole } from '../../persistence/objects/backup-shelf.ts';
import { isStoredSegment } from '../../persistence/objects/manifest.ts';
import { SegmentCache } from '../../persistence/objects/segment-cache.ts';
import { Series, type SeriesKind } from '../../persistence/objects/series.ts';
import { describeValue, isPlainObject } from '../../schema/value-error.ts';
import { type BackupTaken, JOB_PARTITION, type JobOrder, type StoredSegment, type Task } from '../../wire/archive.ts';
import { OUTCOME } from '../../wire/requests.ts';
import type { Access } from '../../wire/rights.ts';
import { type Archiving, NOT_LEADER, type Replies, type Serving } from '../serving.ts';
import { Jobs } from './jobs.ts';
import { Schedule } from './schedule.ts';
import { Spool } from './spool.ts';
import { takeBackup } from './take-backup.ts';
import { malformed, Uploader } from './uploader.ts';

const DEFAULT_NAME = 'main';
const DEFAULT_CACHE_BYTES = 2 ** 30;
const LONGEST_JOB_ID = 64;

export interface ArchiveSettings {
  readonly bucket: Bucket;
  readonly backupName?: string | undefined;
  readonly backupEveryMs?: number | undefined;
  /** Without it, no backup is ever removed unasked. */
  readonly backupKeep?: number | undefined;
  readonly cacheBytes?: number | undefined;
  /** How much of a backup may wait in memory to be uploaded. */
  readonly spoolMemoryBytes?: number | undefined;
  /** Cuts short the bucket's requests. */
  readonly onStop?: () => void;
}

/** What it uses of its node's options. */
export interface ArchiveSurroundings {
  readonly host: Host;
  readonly access?: Pick<Access, 'secret'> | undefined;
  readonly disk?: Disk | undefined;
  readonly log?: ((level: 'info' | 'warn', message: string) => void) | undefined;
}

/** All of one node's work with its bucket. It lasts as long as the process. */
export class Archivist implements Archiving {
  private readonly settings: ArchiveSettings;
  private readonly surroundings: ArchiveSurroundings;
  private readonly cache: SegmentCache | undefined;
  private readonly jobs: Jobs;
  /** Apart from `jobs`, whose backups wait for them. */
  private readonly uploads: Jobs;
  private readonly uploader: Uploader;
  private readonly schedule: Schedule | undefined;
  private readonly series: Series;
  private readonly tidyAfter: Map<string, number> = new Map();
  /** The incarnation that last ticked or asked for something. */
  private node!: Serving;
  /** Backups take turns. */
  private lastTurn: Promise<unknown> = Promise.resolve();
  private link: Link | undefined = undefined;
  private isStopped: boolean = false;

  constructor(settings: ArchiveSettings, surroundings: ArchiveSurroundings) {
    const { bucket, backupName = DEFAULT_NAME, backupEveryMs, cacheBytes = DEFAULT_CACHE_BYTES } = settings;
    const { host, disk } = surroundings;
    this.settings = settings;
    this.surroundings = surroundings;
    this.series = new Series(bucket, 'backup', backupName);
    this.cache = disk && new SegmentCache(disk.within('cache'), cacheBytes);
    this.jobs = new Jobs(host.clock);
    this.uploads = new Jobs(host.clock);
    this.uploader = new Uploader(bucket, host.clock, new Spool(disk?.within('outgoing'), settings.spoolMemoryBytes));
    this.schedule =
      backupEveryMs === undefined
        ? undefined
        : new Schedule(host.clock, backupEveryMs, {
            lastTakenAt: () => this.lastTakenAt(),
            take: (isFirst) => this.takeScheduled(isFirst),
            warn: (message) => this.log('warn', message),
          });
  }

  tick(node: Serving): void {
    this.follow(node);
    this.jobs.forgetOldAnswers();
    this.uploads.forgetOldAnswers();
    if (isInCharge(node) && node.view.map.schema !== null) this.schedule?.tick();
  }

  handle(node: Serving, replies: Replies, id: number, order: unknown): void {
    this.follow(node);
    const { job, task } = Object(order) as JobOrder;
    if (typeof job !== 'string' || job.length > LONGEST_JOB_ID || !isPlainObject(task)) throw malformed();
    const isMisplaced = (): boolean => task.kind !== 'upload' && !isInCharge(node);
    if (isMisplaced()) return replies.reply(id, OUTCOME.refused, NOT_LEADER);
    const polled =
      task.kind === 'upload'
        ? this.uploads.poll(job, () => this.uploader.upload(node, task))
        : this.jobs.poll(job, () => this.run(task));
    void polled.then((answer) =>
      node.work.add(() => {
        if (replies.isClosed) return;
        if (answer !== null && 'failure' in answer && isMisplaced()) replies.reply(id, OUTCOME.refused, NOT_LEADER);
        else replies.reply(id, OUTCOME.ok, answer);
      }),
    );
  }

  async segment(of: { kind: SeriesKind; name: string }, stored: StoredSegment): Promise<Uint8Array | undefined> {
    if ((of?.kind !== 'backup' && of?.kind !== 'dataset') || !isStoredSegment(stored)) throw malformed();
    const series = new Series(this.settings.bucket, of.kind, of.name);
    const download = (): Promise<Uint8Array | undefined> => series.downloadIfThere(stored);
    return this.cache === undefined ? download() : this.cache.through(stored.hash, download);
  }

  stop(): void {
    this.isStopped = true;
    this.link?.close();
    this.uploader.follow(undefined);
    this.settings.onStop?.();
  }

  private follow(node: Serving): void {
    this.node = node;
    this.uploader.follow(node);
  }

  private async run(task: Task): Promise<unknown> {
    const { bucket, backupName, backupKeep } = this.settings;
    const shelf = new BackupShelf(bucket);
    const chosen = { name: task.name ?? backupName, version: task.version ?? undefined };
    switch (task.kind) {
      case 'take': {
        const keep = task.keep ?? backupKeep;
        if (keep !== undefined && !(Number.isSafeInteger(keep) && keep >= 1)) {
          throw new GridError('INVALID_QUERY', `keep must be a whole number from 1, not ${describeValue(keep)}`);
        }
        const series = new Series(bucket, 'backup', chosen.name ?? DEFAULT_NAME);
        return this.inTurn((link) => this.take(link, series, keep, task.full === true));
      }
      case 'list':
        return shelf.list(task.name ?? undefined);
      case 'describe':
      case 'verify':
      case 'remove':
        return shelf[task.kind](chosen);
      default:
        throw malformed();
    }
  }

  private async lastTakenAt(): Promise<number | undefined> {
    const newest = await newestWhole(this.series);
    return newest?.origin?.cluster === this.node.view.map.cluster ? newest.createdAt : undefined;
  }

  private takeScheduled(isFirst: boolean): Promise<void> {
    return this.inTurn(async (link) => {
      // A cluster that waits for a restore must not make its own emptiness the newest backup.
      if (isFirst && (await isEmpty(link))) return;
      await this.take(link, this.series, this.settings.backupKeep, false);
    });
  }

  private async take(link: Link, series: Series, keep: number | undefined, full: boolean): Promise<BackupTaken> {
    const taken = await takeBackup(link, {
      series,
      keep,
      full,
      taker: this.node.view.self.id,
      tidyAfter: this.tidyAfter,
    });
    const { name, version, bytes, uploadedBytes, retentionFailure } = taken;
    this.log(
      'info',
      `backup ${name} ${version} holds ${formatBytes(bytes)}, of which ${formatBytes(uploadedBytes)} is new`,
    );
    if (retentionFailure !== null) this.log('warn', `old backups were not cleared away: ${retentionFailure}`);
    return taken;
  }

  /** Runs `work` with a client of the node's own, after all earlier work. */
  private inTurn<Result>(work: (link: Link) => Promise<Result>): Promise<Result> {
    const { host, access } = this.surroundings;
    const turn = this.lastTurn.then(async () => {
      if (!this.isStopped) this.link = await openLink(host, [this.node.view.self.url], { token: access?.secret });
      try {
        if (this.isStopped) throw new GridError('UNAVAILABLE', 'the node has stopped');
        return await work(this.link!);
      } finally {
        this.link?.close();
      }
    });
    this.lastTurn = turn.catch(() => {});
    return turn;
  }

  private log(level: 'info' | 'warn', message: string): void {
    if (!this.isStopped) this.surroundings.log?.(level, message);
  }
}

function isInCharge({ leaderships }: Serving): boolean {
  return leaderships.byPartition[JOB_PARTITION]?.isOpen === true;
}

async function isEmpty(link: Link): Promise<boolean> {
  const { nodes } = await readStatus(link, undefined);
  return nodes.every(({ tables }) => Object.values(tables).every(({ led }) => led === 0));
}
