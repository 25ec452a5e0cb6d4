import type { TableModel } from '../schema/model.ts';
import { hashCells } from '../wire/hash.ts';
import { Segment } from './segment.ts';
import type { Viewpoint } from './viewpoint.ts';

/** A led partition's rows at a pinned stamp: the segment itself if it has not changed since, or else a new one. */
export function segmentAt(viewpoint: Viewpoint, table: TableModel, partition: number): Segment | undefined {
  const segment = viewpoint.store.tables[table.index].segments[partition];
  if (segment === undefined || !viewpoint.differsIn(table, partition)) return segment;
  const earlier = new Segment(table, partition);
  earlier.expect(segment.size);
  for (let slot = 1; slot < segment.end; slot++) {
    if (viewpoint.shows(segment, slot)) earlier.insertCopy(segment.hashAt(slot), segment, slot);
  }
  for (const { cells, stamp } of viewpoint.among(segment, segment.past?.versions)) {
    earlier.insert(hashCells(cells, table.key), cells, stamp);
  }
  return earlier;
}
