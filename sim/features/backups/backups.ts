import { sumBy } from '../../../src/base/sum.ts';
import type { BackupTaken, Grid } from '../../../src/client/api.ts';
import { Archivist } from '../../../src/node/archive/archivist.ts';
import { BackupShelf } from '../../../src/persistence/objects/backup-shelf.ts';
import { collectGarbage } from '../../../src/persistence/objects/garbage.ts';
import { Series } from '../../../src/persistence/objects/series.ts';
import { buildModel } from '../../../src/schema/build-model.ts';
import type { SchemaModel } from '../../../src/schema/model.ts';
import { JOB_PARTITION } from '../../../src/wire/archive.ts';
import { holdingsOf, RECOVERY_MS } from '../../audit.ts';
import { checkAgainstHistory, checkSound, holdingsIn, rowsOf, SeriesWatch } from '../../checkers/backups.ts';
import { orphaned } from '../../checkers/losses.ts';
import { attemptIn } from '../../workload/attempt.ts';
import type { Outcome } from '../../workload/calls.ts';
import { VirtualBucket } from '../../world/bucket.ts';
import type { Process } from '../../world/process.ts';
import { Violation } from '../../world/violation.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { Purses, TABLES, TOTAL_BALANCE } from './purses.ts';
import { Heir } from './restoring.ts';
import { Rivals } from './rivals.ts';

const MOST_TAKES = 5;
const PATIENCE_MS = 2000;

export const BACKUPS: Feature = { name: 'backups', share: 0.05, join: (stage) => new Backups(stage) };

/** Backups on demand and on a schedule, under writes, into a faulty bucket that an operator tidies meanwhile. */
class Backups implements Activity {
  readonly tables: typeof TABLES = TABLES;
  calls: number = 0;
  private readonly stage: Stage;
  private readonly bucket: VirtualBucket;
  /** As the operator reaches it. */
  private readonly series: Series;
  private readonly watch: SeriesWatch;
  private readonly purses: Purses;
  private readonly everyMs: number | undefined;
  /** By version, the moves that had been acknowledged before it was asked for. */
  private readonly owed: Map<number, ReadonlyMap<number, number>> = new Map();
  private open: number = 0;
  private takes: number = 0;
  /** A schedule would never let the cluster go quiet, so nodes reach the bucket only between `start` and `finish`. */
  private isCutOff: boolean = true;

  constructor(stage: Stage) {
    const { world, cluster, dice } = stage;
    this.stage = stage;
    this.bucket = new VirtualBucket(world.scheduler, dice.fork());
    this.bucket.latencyMs = dice.spread(0.5, 10);
    this.series = new Series(this.bucket.clientFor({ run: (task) => task() }), 'backup', 'main');
    this.watch = new SeriesWatch(this.bucket, this.series);
    this.purses = new Purses(dice.fork());
    this.everyMs = dice.chance(0.3) ? dice.int(2500, 5000) : undefined;
    const settings = {
      backupEveryMs: this.everyMs,
      backupKeep: dice.pick([undefined, 1, 1, 2]),
      spoolMemoryBytes: dice.pick([undefined, 1000]),
    };
    cluster.archive = (options) => {
      const bucket = this.bucket.clientFor(options.host.clock as Process, () => this.isCutOff);
      return new Archivist({ ...settings, bucket }, options);
    };
  }

  async start(): Promise<void> {
    const { world, cluster, dice } = this.stage;
    void new Rivals(world, dice.fork(), cluster.map.schema!).race();
    await this.purses.open(cluster.clients[0].grid, RECOVERY_MS);
    this.isCutOff = false;
    this.bucket.slowRate = dice.pick([0, 0.02, 0.1]);
    this.bucket.failureRate = dice.pick([0, 0, 0.002, 0.01]);
  }

  drawBurst(): Burst {
    const { world, cluster, dice, setup } = this.stage;
    const soon = (withinMs: number, work: () => Promise<unknown>): void => {
      this.open++;
      void world.sleep(dice.between(0, withinMs)).then(async () => {
        await work();
        this.open--;
      });
    };
    const spanMs = 20 * (setup.latency.typicalMs + this.bucket.latencyMs);
    const launch = (): void => {
      if (dice.chance(0.6) && this.takes++ < MOST_TAKES)
        soon(spanMs / 4, () => this.take(dice.pick([PATIENCE_MS, 4 * PATIENCE_MS])));
      for (let count = dice.int(3, 6); count > 0; count--) {
        soon(spanMs, () => this.call('a write', (grid) => this.purses.write(grid, PATIENCE_MS)));
      }
      if (dice.chance(0.5)) soon(2 * spanMs, () => this.tidy());
    };
    return {
      launch,
      suspects: () => [cluster.map.partitions[JOB_PARTITION].leader, dice.pick(cluster.map.partitions).leader],
    };
  }

  isIdle(): boolean {
    return this.open === 0;
  }

  async finish(): Promise<void> {
    const { world } = this.stage;
    const { committed } = this.watch;
    this.bucket.slowRate = this.bucket.failureRate = 0;
    const before = committed.length;
    if (this.everyMs !== undefined) {
      if (!(await world.until(() => committed.length > before, RECOVERY_MS, 100))) {
        throw new Violation('backups', 'the schedule has stopped');
      }
      world.reach('a scheduled backup is taken');
    }
    const outcome = await this.take(RECOVERY_MS);
    if (outcome.code !== 'OK') throw new Violation('backups', `with no fault, a backup failed: ${outcome.message}`);
    this.isCutOff = true;
  }

  async inspect(): Promise<void> {
    const { world, dice } = this.stage;
    const kept = this.watch.committed.findLast(({ manifest }) => this.watch.isKept(manifest.version));
    if (dice.chance(0.5))
      await new Heir(world, dice, this.bucket, kept!, buildModel(kept!.manifest.schema)).restoreAndCompare();
  }

  check(): void {
    const { cluster } = this.stage;
    const { schema } = this;
    const [vault, purse] = Object.keys(TABLES).map((name) => schema.tableByName.get(name)!);
    for (const committed of this.watch.committed) {
      const { manifest } = committed;
      const own = buildModel(manifest.schema);
      const backup = holdingsIn(committed, own, cluster.map);
      checkSound(manifest, backup, own);
      const rows = rowsOf(backup, purse).map(({ cells }) => cells as readonly number[]);
      const total = sumBy(rows, ([, , balance]) => balance);
      if (total !== TOTAL_BALANCE) {
        throw new Violation('backups', `the purses in backup ${manifest.version} hold ${total}, not ${TOTAL_BALANCE}`);
      }
      const stale = rows.find(([id, , , moves]) => moves < (this.owed.get(manifest.version)?.get(id) ?? 0));
      if (stale !== undefined) {
        throw new Violation('backups', `backup ${manifest.version} lacks an acknowledged move of purse ${stale[0]}`);
      }
      if (orphaned(cluster).length > 0) continue;
      for (const table of [vault, purse]) checkAgainstHistory(manifest, backup, holdingsOf(cluster), table);
    }
  }

  private get schema(): SchemaModel {
    return this.stage.cluster.clients[0].grid.schema.model;
  }

  private async take(timeoutMs: number): Promise<Outcome> {
    const { world, dice } = this.stage;
    const owed = new Map(this.purses.acknowledged);
    const full = dice.chance(0.15);
    const outcome = await this.call('a backup', (grid) => grid.backups.take({ timeoutMs, full }));
    if (outcome.code !== 'OK') {
      world.reach('a backup fails');
      return outcome;
    }
    const { version, bytes, uploadedBytes, removed } = outcome.value as BackupTaken;
    if (!this.watch.committed.some(({ manifest }) => manifest.version === version)) {
      throw new Violation('backups', `backup ${version} was reported, but never committed`);
    }
    this.owed.set(version, owed);
    if (uploadedBytes < bytes) world.reach('a backup reuses segments');
    if (removed.length > 0) world.reach('retention removes a backup');
    return outcome;
  }

  /** Removes the oldest backup, or only garbage, whatever the nodes are doing. It may well fail. */
  private async tidy(): Promise<void> {
    const { series, stage } = this;
    const removeOldest = async (): Promise<void> =>
      new BackupShelf(series.bucket).remove({ name: series.name, version: (await series.versions())[0] });
    await this.call('tidying', () => (stage.dice.chance(0.5) ? collectGarbage(series) : removeOldest()));
  }

  private call(subject: string, call: (grid: Grid) => Promise<unknown>): Promise<Outcome> {
    const { world, cluster, dice } = this.stage;
    const { process, grid } = dice.pick(cluster.clients);
    this.calls++;
    world.trace.print?.(`${process.machine} starts ${subject}`);
    return attemptIn(
      world,
      process,
      Infinity,
      () => subject,
      () => call(grid),
    );
  }
}
