import { endangeredBy } from '../checkers/losses.ts';
import type { Write } from '../workload/calls.ts';
import type { Reference, Row } from '../workload/tables.ts';
import type { Scene } from './scene.ts';

/** A row's last reference is removed at a leader whose backups never hear of it. The row's delete races its crash. */
export async function unbackedRemoval(scene: Scene): Promise<boolean> {
  const { world, dice, author, cluster } = scene;
  const facts = scene.places(({ kind, role }) => kind === 'fact' && role === 'plain');
  const openings = scene
    .places(({ kind, role }) => kind === 'dimension' && role === 'plain')
    .flatMap((target) =>
      facts.flatMap((fact) => {
        const reference = fact.table.references.find(({ to }) => to === target.table);
        const [leader, heir] = scene.keepersOf(fact.partition);
        const [home, ...homeBackups] = scene.keepersOf(target.partition);
        const waitsForHeir = home === heir || (home === leader && homeBackups.includes(heir));
        return reference && heir !== undefined && !waitsForHeir ? [{ target, fact, reference, leader, heir }] : [];
      }),
    );
  if (openings.length === 0) return false;
  const { target, fact, reference, leader, heir } = dice.pick(openings);
  // With all its table's rows there, references that cannot be null have somewhere else to point.
  await callAll(
    scene,
    target.table.keys.map((key) => author.restore({ table: target.table, key })),
  );
  await callAll(scene, [author.restore(fact)]);
  await callAll(scene, author.releases(target));
  const { outcome } = await scene.call(author.repoint(reference, fact.key, target.key));
  if (outcome.code !== 'OK') return false;

  const release = scene.hold(leader, [heir]);
  const hasteMs = Math.ceil(20 * world.network.latency.typicalMs);
  await scene.call(author.repoint(reference, fact.key, author.otherThan(reference, target.key)), undefined, hasteMs);
  await scene.call({ kind: 'delete', table: target.table, row: target.key }, undefined, hasteMs);
  const victim = cluster.nodes.find(({ machine }) => machine === leader)!;
  if (endangeredBy(cluster, victim).length === 0) {
    for (const endpoint of world.network.endpoints) {
      if (endpoint.machine === leader && endpoint.remote === heir) world.network.drop(endpoint, 0, 0);
    }
    cluster.crash(victim);
    world.reach('a leader crashes with the removal of a reference that its backup lacks');
  }
  release();
  await scene.call({ kind: 'get', table: fact.table, keys: [fact.key], joins: [] }, undefined, 5000);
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
  const { outcome } = await scene.call({ kind: 'delete', table: target.table, row: target.key });
  if (outcome.code !== 'OK') return;
  await scene.call(author.restore(target));
  await callAll(scene, claims(target.key));
  scene.world.reach('a deleted row is put back and referred to again');
}

async function callAll(scene: Scene, writes: readonly Write[]): Promise<void> {
  await Promise.all(writes.map((write) => scene.call(write)));
}
