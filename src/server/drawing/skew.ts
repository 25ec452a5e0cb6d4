import { counted } from '../../base/format.ts';
import { columnChart, type Tick } from './charts.ts';
import { type Markup, markup } from './markup.ts';
import { formatNumber, mean, share } from './numbers.ts';
import { type Badge, figure } from './parts.ts';

export const FULLEST_FIRST: readonly Tick[] = [
  { at: 0, label: 'fullest' },
  { at: 100, label: 'emptiest' },
];

/** Takes the rows of each partition. */
export function drawSkew(partitions: readonly number[], badges: readonly Badge[]): Markup {
  const values = partitions.toSorted((a, b) => b - a);
  const empty = values.filter((rows) => rows === 0).length;
  const chart = columnChart({
    series: [{ label: 'Rows', tone: 'blue', values }],
    ticks: FULLEST_FIRST,
    format: formatNumber,
  });
  return markup`<p>The fullest partition has ${counted(values[0], 'row')}, ${share(values[0], mean(values)).toFixed(1)} times the mean${empty === 0 ? '' : `, and ${formatNumber(empty)} have none`}. A partition is never split, so more nodes do not help a full one.</p>
${figure('Rows in each partition', badges, chart)}`;
}
