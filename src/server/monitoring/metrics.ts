import { AggregatorRegistry, collectDefaultMetrics, Registry } from 'prom-client';
import { sum } from '../../base/sum.ts';
import type { GridNode } from '../../node/grid-node.ts';
import type { Activity } from '../../node/observation/activity.ts';
import type { Serving } from '../../node/serving.ts';
import { backupsOf } from '../../wire/cluster-map.ts';
import { LATENCY_BOUNDS_MS } from '../../wire/inspect.ts';
import { ASK, OUTCOME, type TableReport } from '../../wire/requests.ts';
import { isReady } from './probes.ts';

const PREFIX = 'firngrid_';

type Labels = Readonly<Record<string, string | number>>;
type Sample = readonly [labels: Labels, value: number, suffix?: string];

/** A metric as prom-client's registries exchange them, which is the one way to hand it a finished histogram. */
interface Family {
  readonly name: string;
  readonly help: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly aggregator: 'first';
  readonly values: readonly { readonly labels: Labels; readonly value: number; readonly metricName: string }[];
}

export const METRICS_TYPE: string = Registry.PROMETHEUS_CONTENT_TYPE;

/** Memory, processor, garbage collection and the event loop. They are watched from the first scrape on. */
const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });

/** One node's figures in Prometheus's text format. It asks no other node. */
export async function scrape(node: GridNode, activity: Activity, slowQueries: number): Promise<string> {
  const { serving } = node;
  const families = [
    family('ready', 'gauge', 'Whether the node serves.', Number(isReady(node))),
    family('connections', 'gauge', "Clients' open connections.", node.connections),
    ...requestFamilies(activity),
    family('slow_queries_total', 'counter', 'Queries that reached the threshold of the slow-query log.', slowQueries),
    ...(serving === undefined ? [] : [...mapFamilies(serving), ...dataFamilies(serving)]),
  ];
  return `${await AggregatorRegistry.aggregate([families]).metrics()}\n${await ofProcess.metrics()}`;
}

function requestFamilies({ tallies }: Activity): Family[] {
  const kinds = Object.entries(ASK)
    .map(([kind, ask]) => ({ kind, tally: tallies[ask], count: sum([...tallies[ask].byOutcome]) }))
    .filter(({ tally, count }) => tally.isQuery || count > 0);
  const counts = kinds.flatMap(({ kind, tally }) =>
    Object.entries(OUTCOME).map(([outcome, at]): Sample => [{ kind, outcome }, tally.byOutcome[at]]),
  );
  const durations = kinds.flatMap(({ kind, tally, count }): Sample[] => {
    let within = 0;
    const buckets = LATENCY_BOUNDS_MS.map((ms, at): Sample => [
      { kind, le: ms / 1000 },
      (within += tally.byLatency[at]),
      '_bucket',
    ]);
    return [
      ...buckets,
      [{ kind, le: '+Inf' }, count, '_bucket'],
      [{ kind }, tally.totalMs / 1000, '_sum'],
      [{ kind }, count, '_count'],
    ];
  });
  return [
    family('requests_total', 'counter', "Clients' requests that the node has answered.", counts),
    family('request_duration_seconds', 'histogram', 'From the arrival of a request to its reply.', durations),
  ];
}

function mapFamilies({ view: { forClients: map, self } }: Serving): Family[] {
  const members = (['active', 'draining', 'dropped'] as const).map((state): Sample => [
    { state },
    map.members.filter((member) => member.state === state).length,
  ]);
  const led = map.partitions.filter(({ leader }) => leader === self.id);
  const wanted = Math.min(map.backups, map.members.length - 1);
  const isLive = (id: string): boolean => map.members.some((member) => member.id === id && member.state !== 'dropped');
  return [
    family('node_info', 'gauge', "The node's names.", [
      [{ node: self.id, cluster: map.cluster, zone: self.zone ?? '' }, 1],
    ]),
    family('map_epoch', 'gauge', 'The version of the map that the node acts on.', map.epoch),
    family('members', 'gauge', "The cluster's members.", members),
    family('partitions', 'gauge', 'Partitions that the node holds.', [
      [{ role: 'leader' }, led.length],
      [{ role: 'backup' }, map.partitions.filter((entry) => backupsOf(entry).includes(self.id)).length],
    ]),
    family(
      'partitions_short_of_backups',
      'gauge',
      'Partitions that the node leads with fewer live backups than the cluster has room for.',
      led.filter((entry) => backupsOf(entry).filter(isLive).length < wanted).length,
    ),
    family(
      'partitions_unavailable',
      'gauge',
      "The cluster's partitions that have no leader.",
      map.partitions.filter(({ leader }) => leader === null).length,
    ),
  ];
}

function dataFamilies(serving: Serving): Family[] {
  const { settled, joinMessages, tables, memory, analytics } = serving.report();
  const { requests, refusals } = serving.intake;
  // An analytics node leads nothing, and a sum over all nodes must count each row once for each role.
  const isAnalyst = serving.reading.threshold !== undefined;
  const each = (figure: keyof TableReport, labels: Labels = {}): Sample[] =>
    serving.store.schema.tables.map(({ name }, at) => [{ table: name, ...labels }, tables[at][figure]]);
  return [
    family('settled', 'gauge', 'Whether all that the node leads is backed up and in its place.', Number(settled)),
    family('rows', 'gauge', 'Rows on the node.', [
      ...each('led', { role: isAnalyst ? 'analytics' : 'leader' }),
      ...(isAnalyst ? [] : each('backedUp', { role: 'backup' })),
      ...each('copies', { role: isAnalyst ? 'analytics_copy' : 'copy' }),
    ]),
    family('table_bytes', 'gauge', "A table's memory, with its indexes, history and copies.", each('bytes')),
    family('copy_bytes', 'gauge', "The part of a table's memory that copies take.", each('copyBytes')),
    ...(memory === undefined
      ? []
      : [
          family('memory_used_bytes', 'gauge', 'The memory that counts against the limit.', memory.usedBytes),
          family('memory_max_bytes', 'gauge', 'The limit on memory.', memory.maxBytes),
          family('memory_full', 'gauge', 'Whether writes are refused for want of memory.', Number(memory.full)),
        ]),
    family('requests_in_flight', 'gauge', 'Requests that have had no answer yet.', requests),
    family('requests_shed_total', 'counter', 'Requests that were turned away under overload.', refusals),
    family(
      'analytics_lag_seconds',
      'gauge',
      'How far each analytics node is behind this member.',
      analytics.map(({ id, lagMs }) => [{ analytics_node: id }, lagMs / 1000]),
    ),
    family('join_messages_total', 'counter', 'Messages sent to get or keep copies.', joinMessages),
  ];
}

function family(bare: string, type: Family['type'], help: string, samples: number | readonly Sample[]): Family {
  const name = PREFIX + bare;
  const all: readonly Sample[] = typeof samples === 'number' ? [[{}, samples]] : samples;
  const values = all.map(([labels, value, suffix = '']) => ({ labels, value, metricName: name + suffix }));
  return { name, help, type, aggregator: 'first', values };
}
