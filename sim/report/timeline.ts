import { type Chart, lineChart, roundUp, type Series, spaced, tickLabels } from '../../src/server/drawing/charts.ts';
import { type Content, type Markup, markup, named } from '../../src/server/drawing/markup.ts';
import { formatDuration, formatNumber, share } from '../../src/server/drawing/numbers.ts';
import { figure, type Section, table, type Tone } from '../../src/server/drawing/parts.ts';
import type { Findings, Sample, Timeline, TimelineEvent } from '../study/findings.ts';
import { describeScenario } from './verdict.ts';

/** Room for two digits in the narrowest window. Numbers that fit neither of two rows are left to the table. */
const MARK_DISTANCE = 10;

const EVENT_TONES: Readonly<Record<TimelineEvent['kind'], Tone>> = {
  step: 'grey',
  fault: 'red',
  change: 'violet',
  recovered: 'green',
};

export function timelineSection(findings: Findings): Section {
  const { timeline, setup, checks } = findings;
  const events = table(
    ['Event', 'At', 'Recovery took'],
    timeline.events.map(({ atMs, kind, text, tookMs }, at) => [
      markup`<i class="swatch ${EVENT_TONES[kind]}"></i>${at + 1}. ${named(text)}`,
      formatDuration(atMs),
      tookMs === undefined ? '' : formatDuration(tookMs),
    ]),
  );
  const results = table(
    ['Check', 'Result'],
    checks.map(({ promise, kept, detail }) => [
      markup`${promise}<small>${named(detail)}</small>`,
      kept ? markup`<b class="passed">passed</b>` : markup`<b class="failed">failed</b>`,
    ]),
  );
  const body = markup`<p>Scenario “${named(setup.scenario)}”: ${describeScenario(findings)}</p>
${figure('The cluster and its calls, with the events numbered below', ['run', 'simulated time'], [charts(timeline, setup.partitions), events])}
${figure('Checks', ['run'], results)}`;
  return { id: 'timeline', title: 'Faults and recovery', body };
}

function charts({ samples, events, durationMs }: Timeline, partitions: number): Content {
  if (samples.length === 0) return [];
  const start = samples[0].atMs;
  const span = Math.max(durationMs, samples.at(-1)!.atMs) - start;
  const positionOf = (atMs: number): number => 100 * share(atMs - start, span);
  const step = roundUp(span / 5);
  const ticks = Array.from({ length: 6 }, (_, at) => (Math.ceil(start / step) + at) * step)
    .filter((atMs) => atMs <= start + span)
    .map((atMs) => ({ at: positionOf(atMs), label: formatDuration(atMs) }));
  const marks = events
    .map(({ atMs, kind }, at) => ({ at: positionOf(atMs), label: String(at + 1), tone: EVENT_TONES[kind] }))
    .filter(({ at }) => at >= 0);
  const backdrop = marks.map(({ at, tone }) => markup`<path class="line event ${tone}" d="M${at},0V100"/>`);
  const seriesOf = (label: string, tone: Tone, valueOf: (sample: Sample) => number): Series => ({
    label,
    tone,
    values: samples.map(valueOf),
  });
  const positions = samples.map(({ atMs }) => positionOf(atMs));
  const strip = (format: Chart['format'], ...series: readonly Series[]): Markup =>
    lineChart({ series, ticks, backdrop, format }, positions);
  const strips = [
    strip(
      formatNumber,
      seriesOf('Nodes running', 'blue', ({ nodes }) => nodes),
    ),
    // As shortfalls, so that the loss of one partition in hundreds shows.
    strip(
      formatNumber,
      seriesOf(
        `Partitions at less than full strength, of ${formatNumber(partitions)}`,
        'sky',
        (sample) => partitions - sample.backedUpPartitions,
      ),
      seriesOf('Unavailable', 'red', (sample) => partitions - sample.servedPartitions),
    ),
    strip(
      formatNumber,
      seriesOf('Calls that succeeded, per sample', 'green', ({ succeeded }) => succeeded),
      seriesOf('Failed', 'red', ({ failed }) => failed),
    ),
    strip(
      formatDuration,
      seriesOf('Slowest call, shown when it ended', 'blue', ({ slowestMs }) => slowestMs),
    ),
  ];
  const upper = spaced(marks, MARK_DISTANCE);
  const lower = spaced(
    marks.filter((mark) => !upper.includes(mark)),
    MARK_DISTANCE,
  );
  return markup`<div class="strips">${strips}<div class="chart marks">${[upper, lower].map(tickLabels)}</div></div>`;
}
