import type { Sample } from './findings.ts';
import type { Operator } from './operator.ts';
import type { Workload } from './workload.ts';

const SAMPLE_MS = 100;
const MOST_SAMPLES = 600;

/** Looks at the cluster at even intervals. Returns what gives the samples, once it has taken a last one. */
export function startSampling(operator: Operator, workload: Workload): () => Promise<Sample[]> {
  const { scheduler } = operator.cluster.world;
  const samples: Sample[] = [];
  const look = (): void => {
    samples.push(sampleOf(operator, workload));
    next = scheduler.after(SAMPLE_MS, look);
  };
  let next = scheduler.after(0, look);
  return async () => {
    await operator.sleep(SAMPLE_MS);
    next.task = undefined;
    return thinned(samples);
  };
}

function sampleOf({ cluster, reachable, now }: Operator, workload: Workload): Sample {
  const { members, partitions, backups } = cluster.map;
  const listed = new Set(members.filter(({ state }) => state !== 'dropped').map(({ id }) => id));
  const usable = new Set(reachable.map(({ node }) => node.id).filter((id) => listed.has(id)));
  const served = partitions.filter(({ leader }) => leader !== null && usable.has(leader));
  const wanted = Math.min(backups + 1, usable.size);
  const { succeeded, failed, slowestMs } = workload.takeTally();
  return {
    atMs: Math.round(now),
    nodes: cluster.nodes.length,
    servedPartitions: served.length,
    backedUpPartitions: served.filter(({ inSync }) => inSync.filter((id) => usable.has(id)).length >= wanted).length,
    succeeded,
    failed,
    slowestMs: Math.round(slowestMs * 10) / 10,
  };
}

/** Merges neighbours, keeping the worst of each, so that a long scenario hides no outage. */
function thinned(samples: readonly Sample[]): Sample[] {
  const size = Math.ceil(samples.length / MOST_SAMPLES);
  const merged: Sample[] = [];
  for (let start = 0; start < samples.length; start += size) {
    merged.push(
      samples.slice(start, start + size).reduce((earlier, later) => ({
        atMs: later.atMs,
        nodes: Math.min(earlier.nodes, later.nodes),
        servedPartitions: Math.min(earlier.servedPartitions, later.servedPartitions),
        backedUpPartitions: Math.min(earlier.backedUpPartitions, later.backedUpPartitions),
        succeeded: earlier.succeeded + later.succeeded,
        failed: earlier.failed + later.failed,
        slowestMs: Math.max(earlier.slowestMs, later.slowestMs),
      })),
    );
  }
  return merged;
}
