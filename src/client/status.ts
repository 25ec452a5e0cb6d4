import { type AnalyticsEntry, analyticsView } from '../wire/analytics.ts';
import { backupsOf, type ClusterMap, type Member } from '../wire/cluster-map.ts';
import { ASK, type NodeReport, type TableReport } from '../wire/requests.ts';
import type { AnalyticsStatus, NodeStatus, Status } from './api-status.ts';
import type { Budget, CallOptions } from './cluster-link.ts';
import { hasCode } from './link/call-error.ts';
import type { Link } from './link/link.ts';

const REPORT_PATIENCE_MS = 1000;
const MAP_PATIENCE_MS = 300;
const ROUNDS = 3;

const NO_ROWS: TableReport = { led: 0, backedUp: 0, copies: 0, bytes: 0, copyBytes: 0 };

/** Asks every member. One that cannot be reached makes the cluster unhealthy; it does not fail the call. */
export async function readStatus(link: Link, options: CallOptions | undefined): Promise<Status> {
  const budget = link.budget(options);
  for (let round = 1; ; round++) {
    const { map } = link;
    const reports = await Promise.all(
      map.members.map(({ id }) =>
        briefly(link, budget, REPORT_PATIENCE_MS, (short) => link.askNode<NodeReport>(ASK.status, id, short)),
      ),
    );
    if (link.latestEpoch > link.map.epoch || reports.every((report) => !report)) {
      await briefly(link, budget, MAP_PATIENCE_MS, (short) => link.refreshMap(short));
    }
    const outOfTime = link.host.clock.monotonic() >= budget.deadline;
    if (link.map === map || round === ROUNDS || outOfTime) return statusOf(map, reports);
  }
}

/** Undefined if no answer comes within `patienceMs`. */
async function briefly<T>(
  link: Link,
  { deadline, signal }: Budget,
  patienceMs: number,
  ask: (budget: Budget) => Promise<T>,
): Promise<T | undefined> {
  try {
    return await ask({ deadline: Math.min(deadline, link.host.clock.monotonic() + patienceMs), signal });
  } catch (error) {
    if (hasCode(error, 'UNAVAILABLE') && !link.closed && !signal?.aborted) return undefined;
    throw error;
  }
}

function statusOf(map: ClusterMap, reports: readonly (NodeReport | undefined)[]): Status {
  const unavailable = map.partitions.flatMap(({ leader }, partition) => (leader === null ? [partition] : []));
  const settled = map.members.every(
    ({ state }, at) => state === 'active' && reports[at]?.settled === true && reports[at].epoch === map.epoch,
  );
  return {
    epoch: map.epoch,
    healthy: settled && unavailable.length === 0,
    partitions: map.partitions.length,
    backups: map.backups,
    unavailable,
    datasets: reports.find((report) => report?.datasets.length)?.datasets ?? [],
    nodes: map.members.map((member, at) => nodeStatus(map, member, reports[at])),
    analytics: (map.analytics ?? []).map((entry) => analyticsStatus(map, entry, reports)),
  };
}

function analyticsStatus(
  map: ClusterMap,
  { id, url, pid, zone, state }: AnalyticsEntry,
  reports: readonly (NodeReport | undefined)[],
): AnalyticsStatus {
  const heard = reports.flatMap((report) => report?.analytics.find((each) => each.id === id) ?? []);
  const {
    stamp = null,
    lagMs = null,
    rssBytes = 0,
  } = heard.toSorted((left, right) => right.stamp - left.stamp).at(0) ?? {};
  const partitions = analyticsView(map).partitions.filter(({ leader }) => leader === id).length;
  return { id, url, pid, zone, state, partitions, stamp, lagMs, rssBytes };
}

function nodeStatus(
  map: ClusterMap,
  { id, url, pid, zone, state }: Member,
  report: NodeReport | undefined,
): NodeStatus {
  const tables = (map.schema?.tables ?? []).map(({ name }, at) => [name, { ...(report?.tables[at] ?? NO_ROWS) }]);
  return {
    id,
    url,
    pid,
    zone,
    state,
    reachable: report !== undefined,
    leads: map.partitions.filter(({ leader }) => leader === id).length,
    backs: map.partitions.filter((entry) => backupsOf(entry).includes(id)).length,
    rssBytes: report?.rssBytes ?? 0,
    memory: report?.memory ?? null,
    joinMessages: report?.joinMessages ?? 0,
    tables: Object.fromEntries(tables),
  };
}
