import { forwardJoins } from '../workload/author.ts';
import { pointingAt } from '../workload/rows.ts';
import type { Task } from '../world/scheduler.ts';
import { holdersOf, isCountedFact, movesOf } from './openings.ts';
import { type Place, type Scene, toggled } from './scene.ts';

/** A leader does not hear that its hand-over landed, and is asked for a row that its successor has since written. */
export async function deafLeader(scene: Scene): Promise<boolean> {
  const { world, dice, author } = scene;
  const move = movesOf(scene, isCountedFact).find(({ from, keepers }) => !keepers.includes(from));
  if (move === undefined) return false;
  const { table, key, partition, from, keepers } = move;
  const read = { kind: 'get', table, keys: [key], joins: [] } as const;
  await scene.readEverywhere(read);
  scene.toggle(move.toggle);
  let restore!: Task;
  if (!(await scene.ledBy(partition, keepers[0], () => (restore = scene.deafen(from))))) return true;
  const { outcome } = await scene.call(author.increment(table, key));
  if (outcome.code === 'OK') world.reach('a successor takes a write before the old leader knows of it');
  world.scheduler.after(dice.spread(20, 200), restore);
  await scene.readEverywhere(read);
  return true;
}

/** A new leader cannot reach the homes, while clients ask them who holds the rows that its facts refer to. */
export async function muteNewcomer(scene: Scene): Promise<boolean> {
  const { world, dice, running } = scene;
  const move = movesOf(scene, isCountedFact).find(({ toggle, keepers }) => keepers[0] === toggle);
  // In a smaller cluster, clients ask every node.
  if (move === undefined || running.length < 3) return false;
  const { table, partition, toggle } = move;
  const [reference] = table.references;
  scene.toggle(toggle);
  if (!(await scene.ledBy(partition, toggle))) return true;
  world.scheduler.after(dice.between(300, 600), scene.hold(toggle, running));
  world.reach('facts are sought by reference while their leader has no copies');
  const finds: Promise<unknown>[] = [];
  for (let round = 0; round < 3; round++) {
    await world.sleep(dice.between(20, 100));
    for (const key of reference.to.keys) {
      finds.push(scene.call({ kind: 'find', table, where: pointingAt(reference, key), joins: [] }));
    }
  }
  await Promise.all(finds);
  return true;
}

/** A grant is held up until its row has a new home, and arrives while the holder waits for a later version. */
export async function lateGrant(scene: Scene): Promise<boolean> {
  const { world, dice, author, cluster } = scene;
  const openings = movesOf(scene, ({ kind }) => kind === 'dimension').flatMap((move) =>
    holdersOf(scene, move)
      .filter((holder) => ![move.from, move.keepers[0], move.toggle].includes(holder))
      .map((holder) => ({ ...move, holder })),
  );
  if (openings.length === 0) return false;
  const { table, key, partition, from, keepers, holder, toggle } = dice.pick(openings);
  const { lagMs } = scene;

  // The grant leaves with the write's answer, so on a slow link it is still on its way when the client has that.
  const hasten = world.network.slow([from], [holder], lagMs);
  await scene.call(author.increment(table, key));
  const release = scene.hold(from, [holder]);
  hasten();
  scene.toggle(toggle);
  if (await scene.ledBy(partition, keepers[0])) {
    await scene.call(author.increment(table, key));
    const unslow = world.network.slow([holder], cluster.machines, 2 * lagMs);
    world.scheduler.after(lagMs, release);
    world.reach('a grant arrives after its row has moved and changed');
    await scene.call(author.increment(table, key));
    unslow();
    for (const { from: referrer } of table.referrers) {
      await scene.call({ kind: 'getMany', table: referrer, keys: referrer.keys, joins: forwardJoins(referrer) });
    }
  }
  release();
  return true;
}

/** A leader's call to a recruit is held up until the partition has another leader, which has recruited the same node. */
export async function lateRecruiter(scene: Scene): Promise<boolean> {
  const { world, author, cluster } = scene;
  const plot = recruitments(scene).next().value;
  if (plot === undefined) return false;
  const { table, key, partition, leader, recruit, successor, leaver } = plot;
  scene.toggle(recruit);
  const isMember = (machine: string): boolean =>
    cluster.map.members.some(({ id }) => cluster.nodeById(id)?.machine === machine);
  if (!(await scene.mapWhere(() => isMember(recruit)))) return true;
  const release = scene.hold(leader, [recruit]);
  scene.toggle(successor);
  if (await scene.ledBy(partition, successor)) {
    scene.toggle(leaver);
    if (await scene.mapWhere(() => scene.keepersOf(partition).includes(recruit))) {
      world.reach('a backup hears from an earlier leader');
    }
  }
  release();
  await scene.call(author.increment(table, key));
  return true;
}

interface Recruitment extends Place {
  readonly leader: string;
  readonly recruit: string;
  readonly successor: string;
  readonly leaver: string;
}

/** Two joins and a drain, by which a partition wants the first joiner, passes to the second, and wants the first again. */
function* recruitments(scene: Scene): Generator<Recruitment, undefined> {
  const { running } = scene;
  const spares = scene.dice.shuffled(scene.cluster.freeMachines);
  const places = scene.places(({ role }) => role === 'counters');
  for (const recruit of spares) {
    const first = scene.layoutOn([...running, recruit]);
    for (const successor of spares.filter((spare) => spare !== recruit)) {
      const grown = [...running, recruit, successor];
      const second = scene.layoutOn(grown);
      for (const place of places) {
        const { partition } = place;
        const [leader] = scene.keepersOf(partition);
        const [before, after] = [first[partition], second[partition]];
        if (!before.includes(recruit) || after.includes(recruit) || after[0] !== successor) continue;
        for (const leaver of running) {
          const last = scene.layoutOn(toggled(grown, leaver))[partition];
          if (last.includes(recruit) && last[0] !== leader) yield { ...place, leader, recruit, successor, leaver };
        }
      }
    }
  }
}
