import type { ErrorCode } from '../../../src/base/errors.ts';
import type { CallOptions } from '../../../src/client/cluster-link.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { orphaned } from '../../checkers/losses.ts';
import { attemptIn } from '../../workload/attempt.ts';
import type { SimNode } from '../../world/cluster.ts';
import { Violation } from '../../world/violation.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { PROBE, YARD_TABLES, YARDS, Yards, type YardTables } from './yards.ts';

type Deed = (tables: YardTables, options: CallOptions) => Promise<unknown>;
type Code = ErrorCode | 'OK';

const BURST_TIMEOUT_MS = 3000;
/** For a node to weigh its data and tell the others, or to go through its rows. */
const NOTICE_MS = 2500;
const POLL_MS = 200;
/** Less than the labels of one yard's deleted crates. */
const LEAST_FREED_BYTES = 2000;

const IN_A_RACE: readonly Code[] = [
  'OK',
  'UNAVAILABLE',
  'OUTCOME_UNKNOWN',
  'CONFLICT',
  'DUPLICATE_KEY',
  'MISSING_REFERENCE',
  'STILL_REFERENCED',
];

export const MEMORY: Feature = { name: 'memory', share: 0.08, join: (stage) => new MemoryPressure(stage) };

/** Mass deletes make rows move to other slots, under faults. Then one node has no memory for a while. */
class MemoryPressure implements Activity {
  readonly tables: Activity['tables'] = YARD_TABLES;
  calls: number = 0;
  private readonly stage: Stage;
  private readonly yards: Yards;
  /** A machine runs short, since a limit so low would also make its node drop the change feed. */
  private shortMachine: string | undefined = undefined;
  private open: number = 0;
  private visits: number | undefined = undefined;

  constructor(stage: Stage) {
    this.stage = stage;
    this.yards = new Yards(stage.setup.shape.partitions);
    stage.cluster.memoryOf = (machine) => ({
      maxBytes: () => Number.MAX_SAFE_INTEGER,
      shortage: () => (machine === this.shortMachine ? 'its machine has none left' : undefined),
    });
  }

  start(): Promise<void> {
    return this.fill(true);
  }

  drawBurst(): Burst {
    const { yards } = this;
    const { dice, cluster } = this.stage;
    const changes: Deed[] = [
      (tables, options) => yards.deleteCrates(tables, options),
      (tables, options) => yards.deleteDepots(tables, options),
      (tables, options) => yards.addCrates(tables, dice.pick(YARDS), false, options),
      (tables, options) => yards.visitDepots(tables, 0, options),
    ];
    const launch = (): void => {
      void this.call('a change', dice.pick(changes), IN_A_RACE, BURST_TIMEOUT_MS);
      void this.call(
        'a read',
        (tables, options) => yards.check(tables, undefined, options),
        IN_A_RACE,
        BURST_TIMEOUT_MS,
      );
    };
    return { launch, suspects: () => dice.pick(cluster.map.partitions).inSync };
  }

  isIdle(): boolean {
    return this.open === 0;
  }

  async healed(): Promise<void> {
    const { world, cluster, dice } = this.stage;
    const { yards } = this;
    if (orphaned(cluster).length > 0) return;
    await this.call('deleting the crates', (tables, options) => yards.deleteCrates(tables, options));
    await this.fill(false);

    const { grid } = cluster.clients[0];
    const { leader, backups } = await grid.locate('parcel', PROBE);
    const victim = cluster.nodeById(dice.pick([leader, ...backups]))!;
    const bytes = await this.crateBytesOn(victim);
    this.shortMachine = victim.machine;
    world.reach(victim.node.id === leader ? 'a leader runs out of memory' : 'a backup runs out of memory');
    await this.awaitProbe('OUT_OF_MEMORY');

    await this.call('a read of a full node', (tables, options) => yards.check(tables, undefined, options));
    await this.call('a delete from a full node', (tables, options) => yards.deleteCrates(tables, options));
    await this.call('a delete from a full node', (tables, options) => yards.deleteDepots(tables, options));
    const hasFreed = async (): Promise<boolean> => (await this.crateBytesOn(victim)) < bytes - LEAST_FREED_BYTES;
    if (!(await world.until(hasFreed, NOTICE_MS, POLL_MS))) throw new Violation('memory', 'deletes freed no memory');
    this.shortMachine = undefined;
    await this.awaitProbe('OK');
    await world.sleep(NOTICE_MS / 2);
  }

  /** A hold that did not move with its row shows only when the row changes. */
  async finish(): Promise<void> {
    await this.call('visiting the depots', (tables, options) => this.yards.visitDepots(tables, 1, options));
    this.visits = 1;
  }

  async inspect(): Promise<void> {
    const { world, cluster } = this.stage;
    if (cluster.nodes.some(({ node }) => node.store?.tables.some(({ copies }) => copies.moves > 0)))
      world.reach('copies move to free memory');
    await this.call('the last read', (tables, options) => this.yards.check(tables, this.visits, options));
  }

  private async fill(withKept: boolean): Promise<void> {
    await this.call('storing the depots', (tables, options) => this.yards.putDepots(tables, options));
    for (const yard of YARDS)
      await this.call('storing crates', (tables, options) => this.yards.addCrates(tables, yard, withKept, options));
  }

  private async crateBytesOn({ node }: SimNode): Promise<number> {
    const { nodes } = await this.stage.cluster.clients[0].grid.status();
    return nodes.find(({ id }) => id === node.id)!.tables.crate.bytes;
  }

  /** Writes until the answer is `wanted`. A write must be stored if it was taken, and not if it was refused. */
  private async awaitProbe(wanted: Code): Promise<void> {
    const probe = async (): Promise<boolean> => {
      const code = await this.call('a write', ({ parcel }, options) => parcel.put(PROBE, options), [
        'OK',
        'OUT_OF_MEMORY',
      ]);
      await this.call('a delete', async ({ parcel }, options) => {
        if ((await parcel.delete(PROBE, options)) !== (code === 'OK'))
          throw new Violation('memory', `what is stored belies a write that ended with ${code}`);
      });
      return code === wanted;
    };
    if (!(await this.stage.world.until(probe, NOTICE_MS, POLL_MS)))
      throw new Violation('memory', `no write ended with ${wanted} after the node's memory had changed`);
  }

  private async call(
    text: string,
    deed: Deed,
    allowed: readonly Code[] = ['OK'],
    timeoutMs: number = RECOVERY_MS,
  ): Promise<Code> {
    const { world, cluster, dice } = this.stage;
    const { process, grid } = dice.pick(cluster.clients);
    this.calls++;
    this.open++;
    const run = (): Promise<unknown> => deed(grid.tables as unknown as YardTables, { timeoutMs });
    const outcome = await attemptIn(world, process, RECOVERY_MS, () => text, run);
    this.open--;
    if (outcome.code !== 'OK' && !allowed.includes(outcome.code))
      world.scheduler.fail(new Violation('memory', `${text} failed with ${outcome.code}: ${outcome.message}`));
    return outcome.code;
  }
}
