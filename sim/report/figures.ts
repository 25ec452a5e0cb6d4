import { formatNumber } from '../../src/server/drawing/numbers.ts';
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

/** How `bytes` compares with `other`, such as `4.2× less` or `1.35× more`. */
export function formatSaving(bytes: number, other: number): string {
  if (bytes === 0 || other === 0) return bytes === other ? 'the same' : bytes === 0 ? 'all saved' : 'more';
  const factor = Math.max(bytes / other, other / bytes);
  if (factor < 1.005) return 'the same';
  return `${factor < 100 ? factor.toFixed(factor < 2 ? 2 : 1) : formatNumber(factor)}× ${bytes < other ? 'less' : 'more'}`;
}
