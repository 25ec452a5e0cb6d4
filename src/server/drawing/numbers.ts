import { sum } from '../../base/sum.ts';

export function mean(values: readonly number[]): number {
  return share(sum(values), values.length);
}

export function most(values: readonly number[]): number {
  return values.reduce((highest, value) => Math.max(highest, value), 0);
}

export function share(part: number, whole: number): number {
  return whole === 0 ? 0 : part / whole;
}

/** Whole from 100 up, and three digits below that. */
export function formatNumber(value: number): string {
  return value.toLocaleString('en-US', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

export function formatDuration(ms: number): string {
  return ms < 1000 ? `${formatNumber(ms)} ms` : `${formatNumber(ms / 1000)} s`;
}
