import { availableParallelism, cpus, totalmem, type } from 'node:os';
import { formatNumber, formatValue, type Figure, type Result } from './figure.ts';

const NONE = '–';

export function hardware(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${memory}, ${type()}, Node ${process.versions.node}`;
}

export function markdownTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function figureCell({ value, lowest, highest, unit }: Figure): string {
  const spread = lowest === highest ? '' : ` (${formatNumber(lowest)} to ${formatNumber(highest)})`;
  return formatValue(value, unit) + spread;
}

function cpuCell(figure: Figure | undefined): string {
  return figure?.cpuMicros
    ? `${formatNumber(figure.cpuMicros.client)} + ${formatNumber(figure.cpuMicros.server)}`
    : NONE;
}

export function resultsTable(results: readonly Result[], withTargets: boolean = true): string {
  const shown = (cells: readonly string[]): readonly string[] => (withTargets ? cells : cells.slice(0, -2));
  return markdownTable(
    shown(['operation', 'firngrid', 'CPU µs', 'peer', "peer's figure", "peer's CPU µs", 'ratio', 'target', 'result']),
    results.map(({ operation, firngrid, peer, ratio, target, met }) =>
      shown([
        operation,
        figureCell(firngrid),
        cpuCell(firngrid),
        peer?.name ?? NONE,
        peer ? figureCell(peer) : NONE,
        cpuCell(peer),
        ratio === undefined ? NONE : `${formatNumber(ratio)} ×`,
        target ?? NONE,
        met === undefined ? NONE : met ? 'met' : '**missed**',
      ]),
    ),
  );
}
