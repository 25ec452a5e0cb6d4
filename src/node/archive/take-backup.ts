import { GridError, messageOf } from '../../base/errors.ts';
import type { Cancel } from '../../base/host.ts';
import { LIMITS } from '../../base/limits.ts';
import { mapParallel } from '../../base/parallel.ts';
import { type Backoff, backoffMs } from '../../client/link/backoff.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { Link } from '../../client/link/link.ts';
import type { Moment } from '../../client/reads/moment.ts';
import { JobFailure, runJob } from '../../client/run-job.ts';
import { infoOf, newestWhole, refuseOvertaken, retain } from '../../persistence/objects/backup-shelf.ts';
import { Draft } from '../../persistence/objects/draft.ts';
import { collectGarbage } from '../../persistence/objects/garbage.ts';
import type { Contents } from '../../persistence/objects/manifest.ts';
import { type Series, TRANSFERS } from '../../persistence/objects/series.ts';
import { buildModel } from '../../schema/build-model.ts';
import { layoutVersion } from '../../schema/layout.ts';
import { withdrawn } from '../../schema/migration.ts';
import { isLive } from '../../schema/standing.ts';
import { addTo } from '../../storage/past.ts';
import { type BackupTaken, JOB_PARTITION, type StoredSegment } from '../../wire/archive.ts';
import { SCHEMA_CHANGED } from '../../wire/migrations.ts';

const ATTEMPTS = 12;
const RETRY: Backoff = { firstMs: 100, longestMs: 10_000 };
const RENEW_MS = 250;
const DAY_MS = 24 * 3_600_000;

export interface BackupPlan {
  readonly series: Series;
  readonly keep: number | undefined;
  readonly full: boolean;
  /** The id of the node that takes it, which gives up once another is in charge of backups. */
  readonly taker: string;
  /** By name, the version after which this node left no garbage. Collecting reads every manifest, so it is not done idly. */
  readonly tidyAfter: Map<string, number>;
}

/** Pins one moment, has each leader upload what the bucket lacks of it, commits the manifest, and applies retention. */
export async function takeBackup(link: Link, plan: BackupPlan): Promise<BackupTaken> {
  const { series, keep, tidyAfter } = plan;
  let tidyVersion = tidyAfter.get(series.name);
  tidyAfter.delete(series.name);
  const base = plan.full ? undefined : await newestWhole(series);
  const known = base?.version ?? (await series.versions()).at(-1);
  const manifest = await Draft.during(series, base, link.host.random, async (draft) => {
    const capture = new Capture(link, plan, draft);
    const contents = await capture.run();
    if (capture.attempts > 1) tidyVersion = undefined;
    await checkPresent(series, contents);
    checkInCharge(link, plan);
    return draft.commit(contents, async (newest) => {
      if (newest !== known) await refuseOvertaken(series, contents);
    });
  });
  let removed: number[] = [];
  let retentionFailure: string | null = null;
  try {
    if (keep !== undefined) removed = await retain(series, link.map.cluster, keep);
    const isTidy = removed.length === 0 && tidyVersion === manifest.version - 1 && base !== undefined;
    if (isTidy || (await collectGarbage(series))) tidyAfter.set(series.name, manifest.version);
  } catch (error) {
    retentionFailure = messageOf(error);
  }
  return { ...infoOf(series, manifest), removed, retentionFailure };
}

/** Nodes that were given different buckets, or each a folder on its own host, must not seem to have made a backup. */
async function checkPresent(series: Series, { segments }: Contents): Promise<void> {
  const present = await series.segmentKeys();
  const absent = segments.find((segment) => !present.has(series.segmentKey(segment)));
  if (absent === undefined) return;
  const cause = `what the leader of partition ${absent.partition} uploaded is not in the bucket`;
  throw new GridError('PRECONDITION_FAILED', `${cause}; every node needs the same one, so a folder must be shared`);
}

function checkInCharge({ map }: Link, { taker }: BackupPlan): void {
  if (map.partitions[JOB_PARTITION].leader === taker) return;
  throw new GridError('UNAVAILABLE', 'another node has taken over the backups');
}

/** The uploads of one draft. A moment that is lost is replaced by a later one, which reuses what was uploaded. */
class Capture {
  attempts: number = 0;
  private readonly link: Link;
  private readonly plan: BackupPlan;
  private readonly draft: Draft;
  /** By partition. */
  private readonly stored: Map<number, StoredSegment[]> = new Map();

  constructor(link: Link, plan: BackupPlan, draft: Draft) {
    this.link = link;
    this.plan = plan;
    this.draft = draft;
  }

  async run(): Promise<Contents> {
    const { link } = this;
    await this.noteBase();
    for (;;) {
      this.attempts++;
      checkInCharge(link, this.plan);
      const { schema } = await link.refreshMap(link.budget(undefined));
      const moment = await link.moments.pin(link.budget(undefined));
      try {
        return await this.capture(moment, layoutVersion(schema));
      } catch (error) {
        if (!hasCode(error, 'CONFLICT')) throw error;
        if (this.attempts === ATTEMPTS) {
          throw new GridError('CONFLICT', `the backup lost its moment ${ATTEMPTS} times: ${error.message}`);
        }
      } finally {
        moment.release();
      }
      const delayMs = backoffMs(RETRY, this.attempts, link.host.random);
      await link.pause(delayMs, link.budget({ timeoutMs: LIMITS.timeoutMs }), 'the backup was stopped');
    }
  }

  /**
   * An object that is gone or damaged is uploaded again, so that it does not spoil every later backup. Only reading
   * shows damage, so each day's first backup does that.
   */
  private async noteBase(): Promise<void> {
    const { series, base } = this.draft;
    if (base === undefined) return;
    const present = await series.segmentKeys();
    const isNewDay = Math.floor(this.link.host.clock.now() / DAY_MS) !== Math.floor(base.createdAt / DAY_MS);
    const listed = base.segments.filter((segment) => present.has(series.segmentKey(segment)));
    const intact = isNewDay ? await mapParallel(listed, TRANSFERS, (segment) => series.hasIntact(segment)) : undefined;
    for (const [at, segment] of listed.entries())
      if (intact?.[at] !== false) addTo(this.stored, segment.partition, segment);
  }

  /** `version` is the schema's from before the moment was pinned. All its segments must be of that one. */
  private async capture(moment: Moment, version: number): Promise<Contents> {
    const { cluster, schema, partitions } = await this.link.refreshMap(this.link.budget(undefined));
    if (schema === null) throw new GridError('PRECONDITION_FAILED', 'the cluster has no schema, so nothing to back up');
    if (layoutVersion(schema) !== version) throw new GridError('CONFLICT', SCHEMA_CHANGED);
    const byLeader = new Map<string, number[]>();
    partitions.forEach(({ leader }, partition) => {
      if (leader === null)
        throw new GridError('UNAVAILABLE', `cannot back up partition ${partition}: it has no leader`);
      addTo(byLeader, leader, partition);
    });

    const stopRenewing = this.keepRenewing(moment);
    const uploads = await Promise.allSettled(
      [...byLeader].map(([leader, led]) => this.upload(moment, version, leader, led)),
    );
    stopRenewing();
    const failures = uploads.flatMap((upload): unknown[] => (upload.status === 'rejected' ? [upload.reason] : []));
    if (failures.length > 0) throw failures.find((error) => !hasCode(error, 'CONFLICT')) ?? failures[0];

    const settled = schema.layout?.pending ? withdrawn(schema, ['CONFLICT', 'a backup has none of it']) : schema;

    const stamp = moment.until;
    return {
      createdAt: Math.floor(stamp / 1000),
      partitions: partitions.length,
      schema: settled,
      tables: buildModel(settled)
        .stored.filter(isLive)
        .map(({ name }) => name),
      segments: partitions.flatMap((_, partition) => this.stored.get(partition) ?? []),
      origin: { cluster, stamp },
    };
  }

  private async upload(moment: Moment, version: number, leader: string, partitions: readonly number[]): Promise<void> {
    const { id: draft, series } = this.draft;
    const reusable = partitions.flatMap((partition) => this.stored.get(partition) ?? []);
    const task = {
      kind: 'upload',
      version,
      partitions,
      pinned: moment.when.pinned!,
      name: series.name,
      draft,
      reusable,
    } as const;
    try {
      const segments = await runJob<StoredSegment[]>(this.link, leader, task);
      for (const partition of partitions) this.stored.delete(partition);
      for (const segment of segments) addTo(this.stored, segment.partition, segment);
    } catch (error) {
      // The bucket has had its retries, but a node that is out of reach may soon have a successor.
      if (error instanceof JobFailure || !hasCode(error, 'UNAVAILABLE')) throw error;
      throw new GridError('CONFLICT', error.message);
    }
  }

  private keepRenewing(moment: Moment): Cancel {
    let cancel: Cancel;
    const renew = (): void => {
      moment.renew();
      cancel = this.link.host.clock.after(RENEW_MS, renew);
    };
    renew();
    return () => cancel();
  }
}
