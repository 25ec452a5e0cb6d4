import type { Holder } from '../connected/holder.ts';
import type { Leaderships } from '../partition/leaderships.ts';
import type { Store } from '../storage/store.ts';
import type { TableReport } from '../wire/requests.ts';

/** For the users' tables. Each one's bytes include its unique entries and history. */
export function tableReports(store: Store, leaderships: Leaderships, holder: Holder): TableReport[] {
  const reports = store.tables.map(({ table, segments, copies, indexes }) => {
    const isDimension = table.kind === 'dimension';
    const copyBytes = isDimension ? copies.byteLength : 0;
    let bytes = copyBytes + (isDimension ? holder.guards[table.index].rows.byteLength : 0);
    let led = 0;
    let backedUp = 0;
    for (const index of indexes) bytes += index.byteLength;
    for (const segment of segments) {
      if (segment === undefined) continue;
      bytes += segment.byteLength;
      if (leaderships.byPartition[segment.partition] === undefined) backedUp += segment.size;
      else led += segment.size;
    }
    return { led, backedUp, copies: holder.copies[table.index].grantedCount, bytes, copyBytes };
  });
  for (const { origin, index } of store.schema.stored)
    if (origin !== undefined) reports[origin.table.index].bytes += reports[index].bytes;
  return store.schema.tables.map(({ index }) => reports[index]);
}
