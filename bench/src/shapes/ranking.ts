import { type Figure, formatNumber } from '../measure/figure.ts';
import { markdownTable } from '../measure/report.ts';
import type { Timing } from './duel.ts';

const HEADER = [
  'case',
  'feature',
  'peer',
  'times faster, by size',
  'rows',
  'µs',
  "peer's µs",
  'CPU µs',
  "peer's CPU µs",
];

function lead({ figures: [own, peer] }: Timing): number {
  return peer.value / own.value;
}

function cpu({ cpuMicros }: Figure): string {
  return formatNumber(cpuMicros!.client + cpuMicros!.server);
}

function line(sizes: readonly Timing[]): string[] {
  const { subject, feature, rows, figures } = sizes.at(-1)!;
  return [
    subject,
    feature,
    figures[1].name,
    sizes.map((timing) => Number(lead(timing).toPrecision(2))).join(' · '),
    formatNumber(rows),
    ...figures.map(({ value }) => formatNumber(value)),
    ...figures.map(cpu),
  ];
}

/** Markdown, worst first by the largest size. */
export function ranking(timings: readonly Timing[]): string[] {
  const bySubject = new Map<string, Timing[]>();
  for (const timing of timings) {
    const name = `${timing.subject}: ${timing.feature}`;
    bySubject.set(name, [...(bySubject.get(name) ?? []), timing]);
  }
  const ranked = [...bySubject.values()].toSorted((a, b) => lead(a.at(-1)!) - lead(b.at(-1)!));
  const behind = ranked.filter((sizes) => lead(sizes.at(-1)!) < 1).length;
  return [
    `At the largest size, firngrid is behind its peer in ${behind} of ${ranked.length} comparisons.`,
    markdownTable(HEADER, ranked.slice(0, behind).map(line)),
    '<details><summary>Where it is level or ahead</summary>',
    markdownTable(HEADER, ranked.slice(behind).map(line)),
    '</details>',
  ];
}
