import { sum } from '../../src/base/sum.ts';
import type { NodeFindings, SizeFindings, StrategyFindings, StrategyName } from '../study/findings.ts';

export const STRATEGY_LABELS: Readonly<Record<StrategyName, string>> = {
  denormalised: 'Denormalised',
  partitioned: 'Remote joins',
  replicated: 'Full replication',
  odc: 'ODC’s rule',
  connected: 'firngrid',
};

export function strategyOf({ strategies }: SizeFindings, name: StrategyName): StrategyFindings {
  return strategies.find((strategy) => strategy.name === name)!;
}

export function bytesOf({ ledBytes, backupBytes, copyBytes }: NodeFindings): number {
  return ledBytes + backupBytes + copyBytes;
}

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

/** How `bytes` compares with `other`, such as `4.2× less` or `1.35× more`. */
export function formatSaving(bytes: number, other: number): string {
  if (bytes === 0 || other === 0) return bytes === other ? 'the same' : bytes === 0 ? 'all saved' : 'more';
  const factor = Math.max(bytes / other, other / bytes);
  if (factor < 1.005) return 'the same';
  return `${factor < 100 ? factor.toFixed(factor < 2 ? 2 : 1) : formatNumber(factor)}× ${bytes < other ? 'less' : 'more'}`;
}
