import type { Write } from '../workload/calls.ts';
import type { Reference, Row } from '../workload/tables.ts';
import { holdersOf, isPlain, movesOf } from './openings.ts';
import { FAILOVER_PATIENCE_MS, type Place, type Scene, toggled } from './scene.ts';

/** A row that could refer to a dimension row. */
interface Pair<Referrer extends Place> {
  readonly referrer: Referrer;
  readonly reference: Reference;
  readonly target: Place;
  readonly home: string;
}

/** A row's last reference is removed at a leader whose heir never hears of it. The row's delete races its crash. */
export async function unbackedRemoval(scene: Scene): Promise<boolean> {
  const { author, lagMs } = scene;
  const pair = pairsOf(scene, scene.places(isPlain('fact'))).find(({ referrer, target, home }) => {
    const [leader, heir] = scene.keepersOf(referrer.partition);
    const waitsForHeir = home === heir || (home === leader && scene.keepersOf(target.partition).includes(heir));
    return heir !== undefined && !waitsForHeir;
  });
  if (pair === undefined || !(await referAlone(scene, pair))) return false;
  const { referrer, reference, target } = pair;
  const [leader, heir] = scene.keepersOf(referrer.partition);
  const release = scene.hold(leader, [heir]);
  await scene.call(author.repoint(reference, referrer.key, author.otherThan(reference, target.key)), undefined, lagMs);
  await scene.call(deleting(target), undefined, lagMs);
  scene.crashAhead(leader, heir);
  release();
  const { table, key } = referrer;
  await scene.call({ kind: 'get', table, keys: [key], joins: [] }, undefined, FAILOVER_PATIENCE_MS);
  return true;
}

/** While a delete waits for one member, the row's last reference moves from that member to another. */
export async function fleeingReference(scene: Scene): Promise<boolean> {
  const pair = pairsOf(scene, movesOf(scene, isPlain('fact'))).find(({ referrer, target, home }) => {
    const { from, keepers, toggle } = referrer;
    const isBystander = home !== from && home !== keepers[0] && toggle !== from;
    return isBystander && scene.layoutOn(toggled(scene.running, toggle))[target.partition][0] === home;
  });
  if (pair === undefined || !(await referAlone(scene, pair))) return false;
  const { partition, from, keepers, toggle } = pair.referrer;
  const releases = [scene.hold(pair.home, [from])];
  const deleted = scene.call(deleting(pair.target), undefined, FAILOVER_PATIENCE_MS);
  await scene.world.sleep(scene.lagMs);
  scene.toggle(toggle);
  // The successor then reads the map late, with the delete's last question already waiting for it.
  const deafen = (): void => void releases.push(scene.deafen(keepers[0]));
  if (await scene.ledBy(partition, keepers[0], deafen)) {
    scene.world.reach('a reference moves during a delete');
    await scene.world.sleep(scene.dice.between(200, 500));
  }
  for (const release of releases) release();
  await deleted;
  return true;
}

/** A dimension write waits for a holder, and meanwhile the row that it is about to refer to is deleted. */
export async function vanishingTarget(scene: Scene): Promise<boolean> {
  const holderFor = ({ referrer, home }: Pair<Place>): string | undefined => {
    const [writer] = scene.keepersOf(referrer.partition);
    const isBystander = (holder: string): boolean => holder !== writer && holder !== home;
    return writer === home ? undefined : holdersOf(scene, referrer).find(isBystander);
  };
  const pair = pairsOf(scene, scene.places(isPlain('dimension'))).find((each) => holderFor(each) !== undefined);
  if (pair === undefined) return false;
  const { referrer, reference, target } = pair;
  const holder = holderFor(pair)!;
  await orphan(scene, target);
  const release = scene.hold(scene.keepersOf(referrer.partition)[0], [holder]);
  const repointed = scene.call(scene.author.repoint(reference, referrer.key, target.key));
  await scene.world.sleep(scene.lagMs);
  const { outcome } = await scene.call(deleting(target));
  if (outcome.code === 'OK') scene.world.reach('a row is deleted while a write to refer to it waits');
  release();
  await repointed;
  return true;
}

/**
 * A row that other dimension rows refer to is deleted, put back and referred to again. No read may follow, since that
 * would fetch the row for nodes that should have done so by themselves.
 */
export async function resurrect(scene: Scene): Promise<void> {
  const { author } = scene;
  const isReached = ({ from, to }: Reference): boolean =>
    from.kind === 'dimension' && from !== to && from.referrers.some((referrer) => referrer.from.kind === 'fact');
  const target = scene.places(({ referrers }) => referrers.some(isReached)).at(0);
  if (target === undefined) return;
  const claims = (key: Row): Write[] =>
    target.table.referrers.filter(isReached).map((reference) => author.repointAll(reference, {}, key));
  await callAll(scene, claims(target.key));
  await callAll(scene, author.releases(target));
  const { outcome } = await scene.call(deleting(target));
  if (outcome.code !== 'OK') return;
  await scene.call(author.restore(target));
  await callAll(scene, claims(target.key));
  scene.world.reach('a deleted row is put back and referred to again');
}

async function callAll(scene: Scene, writes: readonly Write[]): Promise<void> {
  await Promise.all(writes.map((write) => scene.call(write)));
}

function pairsOf<Referrer extends Place>(scene: Scene, referrers: readonly Referrer[]): Pair<Referrer>[] {
  return scene.places(isPlain('dimension')).flatMap((target) => {
    const [home] = scene.keepersOf(target.partition);
    return referrers.flatMap((referrer) => {
      const reference = referrer.table.references.find(({ to }) => to === target.table);
      return reference === undefined ? [] : [{ referrer, reference, target, home }];
    });
  });
}

/** Tries to leave the row there with nothing that refers to it. */
async function orphan(scene: Scene, target: Place): Promise<void> {
  const { table } = target;
  // With all the table's rows there, references that cannot be null have somewhere else to point.
  await callAll(
    scene,
    table.keys.map((key) => scene.author.restore({ table, key })),
  );
  await callAll(scene, scene.author.releases(target));
}

/** Tries to make the referrer the only row that refers to the target. */
async function referAlone(scene: Scene, { referrer, reference, target }: Pair<Place>): Promise<boolean> {
  await scene.call(scene.author.restore(referrer));
  await orphan(scene, target);
  const { outcome } = await scene.call(scene.author.repoint(reference, referrer.key, target.key));
  return outcome.code === 'OK';
}

function deleting({ table, key }: Place): Write {
  return { kind: 'delete', table, row: key };
}
