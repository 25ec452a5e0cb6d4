import { openLink, type Link } from '../../../src/client/link/link.ts';
import { type Published, publishVersion, rollBack, type Version } from '../../../src/client/loads/publishing.ts';
import { asksHolders } from '../../../src/client/reads/routing.ts';
import { recordsIn } from '../../../src/commit/loads/published.ts';
import { PRIMARY } from '../../../src/wire/loads.ts';
import { recover, RECOVERY_MS } from '../../audit.ts';
import { attemptIn } from '../../workload/attempt.ts';
import type { Outcome } from '../../workload/calls.ts';
import type { SimClient } from '../../world/cluster.ts';
import { CLIENT_PREFIX } from '../../world/describe-frame.ts';
import { Violation } from '../../world/violation.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { type Contents, drawVersions, NAME, packVersion, TABLES, VERSIONS, WARES } from './catalogue.ts';
import { BY_WARE, drawProbe, MAKERS, type Probe, WHOLE } from './probes.ts';
import { Timeline } from './timeline.ts';

const MOST_SWAPS = 6;
const PICKS = 3;
const INTRUDER = { id: 99, tag: 0 };
/** About how many trips a publish takes, over which other calls are spread. */
const SWAP_TRIPS = 12;
const UNANSWERED = ['UNAVAILABLE', 'OUTCOME_UNKNOWN', 'CONFLICT'];
const SWAP_REFUSALS = ['STILL_REFERENCED', 'PRECONDITION_FAILED', 'NOT_FOUND'];

export const DATASETS: Feature = { name: 'datasets', share: 0.12, join: (stage) => new Publishing(stage) };

/** Publishers that race, die and roll back, beside readers of the dataset and writers of rows that refer to it. */
class Publishing implements Activity {
  readonly tables: Activity['tables'] = TABLES;
  calls: number = 0;
  private readonly stage: Stage;
  private readonly contents: readonly Contents[];
  private readonly packed: Version[] = [];
  private readonly timeline: Timeline = new Timeline();
  /** Run at the end, when it is known which swaps failed. */
  private readonly checks: (() => void)[] = [];
  private open: number = 0;
  private swapping: number = 0;
  private swapsLeft: number = MOST_SWAPS;
  private isCalm: boolean = false;

  constructor(stage: Stage) {
    this.stage = stage;
    this.contents = drawVersions(stage.dice);
  }

  async start(): Promise<void> {
    const { cluster, dice } = this.stage;
    if (dice.chance(0.5)) return;
    const probes = asksHolders(cluster.map) ? BY_WARE : [];
    if (probes.length > 0) await recover(cluster);
    // The first reads make the homes trust their holds, and the last come before the new facts have any.
    await Promise.all(probes.map((probe) => this.read(probe)));
    await this.swap(1, false);
    await Promise.all(probes.map((probe) => this.read(probe)));
  }

  drawBurst(): Burst {
    const { cluster, dice } = this.stage;
    const partition = dice.chance(0.5) ? PRIMARY : dice.int(0, cluster.shape.partitions - 1);
    return { launch: () => this.burst(), suspects: () => cluster.map.partitions[partition].inSync };
  }

  isIdle(): boolean {
    return this.open === 0;
  }

  /** With no fault, readers that run through a publish and a rollback get no error. */
  async finish(): Promise<void> {
    const { world, cluster, dice } = this.stage;
    this.isCalm = true;
    await Promise.all(WHOLE.map((probe) => this.read(probe)));
    await this.write(({ pick }, options) => pick.deleteMany({ ...options, where: {} }), []);
    for (const version of [dice.int(1, VERSIONS), undefined]) {
      this.soon(3, () => this.read(drawProbe(dice)));
      await this.swap(version, true);
    }
    await Promise.all([...WHOLE, MAKERS].map((probe) => this.read(probe)));
    const start = world.now;
    const versions = (await cluster.clients[0].grid.status()).datasets.map(({ version }) => version);
    this.timeline.check('the status', versions, start, world.now);
  }

  async inspect(): Promise<void> {
    const { cluster } = this.stage;
    const loads = cluster.map.partitions.flatMap(({ inSync }, partition) =>
      inSync.map((id) => recordsIn(cluster.nodeById(id)!.node.store!, partition).get(NAME)?.load),
    );
    if (new Set(loads).size > 1) throw new Violation('datasets', `partitions were last loaded by ${loads.join(', ')}`);
  }

  check(): void {
    for (const check of this.checks) check();
  }

  private burst(): void {
    const { dice } = this.stage;
    const swap = (): Promise<void> => this.swap(dice.chance(0.3) ? undefined : dice.int(1, VERSIONS), dice.chance(0.5));
    if (this.swapping === 0 && this.swapsLeft-- > 0) {
      this.track(swap());
      if (dice.chance(0.3)) this.soon(1, swap);
    }
    this.soon(this.swapping > 0 ? dice.int(2, 5) : 1, () => this.read(drawProbe(dice)));
    this.soon(dice.int(0, 2), () => this.writePick());
    if (dice.chance(0.3)) this.soon(1, () => this.intrude());
  }

  private soon(count: number, call: () => Promise<unknown>): void {
    for (let made = 0; made < count; made++) this.track(this.stage.world.sleep(this.drawDelay()).then(call));
  }

  private drawDelay(): number {
    return this.stage.dice.between(0, 2 * SWAP_TRIPS * this.stage.setup.latency.typicalMs);
  }

  private track(call: Promise<unknown>): void {
    this.open++;
    call.then(
      () => this.open--,
      (error: unknown) => this.stage.world.scheduler.fail(error),
    );
  }

  /** Publishes the version, or without one rolls back, from a process of its own. */
  private async swap(version: number | undefined, allowDrop: boolean): Promise<void> {
    const { world, cluster, dice } = this.stage;
    const { process, host } = world.spawn(`${CLIENT_PREFIX}${world.processes.length}`);
    const swap = this.timeline.begin(version, world.now);
    const timeoutMs = this.timeoutMs();
    const use = (link: Link): Promise<Published> =>
      version === undefined
        ? rollBack(link, NAME, (_, wanted, load) => load(this.version((swap.version = wanted.version))), {})
        : publishVersion(link, this.version(version), { allowDrop });
    const attempt = attemptIn(world, process, Infinity, String, async () => {
      const link = await openLink(host, cluster.urls, { timeoutMs });
      return use(link).finally(() => link.close());
    });
    this.swapping++;
    const dies = !this.isCalm && dice.chance(0.2);
    const outcome = await (dies ? Promise.race([attempt, world.sleep(this.drawDelay())]) : attempt);
    this.swapping--;
    world.kill(process, outcome === undefined && dice.chance(0.5));
    this.calls++;
    world.trace.print?.(`${process.machine} swaps to ${swap.version}: ${JSON.stringify(outcome)}`);
    if (outcome === undefined) return world.reach('a publisher dies');
    this.expect('a swap', outcome, SWAP_REFUSALS.slice(this.isCalm ? -1 : 0));
    if (outcome.code === 'OUTCOME_UNKNOWN') return;
    swap.end = world.now;
    swap.outcome = outcome.code === 'OK' ? 'done' : 'failed';
    if (outcome.code === 'STILL_REFERENCED') world.reach('a version would orphan a live row');
    if (outcome.code === 'CONFLICT') world.reach('a publisher loses a race');
    if (outcome.code !== 'OK') return;
    world.reach(version === undefined ? 'a dataset is rolled back' : 'a dataset is published');
    const { previous = 0 } = outcome.value as Published;
    this.checks.push(() => this.timeline.check('what a swap replaced', [previous], swap.start, swap.end, swap));
  }

  private version(number: number): Version {
    const { clients, shape } = this.stage.cluster;
    return (this.packed[number] ??= packVersion(
      clients[0].grid.schema,
      shape.partitions,
      this.contents[number],
      number,
    ));
  }

  private async read(probe: Probe): Promise<void> {
    const { world } = this.stage;
    const start = world.now;
    const outcome = await this.call(probe.name, probe.ask, []);
    if (outcome.code !== 'OK') return;
    const end = world.now;
    const shown = [...this.contents.keys()].filter((version) => probe.fits(outcome.value, this.contents[version]));
    const check = (): void =>
      this.timeline.check(`${probe.name}, ${JSON.stringify(outcome.value)},`, shown, start, end);
    check();
    this.checks.push(check);
    if (this.timeline.possible(start, end).length > 1) world.reach('a read overlaps a swap');
  }

  private writePick(): Promise<Outcome> {
    const { dice } = this.stage;
    const row = { id: dice.int(1, PICKS), wareId: dice.int(0, WARES - 1) };
    if (dice.chance(0.4)) return this.write(({ pick }, options) => pick.delete(row.id, options), []);
    return this.write(({ pick }, options) => pick.put(row, options), ['MISSING_REFERENCE']);
  }

  private async intrude(): Promise<void> {
    const { world } = this.stage;
    const start = world.now;
    const { code } = await this.write(({ maker }, options) => maker.put(INTRUDER, options), ['READ_ONLY']);
    if (code === 'READ_ONLY') world.reach('a write to a published table is refused');
    if (code === 'OK') this.timeline.check('a write to maker that succeeded', [0], start, world.now);
  }

  private write(ask: Probe['ask'], refusals: readonly string[]): Promise<Outcome> {
    return this.call('a write', ask, refusals);
  }

  private async call(name: string, ask: Probe['ask'], refusals: readonly string[]): Promise<Outcome> {
    const { world, cluster, dice } = this.stage;
    const { process, grid }: SimClient = dice.pick(cluster.clients);
    const options = { timeoutMs: this.timeoutMs() };
    world.trace.print?.(`${process.machine} starts ${name}`);
    const outcome = await attemptIn(world, process, Infinity, String, () => ask(grid.tables, options));
    this.calls++;
    world.trace.print?.(`${process.machine} ends ${name}: ${JSON.stringify(outcome)}`);
    this.expect(name, outcome, refusals);
    return outcome;
  }

  private expect(name: string, outcome: Outcome, refusals: readonly string[]): void {
    if (['OK', ...refusals, ...(this.isCalm ? [] : UNANSWERED)].includes(outcome.code)) return;
    throw new Violation(
      'datasets',
      `${name}${this.isCalm ? ', with no fault,' : ''} came to ${JSON.stringify(outcome)}`,
    );
  }

  private timeoutMs(): number {
    return this.isCalm ? RECOVERY_MS : this.stage.dice.spread(200, 5000);
  }
}
