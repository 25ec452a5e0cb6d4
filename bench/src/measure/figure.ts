import { median, microsEach, type Sample } from './timing.ts';

export type TimeUnit = '/s' | 'µs' | 'ms';
export type Unit = TimeUnit | 'B';

/** What one store scored: the median of its rounds, and their range. */
export interface Figure {
  readonly name: string;
  readonly unit: Unit;
  readonly value: number;
  readonly lowest: number;
  readonly highest: number;
  /** For each operation, over all rounds. */
  readonly cpuMicros?: { readonly client: number; readonly server: number };
}

/** A line of the report. `met` is absent where there is no target. */
export interface Result {
  readonly operation: string;
  readonly firngrid: Figure;
  readonly peer?: Figure;
  readonly ratio?: number;
  readonly target?: string;
  readonly met?: boolean;
  /** The ratio and its target as times better, for a cost too. */
  readonly lead?: { readonly times: number; readonly target: number };
}

const FROM_MICROS: Readonly<Record<TimeUnit, (micros: number) => number>> = {
  '/s': (micros) => 1e6 / micros,
  µs: (micros) => micros,
  ms: (micros) => micros / 1000,
};

export function figure(name: string, values: readonly number[], unit: Unit): Figure {
  return { name, unit, value: median(values), lowest: Math.min(...values), highest: Math.max(...values) };
}

export function timedFigure(name: string, samples: readonly Sample[], unit: TimeUnit): Figure {
  const total = (field: keyof Sample): number => samples.reduce((sum, each) => sum + each[field], 0);
  const operations = total('operations');
  return {
    ...figure(name, samples.map(microsEach).map(FROM_MICROS[unit]), unit),
    cpuMicros: { client: total('clientMicros') / operations, server: total('serverMicros') / operations },
  };
}

/** The ratio is how many times better firngrid is, and should be at least `times`. */
export function timesBetter(operation: string, firngrid: Figure, peer: Figure, times?: number): Result {
  const ratio = firngrid.unit === '/s' ? firngrid.value / peer.value : peer.value / firngrid.value;
  const result = { operation, firngrid, peer, ratio };
  if (times === undefined) return result;
  return { ...result, target: `≥ ${times} ×`, met: ratio >= times, lead: { times: ratio, target: times } };
}

/** The ratio is firngrid's cost over the peer's, and should be at most `times`. */
export function timesTheCost(operation: string, firngrid: Figure, peer: Figure, times?: number): Result {
  const ratio = firngrid.value / peer.value;
  const result = { operation, firngrid, peer, ratio };
  if (times === undefined) return result;
  return { ...result, target: `≤ ${times} ×`, met: ratio <= times, lead: { times: 1 / ratio, target: 1 / times } };
}

export function atMost(operation: string, firngrid: Figure, limit: number): Result {
  return { operation, firngrid, target: `≤ ${formatValue(limit, firngrid.unit)}`, met: firngrid.value <= limit };
}

export function formatNumber(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

export function formatValue(value: number, unit: Unit): string {
  return unit === '/s' ? `${formatNumber(value)}/s` : `${formatNumber(value)} ${unit}`;
}
