import { GridError } from '../base/errors.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { MUTATE, type Mutation } from '../wire/requests.ts';
import type { Part } from '../wire/transactions.ts';

interface Marker {
  readonly owner: string;
  readonly tables: ReadonlySet<number>;
}

const parsed = new WeakMap<Segment, { readonly changes: number; readonly marker: Marker | undefined }>();

/** Call each time that a write goes on, since another follower may take the table over while it waits. */
export function refuseFollowedMutation(store: Store, partition: number, client: string | null, write: Mutation): void {
  const marker = markerIn(store, partition);
  if (marker === undefined || marker.owner === client) return;
  if (write[0] === MUTATE.insert) for (const [table] of write[1]) refuse(store, marker, table);
  else refuse(store, marker, write[0] === MUTATE.put ? write[1][0] : write[1]);
}

/** Likewise, for a transaction or a load. */
export function refuseFollowedPart(store: Store, partition: number, client: string | null, part: Part): void {
  const marker = markerIn(store, partition);
  if (marker === undefined || marker.owner === client) return;
  for (const [table] of part[4]?.tables ?? part[0]) refuse(store, marker, table);
}

function markerIn({ schema, tables }: Store, partition: number): Marker | undefined {
  const segment = tables[schema.followed.index].segments[partition];
  if (segment === undefined) return undefined;
  if (parsed.get(segment)?.changes !== segment.changes) {
    const rows = segment.liveSlots().map((slot) => segment.read(slot) as [id: number, owner: string, body: string]);
    const row = rows.find(([id]) => id >= 0);
    const marker = row && { owner: row[1], tables: new Set(row[2].match(/\d+/g)?.map(Number)) };
    parsed.set(segment, { changes: segment.changes, marker });
  }
  return parsed.get(segment)!.marker;
}

function refuse({ tables }: Store, marker: Marker, index: number): void {
  if (!marker.tables.has(index)) return;
  const cause = 'it follows a PostgreSQL database; write there, or end that with firngrid follow --stop';
  throw new GridError('READ_ONLY', `${tables[index].table.name} is read-only: ${cause}`);
}
