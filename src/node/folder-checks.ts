import { GridError } from '../base/errors.ts';
import { checkParents } from '../commit/loads/inspect.ts';
import type { Damage } from '../persistence/log/folder.ts';
import type { Store } from '../storage/store.ts';
import { type ClusterMap, diskOf, holdsData, memberById } from '../wire/cluster-map.ts';

// The ways in which a data folder and a coordinator's map may not belong together.

const RECOVER = 'rebuild the map from the data folders with `firngrid recover`';

export function withoutMap(location: string): GridError {
  return refusal(
    location,
    `belongs to a cluster of which the coordinator has no map; name the right one, or ${RECOVER}`,
  );
}

export function ofAnotherCluster(location: string): GridError {
  return refusal(location, "belongs to another cluster than the coordinator's; name the right coordinator or folder");
}

export function aheadOfMap(location: string, logged: ClusterMap, { epoch }: ClusterMap): GridError {
  return refusal(location, `has seen epoch ${logged.epoch}, but the coordinator has gone back to ${epoch}; ${RECOVER}`);
}

/** `runs` are the processes whose writes the folder has. */
export function staleness(
  location: string,
  map: ClusterMap,
  id: string,
  runs: ReadonlySet<number>,
): GridError | undefined {
  const run = diskOf(map, id)?.run;
  if (run === undefined || runs.has(run) || !isCountedOn(map, id)) return undefined;
  return refusal(
    location,
    `is an out-of-date copy: node ${id} has since run on another; use that one, or an empty folder`,
  );
}

/** Whether the cluster may take this node's word for what a partition holds, now or by a swap on its way. */
export function isCountedOn(map: ClusterMap, id: string): boolean {
  return map.schema !== null && (memberById(map, id) !== undefined || holdsData(map, id));
}

export function hasOnlyCopy({ partitions }: ClusterMap, id: string): boolean {
  return partitions.some(({ inSync }) => inSync.length === 1 && inSync[0] === id);
}

export function beyondMending({ message }: Damage): GridError {
  const remedy = 'the folder is left as it is; start the nodes that have its partitions, or restore a backup';
  return new GridError('UNAVAILABLE', `${message}, and no running node can mend it: ${remedy}`);
}

/** Each fact has its parent facts. A partition that is not in sync may predate a reference, and is replaced anyway. */
export function checkFamilies(store: Store, { partitions }: ClusterMap, id: string): void {
  for (const [partition, { inSync }] of partitions.entries()) {
    for (const segment of inSync.includes(id) ? store.segmentsOf(partition) : []) {
      for (const reference of segment.table.references) {
        if (reference.to.kind !== 'fact' || reference.standing !== undefined) continue;
        checkParents(segment, reference, store.tables[reference.to.index].segments[partition]);
      }
    }
  }
}

function refusal(location: string, problem: string): GridError {
  return new GridError('SCHEMA_MISMATCH', `the data folder ${location} ${problem}`);
}
