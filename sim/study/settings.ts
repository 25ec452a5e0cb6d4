import { LIMITS } from '../../src/base/limits.ts';
import { DEFAULT_BACKUPS, DEFAULT_PARTITIONS } from '../../src/node/node-options.ts';
import type { ClusterOptions } from './controls.ts';

export type Settings = Required<ClusterOptions>;

export const MOST_NODES = 1024;

/** Fills in the defaults, and refuses what no cluster could be. */
export function settingsOf(options: ClusterOptions): Settings {
  return {
    seed: requireWhole('seed', options.seed ?? 1, 0, 2 ** 32 - 1),
    nodes: requireWhole('nodes', options.nodes ?? 3, 1, MOST_NODES),
    zones: requireWhole('zones', options.zones ?? 0, 0, MOST_NODES),
    backups: requireWhole('backups', options.backups ?? DEFAULT_BACKUPS, 0, LIMITS.backups),
    partitions: requireWhole('partitions', options.partitions ?? DEFAULT_PARTITIONS, 1, LIMITS.partitions),
    // With a much slower way to the coordinator, no node could keep its lease.
    latencyMs: requireWithin('latencyMs', options.latencyMs ?? 0.25, 0.01, 100),
    bandwidthMbps: requireWithin('bandwidthMbps', options.bandwidthMbps ?? 10_000, 1, 1e6),
    limitMs: requireWithin('limitMs', options.limitMs ?? 600_000, 1, Number.MAX_SAFE_INTEGER),
  };
}

export function requireWithin(name: string, value: number, least: number, most: number): number {
  if (typeof value === 'number' && value >= least && value <= most) return value;
  throw new RangeError(`${name} must be a number from ${least} to ${most}, not ${String(value)}`);
}

export function requireWhole(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new RangeError(`${name} must be a whole number from ${least} to ${most}, not ${String(value)}`);
}
