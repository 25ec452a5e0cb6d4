import type { LoadOrder, SegmentRef } from '../../wire/loads.ts';
import type { CallOptions } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { fitCluster, type Layout } from './fitting.ts';
import { type Loaded, type LoadPlan, LoadRun } from './load-run.ts';

/** Whole tables, as segments. An error that `read` throws comes out of the load unchanged. */
export interface SegmentSet<Segment extends SegmentRef> extends Layout, Pick<LoadPlan<Segment>, 'segments' | 'read'> {
  /** Where a node's own bucket may have them. */
  readonly series?: NonNullable<LoadOrder['series']>;
}

/** Fills empty tables, all or none. Rows keep their stamps. `timeoutMs` bounds each step. */
export async function restoreSegments<Segment extends SegmentRef>(
  link: Link,
  set: SegmentSet<Segment>,
  options: CallOptions = {},
): Promise<Loaded> {
  const { tables, segments, series = null } = set;
  const plan: LoadPlan<Segment> = {
    segments,
    read: (segment, obstacle) => set.read(segment, obstacle),
    checkFit: () => fitCluster(link, set, 'the backup', link.budget(options)),
    orderFor: () => ({ tables, series, publishing: null }),
  };
  return new LoadRun(link, plan, options).run();
}
