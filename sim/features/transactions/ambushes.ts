import type { Scene } from '../../ambushes/scene.ts';
import type { SimClient } from '../../world/cluster.ts';
import type { Crew } from './crew.ts';
import type { Job, Race } from './play.ts';
import { type Moment, setTrap, type Sighting } from './traps.ts';

/** Long enough to wait out a failover, and a dead client's locks. */
const PATIENCE_MS = 8000;
/** Partitions give up on a silent client after about two seconds. */
const GIVING_UP_MS = [1800, 3600] as const;
const TRIES = 4;

/** A transaction that has just sent a step of its commit. */
interface Quarry extends Sighting {
  readonly scene: Scene;
  readonly crew: Crew;
  readonly client: SimClient;
  /** Starts a write and a read of the same rows, through other clients. */
  readonly harass: () => void;
}

/** It begins before the step has left, and undoes its own faults. */
type Blow = (quarry: Quarry) => Promise<void>;

const BLOWS: readonly (readonly [situation: string, moments: readonly Moment[], Blow])[] = [
  ['a client dies in the middle of a commit', ['prepare', 'clear', 'commit'], deadClient],
  ['a commit arrives after its client was given up', ['clear', 'commit'], lateCommit],
  ['a decision is slow to spread', ['commit'], slowNews],
  ['a primary crashes before its decision has spread', ['commit'], fallenPrimary],
  ['a prepared partition fails over', ['clear', 'commit'], fallenParticipant],
  ['partitions move during a commit', ['prepare', 'clear', 'commit'], movedLocks],
];

/** Stops a transaction between two steps of its commit, strikes, and lets rivals and readers at its rows. */
export async function ambushCommit(scene: Scene, crew: Crew, drawRace: () => Race): Promise<boolean> {
  const { world, dice, cluster } = scene;
  const [situation, moments, blow] = dice.pick(BLOWS);
  const client = blow === deadClient ? (crew.mortal ?? (await crew.hireMortal())) : dice.pick(cluster.clients);
  const others = cluster.clients.filter((other) => other !== client);
  const start = (job: Job): void => void crew.run(job, PATIENCE_MS, dice.pick(others));
  for (let tries = 0; tries < TRIES; tries++) {
    const race = drawRace();
    if (race.opening !== undefined) await crew.run(race.opening, PATIENCE_MS);
    const harass = (): void => [race.rival(), race.witness()].forEach(start);
    let struck: Promise<void> | undefined;
    const disarm = setTrap(world, client, dice.pick(moments), (seen) => {
      world.trace.note(`ambush at a ${seen.moment}: ${situation}`);
      struck = blow({ ...seen, scene, crew, client, harass });
    });
    await crew.run(race.transaction(), PATIENCE_MS, client);
    disarm();
    if (struck === undefined) continue;
    start(race.witness());
    await struck;
    world.reach(situation);
    harass();
    return true;
  }
  return false;
}

async function deadClient({ scene, crew, client, harass }: Quarry): Promise<void> {
  await scene.world.sleep(scene.dice.spread(0.01, scene.lagMs / 5));
  crew.kill(client);
  harass();
}

async function lateCommit({ scene, client, harass }: Quarry): Promise<void> {
  const release = scene.hold(client.process.machine, scene.running);
  harass();
  await scene.world.sleep(scene.dice.between(...GIVING_UP_MS));
  release();
}

async function slowNews({ scene, machine, harass }: Quarry): Promise<void> {
  const { world, dice, lagMs, running } = scene;
  const hasten = world.network.slow([machine], running, dice.between(1, 3) * lagMs);
  for (let round = 0; round < 3; round++) {
    await world.sleep(lagMs);
    harass();
  }
  hasten();
}

/** Its heir has the decision or lacks it, as the dice fall. */
async function fallenPrimary({ scene, machine, partition, harass }: Quarry): Promise<void> {
  const { world, dice, running, lagMs } = scene;
  const heir = dice.chance(0.5) ? scene.keepersOf(partition)[1] : undefined;
  const unaware = running.filter((other) => other !== heir && (heir !== undefined || dice.chance(0.7)));
  const release = scene.hold(machine, unaware);
  await world.sleep(lagMs / 2);
  harass();
  await world.sleep(lagMs / 2);
  scene.crashAhead(machine, ...unaware);
  release();
}

async function fallenParticipant({ scene, client, machine, partition, others, harass }: Quarry): Promise<void> {
  const prepared = scene.dice.pick(others.length > 0 ? others : [partition]);
  const [leader, heir] = scene.keepersOf(prepared);
  const release = scene.hold(client.process.machine, [machine]);
  await scene.world.sleep(scene.dice.spread(0.01, scene.lagMs));
  if (heir !== undefined) scene.crashAhead(leader, heir);
  harass();
  await scene.world.sleep(scene.dice.between(0, GIVING_UP_MS[0]));
  release();
}

async function movedLocks({ scene, client, machine, harass }: Quarry): Promise<void> {
  const { world, dice, cluster, running, lagMs } = scene;
  const release = scene.hold(client.process.machine, [machine]);
  const movers = [...cluster.freeMachines, ...(running.length > 1 ? running : [])];
  await world.sleep(0.01);
  if (movers.length > 0) scene.toggle(dice.pick(movers));
  for (let round = 0; round < 2; round++) {
    await world.sleep(dice.spread(lagMs, 600));
    harass();
  }
  await world.sleep(lagMs);
  release();
}
