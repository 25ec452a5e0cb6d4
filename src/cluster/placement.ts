import HashRing from 'hashring';
import { type ClusterMap, diskOf, memberById } from '../wire/cluster-map.ts';

/** A plain walk leaves the fullest of 16 nodes at 1.5 times the mean. This cap costs few extra moves. */
const LOAD_CAP = 1.05;
const NEAR_WALK = 8;
const REMEMBERED_PLACEMENTS = 64;

/** For each partition, where it should be: positions among the occupants, the leader first. */
type Seats = readonly (readonly number[])[];

// Nodes that share a process, as in a simulation, all ask for the same placements.
const remembered = new Map<string, Seats>();

/** A node as the ring knows it: by its address, so that one which restarts gets its old partitions back. */
interface Occupant {
  readonly id: string;
  readonly url: string;
  readonly zone: string | null;
}

/** For each partition, the ids of the nodes that should have it, the leader first. Empty if no member is active. */
export function placementOf(map: ClusterMap): string[][] {
  const active = new Set(map.members.filter(({ state }) => state === 'active').map(({ id }) => id));
  const occupants = occupantsOf(map);
  const seating = seat(map, occupants);
  if (occupants.length === active.size) return seating;
  // Others take no partition over from a node that is expected back, unless that would leave it nowhere to be.
  let standIns: string[][] | undefined;
  return seating.map((ids, partition) => {
    const present = ids.filter((id) => active.has(id));
    if (present.length > 0) return present;
    standIns ??= seat(
      map,
      occupants.filter(({ id }) => active.has(id)),
    );
    return standIns[partition].slice(0, 1);
  });
}

/** As `placementOf`, but as if every node that is expected back were here. */
export function seatingOf(map: ClusterMap): string[][] {
  return seat(map, occupantsOf(map));
}

function occupantsOf(map: ClusterMap): Occupant[] {
  const seated = (map.disks ?? []).filter(({ id, isSeated }) => isSeated || memberById(map, id)?.state === 'active');
  const all = [
    ...seated.map(({ id, place, zone }) => ({ id, url: place, zone })),
    ...map.members.filter(({ id, state }) => state === 'active' && diskOf(map, id) === undefined),
  ].sort((left, right) => (left.id < right.id ? -1 : 1));
  const taken = new Set<string>();
  const named = all.map(({ id, url, zone }) => {
    const name = taken.has(url) ? id : url;
    taken.add(url);
    return { id, url: name, zone };
  });
  return named.sort((left, right) => (left.url < right.url ? -1 : 1));
}

function seat(map: ClusterMap, members: readonly Occupant[]): string[][] {
  const copies = Math.min(map.backups + 1, members.length);
  const signature = JSON.stringify([map.partitions.length, copies, members.map(({ url, zone }) => [url, zone])]);
  let seats = remembered.get(signature);
  if (seats === undefined) {
    if (remembered.size >= REMEMBERED_PLACEMENTS) remembered.clear();
    seats = walkRing(members, map.partitions.length, copies);
    remembered.set(signature, seats);
  }
  return seats.map((positions) => positions.map((position) => members[position].id));
}

function walkRing(members: readonly Occupant[], partitionCount: number, copies: number): Seats {
  const everyone = members.map((_, position) => position);
  if (members.length <= 1) return Array.from({ length: partitionCount }, () => everyone);
  const positionOf = new Map(members.map(({ url }, position) => [url, position]));
  const ring = new HashRing([...positionOf.keys()]);
  const walk = (partition: number, size: number): number[] =>
    ring.range(String(partition), size, true).map((url) => positionOf.get(url)!);
  const nearWalks = Array.from({ length: partitionCount }, (_, partition) => walk(partition, NEAR_WALK));
  const cap = Math.ceil((LOAD_CAP * partitionCount) / members.length);
  const seats: number[][] = nearWalks.map(() => []);

  for (let rank = 0; rank < copies; rank++) {
    const loads = members.map(() => 0);
    seats.forEach((taken, partition) => {
      const sharesZone = (position: number): boolean =>
        members[position].zone !== null && taken.some((other) => members[other].zone === members[position].zone);
      // A zone of its own matters more than the cap.
      const cost = (position: number): number =>
        taken.includes(position)
          ? Infinity
          : (sharesZone(position) ? partitionCount + 1 : 0) + Math.max(0, loads[position] + 1 - cap);
      const cheapest = (positions: readonly number[]): number =>
        positions.reduce((best, position) => (cost(position) < cost(best) ? position : best));
      let chosen = cheapest(nearWalks[partition]);
      if (cost(chosen) > 0 && members.length > NEAR_WALK) chosen = cheapest(walk(partition, members.length));
      taken.push(chosen);
      loads[chosen]++;
    });
  }
  return seats;
}
