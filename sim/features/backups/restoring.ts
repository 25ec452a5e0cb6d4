import type { Host } from '../../../src/base/host.ts';
import { sumBy } from '../../../src/base/sum.ts';
import { clusterBackups } from '../../../src/client/backups.ts';
import { connectThrough } from '../../../src/client/connect.ts';
import { openLink } from '../../../src/client/link/link.ts';
import { Archivist } from '../../../src/node/archive/archivist.ts';
import { GridNode } from '../../../src/node/grid-node.ts';
import { schemaFromJSON } from '../../../src/schema/index.ts';
import type { SchemaModel, TableModel } from '../../../src/schema/model.ts';
import { isLive } from '../../../src/schema/standing.ts';
import type { Version } from '../../../src/storage/past.ts';
import type { ClusterMap } from '../../../src/wire/cluster-map.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { checkSame, type Committed, holdingsIn, rowsOf } from '../../checkers/backups.ts';
import type { Holdings } from '../../checkers/stores.ts';
import { attemptIn } from '../../workload/attempt.ts';
import type { Outcome } from '../../workload/calls.ts';
import type { VirtualBucket } from '../../world/bucket.ts';
import { VirtualCoordinator } from '../../world/coordinator.ts';
import { CLIENT_PREFIX } from '../../world/describe-frame.ts';
import type { Dice } from '../../world/dice.ts';
import { urlOf } from '../../world/network.ts';
import { type Process, WALL_START } from '../../world/process.ts';
import { Violation } from '../../world/violation.ts';
import type { World } from '../../world/world.ts';

/** No simulated clock is further ahead. */
const CLOCK_MARGIN_MS = 600_000;

/** A second cluster, which has nothing of the first but its bucket. */
export class Heir {
  private readonly world: World;
  private readonly dice: Dice;
  private readonly bucket: VirtualBucket;
  private readonly backup: Committed;
  private readonly schema: SchemaModel;
  private nodes: { readonly process: Process; readonly node: GridNode; readonly url: string }[] = [];
  private map!: ClusterMap;

  constructor(world: World, dice: Dice, bucket: VirtualBucket, backup: Committed, schema: SchemaModel) {
    this.world = world;
    this.dice = dice;
    this.bucket = bucket;
    this.backup = backup;
    this.schema = schema;
  }

  /** Restores under a fault, and again if that failed. The cluster must end up equal, and then refuse another. */
  async restoreAndCompare(): Promise<void> {
    const { world, dice, bucket } = this;
    await this.start(dice.int(1, 3));
    const { process, host } = world.spawn(`${CLIENT_PREFIX}${world.processes.length}`);
    const link = await openLink(
      host,
      this.nodes.map(({ url }) => url),
      { timeoutMs: RECOVERY_MS },
    );
    const { version } = this.backup.manifest;
    const restore = (): Promise<Outcome> =>
      attemptIn(
        world,
        process,
        Infinity,
        () => 'a restore',
        () => clusterBackups(link).restore({ version }),
      );

    const crashes = this.nodes.length > 1 && dice.chance(0.5);
    const crashed = crashes && world.sleep(dice.spread(2, 400)).then(() => this.crashOne());
    if (!crashes) bucket.failureRate = dice.pick([0, 0.02]);
    const stopReading = dice.chance(0.5) ? await this.keepReading(host) : undefined;
    const first = await restore();
    bucket.failureRate = 0;
    await crashed;
    if (first.code !== 'OK') world.reach('a restore fails, and is run again');
    const second = await restore();
    const allowed = { OK: ['PRECONDITION_FAILED'], OUTCOME_UNKNOWN: ['OK', 'PRECONDITION_FAILED'] }[
      first.code as string
    ];
    if (!(allowed ?? ['OK']).includes(second.code)) {
      throw new Violation('backups', `two restores came to ${JSON.stringify(first)} and ${JSON.stringify(second)}`);
    }
    await stopReading?.();
    await this.settle();
    this.compare();
    world.reach('a backup is restored');
    for (const each of [process, ...this.nodes.map((node) => node.process)]) world.kill(each, false);
  }

  private async start(count: number): Promise<void> {
    const { world, bucket } = this;
    const coordinator = new VirtualCoordinator(world.scheduler, this.dice.fork());
    coordinator.watchers.add(({ text }) => (this.map = JSON.parse(text) as ClusterMap));
    for (let at = 0; at < count; at++) {
      const { process, host } = world.spawn(`heir${at}`);
      const url = urlOf(process.machine);
      const node = new GridNode({
        host,
        coordinator: coordinator.clientFor(process),
        url,
        pid: world.processes.length,
        partitions: this.backup.manifest.partitions,
        archive: (options) => new Archivist({ bucket: bucket.clientFor(process) }, options),
      });
      world.network.listen(process, node.accept);
      this.nodes.push({ process, node, url });
      await node.start();
    }
    await this.settle();
  }

  /** Counts the purses again and again: there must be none, or all. Returns what stops it. */
  private async keepReading(host: Host): Promise<() => Promise<void>> {
    const { world, backup } = this;
    const urls = this.nodes.map(({ url }) => url);
    const grid = await connectThrough(host, urls, {
      schema: schemaFromJSON(backup.manifest.schema),
      timeoutMs: RECOVERY_MS,
    });
    const all = sumBy(backup.manifest.segments, ({ table, rows }) => (table === 'purse' ? rows : 0));
    let isStopped = false;
    const read = async (): Promise<void> => {
      while (!isStopped) {
        const count = await grid.tables.purse.count();
        if (count !== 0 && count !== all) throw new Violation('backups', `a restore showed ${count} of ${all} purses`);
        await world.sleep(this.dice.spread(0.5, 30));
      }
    };
    const reading = read();
    return () => {
      isStopped = true;
      return reading;
    };
  }

  private crashOne(): void {
    const victim = this.dice.pick(this.nodes);
    this.world.trace.note(`${victim.process.machine} crashes`);
    this.nodes = this.nodes.filter((node) => node !== victim);
    this.world.kill(victim.process, false);
  }

  /** Until the map has stood still for a while, with each partition on two nodes if there are two. */
  private async settle(): Promise<void> {
    let seen: ClusterMap | undefined;
    const isSettled = (): boolean => {
      const { map, nodes } = this;
      const isStill = seen === map;
      seen = map;
      const isPlaced = map.partitions.every(({ inSync }) => inSync.length === Math.min(2, nodes.length));
      return isStill && isPlaced && map.members.length === nodes.length;
    };
    if (await this.world.until(isSettled, RECOVERY_MS, 300)) return;
    throw new Violation('recovery', 'the cluster that restores does not settle');
  }

  private compare(): void {
    const restored: Holdings = { map: this.map, stores: new Map(this.nodes.map(({ node }) => [node.id, node.store])) };
    const stored = holdingsIn(this.backup, this.schema, this.map);
    const soon = 1000 * (WALL_START + this.world.now + CLOCK_MARGIN_MS);
    const isDue = ({ ttlColumn }: TableModel, { cells }: Version): boolean =>
      ttlColumn !== undefined && Number(cells[ttlColumn] ?? Infinity) <= soon;
    for (const table of this.schema.stored.filter(isLive)) {
      // Rows that are due go as soon as they are restored, and take their unique entries along.
      const owner = table.origin?.table.entryTables.includes(table) ? table.origin : undefined;
      const dueEntries = (owner ? rowsOf(stored, owner.table) : [])
        .filter((row) => isDue(owner!.table, row))
        .map(({ cells }) => owner!.columns.map((column) => cells[column]).join());
      const lasts = (row: Version): boolean => !isDue(table, row) && !dueEntries.includes(row.cells.join());
      const own = this.nodes[0].node.store!.schema.stored.find(({ name }) => name === table.name)!;
      const positions = table.columns.map(({ name }) => own.columnByName.get(name)?.index ?? -1);
      const reordered = rowsOf(restored, own).map(({ cells, stamp }) => ({
        cells: positions.map((at) => cells[at] ?? null),
        stamp,
      }));
      const [actual, wanted] = [reordered, rowsOf(stored, table)].map((rows) => rows.filter(lasts));
      checkSame(`the restored ${table.name}`, actual, wanted);
    }
  }
}
