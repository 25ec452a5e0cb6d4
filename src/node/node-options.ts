import type { Coordinator } from '../base/coordinator.ts';
import type { Disk } from '../base/disk.ts';
import { GridError } from '../base/errors.ts';
import type { Host } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import type { MemoryBudget } from '../base/memory.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';
import type { Access } from '../wire/rights.ts';
import type { Routines } from './code/routines.ts';
import type { Activity } from './observation/activity.ts';
import type { Archiving } from './serving.ts';

export const DEFAULT_PARTITIONS = 256;
export const DEFAULT_BACKUPS = 1;

export interface NodeOptions {
  readonly host: Host;
  readonly coordinator: Coordinator;
  /** Where peers and clients reach this node. */
  readonly url: string;
  readonly pid: number;
  /** The procedures and jobs that it runs. */
  readonly routines?: Routines | undefined;
  readonly zone?: string | undefined;
  /** Without one, the node keeps its data in memory only. */
  readonly disk?: Disk | undefined;
  /** The size of each file of its log. */
  readonly logFileBytes?: number | undefined;
  /** The node that makes the cluster fixes these two. A later node that names other values is refused. */
  readonly partitions?: number | undefined;
  readonly backups?: number | undefined;
  /** Without this, everyone is admitted. */
  readonly access?: Access | undefined;
  /** Makes what works with the node's bucket, if it has one. */
  readonly archive?: ((options: NodeOptions) => Archiving) | undefined;
  /** Counts and times its clients' requests. */
  readonly activity?: Activity | undefined;
  /** Without one, it takes rows without limit. */
  readonly memory?: MemoryBudget | undefined;
  readonly residentBytes?: (() => number) | undefined;
  readonly log?: ((level: 'info' | 'warn', message: string) => void) | undefined;
}

export function checkOptions({ partitions = DEFAULT_PARTITIONS, backups = DEFAULT_BACKUPS }: NodeOptions): void {
  const ranges = [
    ['partitions', partitions, 1, LIMITS.partitions],
    ['backups', backups, 0, LIMITS.backups],
  ] as const;
  for (const [name, value, least, most] of ranges) {
    if (Number.isInteger(value) && value >= least && value <= most) continue;
    throw new GridError('LIMIT_EXCEEDED', `${name} must be a whole number from ${least} to ${most}, not ${value}`);
  }
}

export function mismatchWith(map: ClusterMap, { partitions, backups, disk }: NodeOptions): GridError | undefined {
  if (map.isDurable && disk === undefined) {
    const cause = 'the cluster keeps its data on disk, and a node in memory would lose its share in a power cut';
    return new GridError('SCHEMA_MISMATCH', `${cause}; give this node a data folder`);
  }
  const settings = [
    ['partitions', partitions, map.partitions.length],
    ['backups', backups, map.backups],
  ] as const;
  const clash = settings.find(([, wanted, fixed]) => wanted !== undefined && wanted !== fixed);
  if (clash === undefined) return undefined;
  const [name, wanted, fixed] = clash;
  return new GridError(
    'SCHEMA_MISMATCH',
    `the cluster was made with ${name} ${fixed}, which cannot change to ${wanted}`,
  );
}
