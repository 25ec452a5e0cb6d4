import type { Forecaster } from '../../src/forecast/forecast.ts';
import { planLayout } from '../../src/forecast/layout.ts';
import { compareStrategies } from '../../src/forecast/strategies.ts';
import { machineAt, zoneAt } from '../world/cluster.ts';
import { urlOf } from '../world/network.ts';
import type { SizeFindings } from './findings.ts';
import { rounded } from './meter.ts';
import type { Settings } from './settings.ts';

const SIZES = [3, 16, 64, 256];

/** The five strategies on clusters of several sizes, each placed as a simulated one of that size would be. */
export function compareSizes(forecaster: Forecaster, { nodes, zones, backups, partitions }: Settings): SizeFindings[] {
  const sizes = [...new Set([...SIZES, nodes])].sort((left, right) => left - right);
  return sizes.map((size) => {
    const members = Array.from({ length: size }, (_, at) => ({
      url: urlOf(machineAt(at)),
      zone: zoneAt(at, zones) ?? null,
    }));
    const costs = compareStrategies(forecaster, planLayout({ nodes: members, backups, partitions }));
    return {
      nodes: size,
      strategies: costs.map((cost) => ({
        name: cost.name,
        copies: cost.copies,
        copyBytes: Math.round(cost.copyBytes),
        meanNodeBytes: Math.round(cost.meanNodeBytes),
        messagesPerJoin: rounded(cost.messagesPerJoin),
        writesPerDimensionUpdate: rounded(cost.writesPerDimensionUpdate),
      })),
    };
  });
}
