import type { Coordinator } from '../base/coordinator.ts';
import type { Disk } from '../base/disk.ts';
import { GridError } from '../base/errors.ts';
import { mapText, parseMap } from '../cluster/map-keeper.ts';
import { mapIn } from '../partition/replay.ts';
import { type Identity, readIdentity } from '../persistence/log/folder.ts';
import { readLog } from '../persistence/log/read-log.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';

interface Testimony extends Identity {
  readonly location: string;
  readonly run: number;
  readonly map: ClusterMap | undefined;
}

/**
 * Gives a coordinator that has lost its map, or gone back to an old one, the newest that the stopped nodes' folders
 * have seen. A node logs a map before anything that it does under it, so no write was acknowledged under a later one.
 */
export async function recoverMap(coordinator: Coordinator, disks: readonly Disk[]): Promise<ClusterMap> {
  const folders: Testimony[] = [];
  for (const disk of disks) folders.push(await testimonyOf(disk));
  const map = successorOf(newestMap(folders), folders);
  const { version, text } = await coordinator.read();
  const held = version === 0 ? undefined : parseMap(text);
  if (held !== undefined && held.cluster !== map.cluster) throw refusal('the coordinator holds another cluster');
  const isUnfinished = held?.members.length === 0 && version < map.epoch;
  if (version >= map.epoch - 1 && !isUnfinished)
    throw refusal("the coordinator's map is as new as any that the folders have seen");
  // A register's version rises one swap at a time.
  for (let epoch = version + 1; epoch <= map.epoch; epoch++) {
    if (!(await coordinator.swap(epoch - 1, mapText({ ...map, epoch })))) throw refusal('the coordinator is in use');
  }
  return map;
}

async function testimonyOf(disk: Disk): Promise<Testimony> {
  const identity = await readIdentity(disk);
  if (identity === undefined) throw refusal(`${disk.location} is no node's data folder`);
  let map: ClusterMap | undefined;
  const { last } = await readLog(disk, identity.salt, (batch) => (map = mapIn(batch) ?? map));
  return { ...identity, location: disk.location, run: last.run, map };
}

function newestMap(folders: readonly Testimony[]): ClusterMap {
  const [first] = folders;
  for (const { cluster, node, location } of folders) {
    if (cluster !== first.cluster) throw refusal(`${location} and ${first.location} are of different clusters`);
    if (folders.filter((folder) => folder.node === node).length > 1) throw refusal(`node ${node} has two folders`);
  }
  const [newest] = folders.flatMap(({ map }) => map ?? []).sort((left, right) => right.epoch - left.epoch);
  if (newest === undefined) throw refusal('the folders hold no data, so remove them and start afresh');
  const missing = newest.members.find(
    ({ id, state }) => state !== 'dropped' && !folders.some(({ node }) => node === id),
  );
  if (missing !== undefined) throw refusal(`it needs the folder of node ${missing.id} too, last at ${missing.url}`);
  return newest;
}

/** Only a leader is certain to have all of its partition: it may have dropped a backup under a map that was not logged. */
function successorOf(map: ClusterMap, folders: readonly Testimony[]): ClusterMap {
  const epoch = map.epoch + 1;
  const folderOf = (id: string | null): Testimony | undefined => folders.find(({ node }) => node === id);
  const partitions = map.partitions.map(({ leader, inSync }) => ({
    leader: null,
    term: epoch,
    inSync: folderOf(leader) === undefined ? inSync : [leader!],
  }));
  const disks = (map.disks ?? []).map((disk) => ({ ...disk, run: folderOf(disk.id)?.run ?? disk.run }));
  return { ...map, epoch, members: [], partitions, disks };
}

function refusal(cause: string): GridError {
  return new GridError('SCHEMA_MISMATCH', `cannot rebuild the map: ${cause}`);
}
