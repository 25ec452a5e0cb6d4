import { RECOVERY_MS } from '../../audit.ts';
import type { Deed } from '../../workload/calls.ts';
import type { SimClient } from '../../world/cluster.ts';
import type { Activity, Burst, Feature, Stage } from '../feature.ts';
import { ambushCommit } from './ambushes.ts';
import { Crew } from './crew.ts';
import type { Job, Play, Race } from './play.ts';
import { setTrap } from './traps.ts';

/** Faults that a play adds to the drawn ones, each aimed at a step of a commit. */
const MOST_AIMED_FAULTS = 2;

export function featureOf(name: string, share: number, write: (stage: Stage) => Play): Feature {
  return { name, share, join: (stage) => new Performance(stage, write(stage)) };
}

/** A play's part in one trial. */
class Performance implements Activity {
  readonly tables: Play['tables'];
  private readonly stage: Stage;
  private readonly play: Play;
  private readonly crew: Crew;
  private readonly hastyShare: number;
  private aimedFaults: number;
  private isHealed: boolean = false;

  constructor(stage: Stage, play: Play) {
    this.stage = stage;
    this.play = play;
    this.tables = play.tables;
    this.crew = new Crew(stage.cluster, stage.dice);
    this.hastyShare = stage.dice.pick([0, 0.1, 0.3]);
    this.aimedFaults = Math.min(stage.setup.faults, stage.dice.int(0, MOST_AIMED_FAULTS));
  }

  get calls(): number {
    return this.crew.calls;
  }

  async start(): Promise<void> {
    const { crew, play, stage } = this;
    await crew.run(play.load(), RECOVERY_MS);
    if (this.aimedFaults > 0 && stage.dice.chance(0.4)) await crew.hireMortal();
  }

  drawBurst(): Burst {
    const race = this.play.drawRace();
    return { launch: () => void this.runRace(race), suspects: () => [] };
  }

  isIdle(): boolean {
    return this.crew.open === 0;
  }

  async healed(): Promise<void> {
    this.isHealed = true;
  }

  ambush(): Promise<boolean> {
    return ambushCommit(this.stage.scene, this.crew, () => this.play.drawRace());
  }

  async finish(): Promise<void> {
    await this.runRace(this.play.drawRace());
    for (const job of this.play.audit()) await this.crew.run(job, RECOVERY_MS);
  }

  check(): void {
    this.play.check?.();
  }

  private async runRace(race: Race): Promise<void> {
    const { crew } = this;
    const { world, dice } = this.stage;
    const spanMs = world.network.latency.typicalMs * dice.spread(1, 30);
    const soon = async (run: () => Promise<unknown>): Promise<void> => {
      await world.sleep(dice.between(0, spanMs));
      await run();
    };
    const write = async (job: Job, client?: SimClient): Promise<void> => {
      const { outcome } = await this.run(job, client);
      if (job.writes && outcome.code === 'OK' && dice.chance(0.4))
        await this.run(dice.chance(0.7) ? race.witness() : race.rival());
    };
    crew.open++;
    if (race.opening !== undefined) await this.run(race.opening);
    await Promise.all([
      soon(() => this.aimedAt((client) => write(race.transaction(), client))),
      ...Array.from({ length: dice.int(1, 3) }, () => soon(() => write(race.rival()))),
      world.sleep(dice.between(0, 2 * spanMs)).then(() => soon(() => this.run(race.witness()))),
    ]);
    if (race.endsWithWitness) await this.run(race.witness());
    crew.open--;
  }

  /** Now and then the client dies as it commits, or a fault strikes the partitions that it commits in. */
  private async aimedAt(call: (client?: SimClient) => Promise<void>): Promise<void> {
    const { crew } = this;
    const { world, dice, cluster, faults } = this.stage;
    if (this.isHealed || this.aimedFaults === 0 || !dice.chance(0.4)) return call();
    const { mortal } = crew;
    const client = mortal ?? dice.pick(cluster.clients);
    const disarm = setTrap(world, client, dice.pick(['prepare', 'clear', 'commit']), ({ partition, others }) => {
      const keepers = [partition, partition, ...others].flatMap((each) => cluster.map.partitions[each].inSync);
      this.aimedFaults--;
      world.reach(mortal ? 'a client dies in the middle of a commit' : 'a fault strikes in the middle of a commit');
      world.scheduler.after(world.network.latency.typicalMs * dice.spread(0.1, 6), () =>
        mortal ? crew.kill(mortal) : faults.strike(keepers),
      );
    });
    await call(client);
    disarm();
  }

  private run(job: Job, client?: SimClient): Promise<Deed> {
    const { dice } = this.stage;
    const drawnMs = dice.chance(this.hastyShare) ? dice.spread(5, 500) : dice.between(1500, 6000);
    return this.crew.run(job, this.isHealed ? RECOVERY_MS : Math.round(drawnMs), client);
  }
}
