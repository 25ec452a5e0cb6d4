import { forwardJoins } from '../workload/author.ts';
import { isCountedFact } from './openings.ts';
import { FAILOVER_PATIENCE_MS, type Scene } from './scene.ts';

/** A leader is dropped and never learns of it, and is asked for a row that its heir has since written. */
export async function strandedLeader(scene: Scene): Promise<boolean> {
  const { world, author, running } = scene;
  const [{ table, key, partition }] = scene.places(isCountedFact);
  const [leader, heir] = scene.keepersOf(partition);
  if (heir === undefined) return false;
  const read = { kind: 'get', table, keys: [key], joins: [] } as const;
  await scene.readEverywhere(read);
  world.trace.note(`${leader} refuses dials`);
  const restore = scene.deafen(leader);
  world.network.refusing.add(leader);
  scene.dropSockets(running, leader);
  // A write that reached the old leader would wait there for its backups, and so would every read after it.
  const writer = scene.dice.pick(scene.cluster.clients);
  const release = scene.hold(writer.process.machine, [leader]);
  await scene.call(author.increment(table, key), writer, FAILOVER_PATIENCE_MS);
  await scene.readEverywhere(read);
  world.network.refusing.delete(leader);
  restore();
  release();
  return true;
}

/** Joins look for a dimension write that the home's heir never gets, and then the home crashes. */
export async function unbackedUpdate(scene: Scene): Promise<boolean> {
  const { world, author, lagMs } = scene;
  const [{ table, key, partition }] = scene.places(({ kind, role }) => kind === 'dimension' && role === 'counters');
  const [home, heir] = scene.keepersOf(partition);
  if (heir === undefined) return false;
  const [{ from: facts }] = table.referrers;

  // The heir may be a holder too, so the invalidation must reach it, and only the log entry that follows must not.
  const hasten = world.network.slow([home], [heir], lagMs);
  const written = scene.call(author.increment(table, key), undefined, 2 * lagMs);
  await world.sleep(1.6 * lagMs);
  const release = scene.hold(home, [heir]);
  const joins = forwardJoins(facts);
  await Promise.all(
    facts.keys.map((each) => scene.call({ kind: 'get', table: facts, keys: [each], joins }, undefined, lagMs)),
  );
  await written;
  scene.crashAhead(home, heir);
  hasten();
  release();
  await scene.call({ kind: 'get', table, keys: [key], joins: [] }, undefined, FAILOVER_PATIENCE_MS);
  return true;
}
