import type { CallOptions } from '../client/cluster-link.ts';
import type { Link } from '../client/link/link.ts';
import { restoreSegments } from '../client/loads/load-segments.ts';
import type { Manifest, StoredSegment } from '../persistence/objects/manifest.ts';
import type { Series } from '../persistence/objects/series.ts';
import { withResplit } from './resplit.ts';

/** Fills a cluster's empty tables from a bucket that this process reads. Nodes that have the segments use their own. */
export async function restoreVersion(
  link: Link,
  series: Series,
  manifest: Manifest,
  options: CallOptions,
): Promise<void> {
  const { length } = link.map.partitions;
  const { kind, name } = series;
  const set = { ...manifest, read: (segment: StoredSegment) => series.download(segment, manifest.version) };
  if (length === manifest.partitions) await restoreSegments(link, { ...set, series: { kind, name } }, options);
  else await withResplit(set, length, (resplit) => restoreSegments(link, resplit, options));
}
