import type { TableModel } from '../schema/model.ts';
import { hashCells } from '../wire/hash.ts';
import { copyOfRows } from './segment-format.ts';
import type { Segment } from './segment.ts';
import type { Viewpoint } from './viewpoint.ts';

/** A led partition's rows at a pinned stamp: the segment itself if it has not changed since, or else a new one. */
export function segmentAt(viewpoint: Viewpoint, table: TableModel, partition: number): Segment | undefined {
  const segment = viewpoint.store.tables[table.index].segments[partition];
  if (segment === undefined || !viewpoint.differsIn(table, partition)) return segment;
  const unchanged = segment.liveSlots().filter((slot) => viewpoint.shows(segment, slot));
  const earlier = copyOfRows(segment, unchanged);
  for (const { cells, stamp } of viewpoint.among(segment, segment.past?.versions)) {
    earlier.insert(hashCells(cells, table.key), cells, stamp);
  }
  return earlier;
}
