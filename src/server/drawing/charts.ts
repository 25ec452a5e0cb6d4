import { sum } from '../../base/sum.ts';
import { most, share } from './numbers.ts';
import { type Content, type Markup, markup } from './markup.ts';
import { legend, type Tone } from './parts.ts';

// Shapes are drawn in a square of 100 that stretches with the window. Labels are placed by percentage outside it,
// so they keep their size.

export interface Series {
  readonly label: string;
  readonly tone: Tone;
  readonly values: readonly number[];
}

/** A place along the horizontal axis, from 0 to 100. */
export interface Tick {
  readonly at: number;
  readonly label: string;
}

export interface Chart {
  readonly series: readonly Series[];
  readonly ticks: readonly Tick[];
  readonly format: (value: number) => string;
  /** The top of the scale, if not a round number above the highest value. */
  readonly top?: number;
  /** Drawn under the series, in the square. */
  readonly backdrop?: Content;
}

/** Beyond this many, gaps between columns would be thinner than a pixel. */
const MOST_SEPARATE_COLUMNS = 100;
const MOST_DOTS = 16;

/** Each series is a line through `positions`. Earlier ones are wider, so that equal lines all show. */
export function lineChart(chart: Chart, positions: readonly number[]): Markup {
  const top = chart.top ?? roundUp(most(chart.series.flatMap(({ values }) => values)));
  const lines = chart.series.map(({ tone, values }, order) => {
    const points = values.map((value, at) => markup`${positions[at]},${100 - 100 * share(value, top)} `);
    const width = 2 * (chart.series.length - order);
    const dots = points.length > MOST_DOTS ? [] : points.map((point) => markup`M${point}h0`);
    return markup`<polyline class="line ${tone}" stroke-width="${width}" points="${points}"/><path class="line ${tone}" stroke-width="${width + 5}" d="${dots}"/>`;
  });
  return framed(chart, top, lines);
}

/** A column for each position in the series, which are stacked. */
export function columnChart(chart: Chart): Markup {
  const { series } = chart;
  const count = series[0].values.length;
  const heightOf = (column: number, layers: number): number =>
    sum(series.slice(0, layers).map(({ values }) => values[column]));
  const top = chart.top ?? roundUp(most(series[0].values.map((_, column) => heightOf(column, series.length))));
  const pitch = 100 / count;
  const gap = count > MOST_SEPARATE_COLUMNS ? 0 : pitch / 10;
  const layers = series.map(({ tone, values }, layer) => {
    const columns = values.map((value, column) => {
      const [left, right] = [column * pitch + gap, (column + 1) * pitch - gap];
      const floor = 100 - 100 * share(heightOf(column, layer), top);
      return value === 0 ? [] : markup`M${left},${floor}H${right}v${-100 * share(value, top)}H${left}z`;
    });
    return markup`<path class="${tone}" d="${columns}"/>`;
  });
  return framed(chart, top, layers);
}

/** Leaves out each tick that is nearer than `distance` to the one before. */
export function spaced(ticks: readonly Tick[], distance: number): Tick[] {
  const kept: Tick[] = [];
  for (const tick of ticks) if (tick.at - (kept.at(-1)?.at ?? -Infinity) >= distance) kept.push(tick);
  return kept;
}

export function tickLabels(ticks: readonly Tick[]): Markup {
  const labels = ticks.map(({ at, label }) => markup`<span style="left:${at}%">${label}</span>`);
  return markup`<div class="ticks">${labels}</div>`;
}

/** A number at or above `value` that is round, and whose half is whole. */
export function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  const steps = unit === 1 ? [2, 4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
  return unit * steps.find((step) => unit * step >= value)!;
}

/** The same, to a tenth of the binary unit that the value will be shown in. */
export function roundUpBytes(bytes: number): number {
  const unit = [2 ** 30, 2 ** 20].find((size) => bytes >= size) ?? 2 ** 10;
  return (unit * roundUp((10 * bytes) / unit)) / 10;
}

function framed({ series, ticks, format, backdrop = [] }: Chart, top: number, shapes: Content): Markup {
  const levels = [0, 50, 100].map(
    (down) => markup`<span style="top:${down}%">${format(top * (1 - down / 100))}</span>`,
  );
  const description = series.map(({ label, values }) => `${label}, up to ${format(most(values))}`).join('; ');
  return markup`${legend(series)}<div class="chart"><div class="plot"><div class="levels">${levels}</div>
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="${description}"><path class="rule" d="M0,0H100M0,50H100M0,100H100"/>${backdrop}${shapes}</svg></div>${tickLabels(ticks)}</div>`;
}
