import { type ErrorCode, GridError } from '../base/errors.ts';
import { type Marking, readMarking } from '../schema/followed-table.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { partitionOf } from '../wire/hash.ts';
import { MUTATE, type Mutation } from '../wire/requests.ts';
import type { Part } from '../wire/transactions.ts';

interface Marker extends Marking {
  readonly owner: string;
}

const parsed = new WeakMap<Segment, { readonly changes: number; readonly marker: Marker | undefined }>();

/** For each partition in turn, the least id that hashes to it. */
export function markerIds(partitions: number): number[] {
  const ids: number[] = [];
  for (let id = 0, found = 0; found < partitions; id++) {
    const partition = partitionOf([id], [0], partitions);
    if (ids[partition] === undefined) [ids[partition], found] = [id, found + 1];
  }
  return ids;
}

/** Call each time that a write goes on, since another follower may take the table over while it waits. */
export function refuseFollowedMutation(store: Store, partition: number, client: string | null, write: Mutation): void {
  const marker = markerIn(store, partition);
  if (marker === undefined || isOwner(marker, client)) return;
  if (write[0] === MUTATE.insert) for (const [table] of write[1]) refuse(store, marker, table);
  else refuse(store, marker, write[0] === MUTATE.put ? write[1][0] : write[1]);
}

/** Likewise, for a transaction or a load. */
export function refuseFollowedPart(store: Store, partition: number, client: string | null, part: Part): void {
  const marker = markerIn(store, partition);
  if (marker === undefined || isOwner(marker, client)) return;
  for (const [table] of part[4]?.tables ?? part[0]) refuse(store, marker, table);
}

/**
 * Why the tables cannot be read at the stamp, or now: a copy had not filled them. Any partition that the node leads can
 * tell, since the markers differ only while the tables are whole. `ifPast` is the code for a copy that has ended since.
 */
export function partialCopy(
  store: Store,
  partition: number,
  client: string | null,
  tables: readonly number[],
  stamp: number = Number.MAX_SAFE_INTEGER,
  ifPast: ErrorCode = 'CONFLICT',
): GridError | undefined {
  const marker = markerIn(store, partition);
  if (marker === undefined || stamp >= marker.wholeFrom || isOwner(marker, client)) return undefined;
  const origins = tables.map((index) => store.schema.stored[index]).map((table) => table.origin?.table ?? table);
  const name = origins.find(({ index }) => marker.tables.includes(index))?.name;
  if (name === undefined) return undefined;
  return marker.wholeFrom === Infinity
    ? new GridError('UNAVAILABLE', `${name} cannot be read until firngrid follow has copied it from PostgreSQL`)
    : new GridError(ifPast, `${name} was copied from PostgreSQL after the moment that this read asks for`);
}

/** Under a token, a client's name is followed by its holder's mark. */
function isOwner({ owner }: Marker, client: string | null): boolean {
  return client?.startsWith(owner) === true;
}

function markerIn({ schema, tables }: Store, partition: number): Marker | undefined {
  const segment = tables[schema.followed.index].segments[partition];
  if (segment === undefined) return undefined;
  const known = parsed.get(segment);
  if (known?.changes === segment.changes) return known.marker;
  const rows = segment.liveSlots().map((slot) => segment.read(slot) as [id: number, owner: string, body: string]);
  const row = rows.find(([id]) => id >= 0);
  const marker = row && { owner: row[1], ...readMarking(row[2]) };
  parsed.set(segment, { changes: segment.changes, marker });
  return marker;
}

function refuse({ tables }: Store, marker: Marker, index: number): void {
  if (!marker.tables.includes(index)) return;
  const cause = 'it follows a PostgreSQL database; write there, or end that with firngrid follow --stop';
  throw new GridError('READ_ONLY', `${tables[index].table.name} is read-only: ${cause}`);
}
