import { GridError } from '../../../src/base/errors.ts';
import { newestWhole, retain } from '../../../src/persistence/objects/backup-shelf.ts';
import { Draft } from '../../../src/persistence/objects/draft.ts';
import { collectGarbage } from '../../../src/persistence/objects/garbage.ts';
import { hashOf, type Manifest, type StoredSegment } from '../../../src/persistence/objects/manifest.ts';
import { Series } from '../../../src/persistence/objects/series.ts';
import type { SchemaJSON } from '../../../src/schema/json.ts';
import { SeriesWatch } from '../../checkers/backups.ts';
import { VirtualBucket } from '../../world/bucket.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';

const ROUNDS = 6;
const PARTITIONS = [0, 1, 2];
const CLUSTER = 'rivals';

/** Writers and collectors that race on a series of their own, far more closely than a cluster's backups ever do. */
export class Rivals {
  readonly bucket: VirtualBucket;
  readonly series: Series;
  readonly watch: SeriesWatch;
  private readonly world: World;
  private readonly dice: Dice;
  private readonly schema: SchemaJSON;

  constructor(world: World, dice: Dice, schema: SchemaJSON) {
    this.world = world;
    this.dice = dice;
    this.schema = schema;
    this.bucket = new VirtualBucket(world.scheduler, dice.fork());
    this.series = new Series(this.bucket.clientFor({ run: (task) => task() }), 'backup', 'main');
    this.watch = new SeriesWatch(this.bucket, this.series);
  }

  async race(): Promise<void> {
    const { bucket } = this;
    const write = (): Promise<unknown> => this.write();
    const tidy = (): Promise<unknown> => this.tidy();
    [bucket.slowRate, bucket.failureRate] = [0.1, 0.02];
    await Promise.all([write, write, write, tidy, tidy].map((work) => this.repeat(work)));
    [bucket.slowRate, bucket.failureRate] = [0, 0];
  }

  /** Segments have few possible contents, so the same bytes are often uploaded while an older copy is being removed. */
  async write(beforeCommit?: () => Promise<unknown>): Promise<Manifest> {
    const { series, dice, schema } = this;
    return Draft.during(series, await newestWhole(series), dice, async (draft) => {
      const store = async (partition: number): Promise<StoredSegment> => {
        const bytes = Uint8Array.of(partition, dice.int(0, 1));
        const same = draft.base?.segments.find(({ hash }) => hash === hashOf(bytes));
        return same ?? series.upload(draft.id, { table: 'table', partition, rows: 1 }, bytes);
      };
      const segments = await Promise.all(PARTITIONS.map(store));
      await beforeCommit?.();
      const origin = { cluster: CLUSTER, stamp: 1 };
      return draft.commit({ createdAt: 0, partitions: PARTITIONS.length, schema, tables: ['table'], segments, origin });
    });
  }

  async tidy(): Promise<void> {
    await retain(this.series, CLUSTER, 1);
    await collectGarbage(this.series);
  }

  private async repeat(work: () => Promise<unknown>): Promise<void> {
    for (let round = 0; round < ROUNDS; round++) {
      await this.world.sleep(this.dice.spread(1, 200));
      await work().catch((error: unknown) => {
        if (!(error instanceof GridError)) throw error;
      });
    }
  }
}
