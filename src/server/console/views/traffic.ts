import { sum } from '../../../base/sum.ts';
import { INSPECT, LATENCY_BOUNDS_MS, RECENT_SECONDS, type Second } from '../../../wire/inspect.ts';
import { columnChart, lineChart, roundUp, type Series, type Tick } from '../../drawing/charts.ts';
import { type Content, markup } from '../../drawing/markup.ts';
import { formatDuration, formatNumber, most } from '../../drawing/numbers.ts';
import { figure, headlines, table } from '../../drawing/parts.ts';
import { nodeName, silentNodes, unanswered, type View, type Visit } from '../view.ts';

/** The figures in words are of this many of the last seconds. */
const PRESENT_SECONDS = 5;
const TICKS: readonly Tick[] = [
  { at: 0, label: `${RECENT_SECONDS} s ago` },
  { at: 50, label: `${RECENT_SECONDS / 2} s ago` },
  { at: 100, label: 'now' },
];
const KINDS = [
  { kind: 'reads', label: 'Reads', tone: 'blue' },
  { kind: 'writes', label: 'Writes', tone: 'amber' },
] as const;

export const trafficView: View = {
  id: 'traffic',
  title: 'Traffic',
  refreshMs: 1000,
  async draw(visit: Visit): Promise<Content> {
    const answers = await visit.inspect<Second[]>([INSPECT.activity]);
    const nodes = [...answers].flatMap(([id, seconds]) => (seconds ? { id, seconds } : []));
    const seconds = Array.from({ length: RECENT_SECONDS }, (_, at) =>
      merged(nodes.flatMap((node) => node.seconds[at] ?? [])),
    );
    const series = KINDS.map(({ kind, label, tone }) => ({
      label,
      tone,
      values: seconds.map((each) => sum(each[kind])),
    }));
    const byNode = table(
      ['Node', ...KINDS.flatMap(({ label }) => [`${label} a second`, 'Median', '99th percentile'])],
      nodes.map((node) => [nodeName(visit, node.id), ...KINDS.flatMap(({ kind }) => present(node.seconds, kind))]),
    );
    return [
      silentNodes(unanswered(answers)),
      headlines(
        KINDS.map(({ kind, label }) => {
          const [rate, median, high] = present(seconds, kind);
          return { label: `${label} a second`, value: rate, detail: `Median ${median}, 99th percentile ${high}` };
        }),
      ),
      markup`<p>These are requests as nodes see them, from arrival to reply: a call that spans nodes counts once on each, and the network’s time is left out. A second with no requests is drawn at zero.</p>`,
      figure('Requests a second', [], columnChart({ series, ticks: TICKS, format: formatNumber })),
      KINDS.map(({ kind, label }) => figure(`Latency of ${label.toLowerCase()}`, [], latencies(seconds, kind))),
      figure(`Each node, over the last ${PRESENT_SECONDS} seconds`, [], byNode),
    ];
  },
};

function merged(seconds: readonly Second[]): Second {
  const added = (kind: keyof Second): number[] =>
    Array.from({ length: LATENCY_BOUNDS_MS.length + 1 }, (_, bucket) => sum(seconds.map((each) => each[kind][bucket])));
  return { reads: added('reads'), writes: added('writes') };
}

function present(seconds: readonly Second[], kind: keyof Second): [rate: string, median: string, high: string] {
  const counts = merged(seconds.slice(-PRESENT_SECONDS))[kind];
  const at = (part: number): string => (sum(counts) === 0 ? '-' : formatDuration(percentile(counts, part)));
  return [formatNumber(sum(counts) / PRESENT_SECONDS), at(0.5), at(0.99)];
}

function latencies(seconds: readonly Second[], kind: keyof Second): Content {
  const series: Series[] = [
    { label: '99th percentile', tone: 'violet', values: seconds.map((each) => percentile(each[kind], 0.99)) },
    { label: 'Median', tone: 'green', values: seconds.map((each) => percentile(each[kind], 0.5)) },
  ];
  const top = roundUp(100 * most(series[0].values)) / 100;
  const positions = seconds.map((_, at) => (100 * at) / (RECENT_SECONDS - 1));
  return markup`<div class="strips">${lineChart({ series, ticks: TICKS, format: formatDuration, top }, positions)}</div>`;
}

/** Taken to lie evenly within its bucket, as Prometheus does. It is 0 for no requests. */
export function percentile(counts: readonly number[], part: number): number {
  let rank = part * sum(counts);
  for (const [bucket, high] of LATENCY_BOUNDS_MS.entries()) {
    const low = LATENCY_BOUNDS_MS[bucket - 1] ?? 0;
    if (rank <= counts[bucket]) return rank === 0 ? low : low + ((high - low) * rank) / counts[bucket];
    rank -= counts[bucket];
  }
  return LATENCY_BOUNDS_MS.at(-1)!;
}
