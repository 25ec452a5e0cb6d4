import { sum } from '../base/sum.ts';
import type { NodeStatus, TableStatus } from './api.ts';

/** Adds one figure up over these nodes, and over these tables or all. */
export function total(nodes: readonly NodeStatus[], figure: keyof TableStatus, tables?: readonly string[]): number {
  const entries = nodes.flatMap((node) => Object.entries(node.tables));
  return sum(entries.filter(([name]) => tables?.includes(name) ?? true).map(([, table]) => table[figure]));
}
