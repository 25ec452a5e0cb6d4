import type { LocalMap } from '../../cluster/map-view.ts';
import { applyStaged } from '../../commit/apply.ts';
import { resolveReferences } from '../../commit/references.ts';
import { stagePart } from '../../commit/stage-part.ts';
import { Replica } from '../../partition/replica.ts';
import { pickCells } from '../../schema/cell.ts';
import { fitChanges } from '../../schema/fit.ts';
import type { Store } from '../../storage/store.ts';
import { ANALYTICS_TERM } from '../../wire/analytics.ts';
import type { ClusterMap, Member } from '../../wire/cluster-map.ts';
import type { TableChange } from '../../wire/transactions.ts';
import { Incarnation, type Process } from '../incarnation.ts';
import type { AppliedStamps } from './applied-stamps.ts';
import { type Feeding, MirrorThreshold } from './threshold.ts';

export interface MirrorProcess extends Process {
  readonly stamps: AppliedStamps;
  readonly id: string;
}

/**
 * An analytics node's rows, linked and served as if by the only member of a cluster. It is its own home for every
 * dimension row, but has facts only in the partitions of its `share`.
 */
export class Mirror extends Incarnation {
  readonly threshold: MirrorThreshold;

  constructor(process: MirrorProcess, map: ClusterMap, store: Store, share: ReadonlySet<number>, feeding: Feeding) {
    const { url, pid, zone = null } = process.options;
    // A home expects no declaration from a member that joined during its term.
    const self: Member = { id: process.id, since: ANALYTICS_TERM + 1, url, zone, pid, state: 'active' };
    const replicas = map.partitions.map((_, partition) => new Replica(partition));
    super(process, self, localMap(map, self), store, replicas);
    this.threshold = this.reading.threshold = new MirrorThreshold(process.stamps, share, feeding, this.work);
    this.threshold.mapChanged(map, self.id, this.leaderships.all);
  }

  /** Whether rows may change now: a copy on its way from its home would overtake the notice that it is stale. */
  get isQuiet(): boolean {
    const { holder, linker } = this.replication;
    if (!linker.isAllLinked) return false;
    for (const { doubts } of holder.copies)
      for (const { sentTerm } of doubts.values()) if (sentTerm !== 0) return false;
    return true;
  }

  /** For a map with the schema that it has. */
  follow(map: ClusterMap): void {
    this.work.addUrgent(() => {
      if (map.epoch <= this.view.map.epoch) return;
      this.adopt(localMap(map, this.view.self));
      this.threshold.mapChanged(map, this.view.self.id, this.leaderships.all);
    });
  }

  override tick(): void {
    super.tick();
    this.threshold.tick();
  }

  /** Call from a task, while it `isQuiet`. Returns how many rows changed. */
  apply(partition: number, stamp: number, logged: readonly TableChange[]): number {
    const { store } = this;
    const changes = fitChanges(store.schema, logged);
    const { holder, linker, homes } = this.replication;
    const staged = stagePart(store, partition, changes);
    resolveReferences(store, holder, partition, staged, undefined);
    applyStaged(linker, partition, staged.tables, stamp, store.schema.isMigrating);
    let count = 0;
    for (const { table, deletes } of staged.tables) {
      if (table.kind === 'dimension') homes[partition]!.forgetHolds(table.index, deletes);
    }
    for (const [table, puts, deletes] of changes) {
      count += puts.length + deletes.length;
      const { kind, key } = store.schema.stored[table];
      if (kind !== 'dimension' || holder.copies[table].rows.size === 0) continue;
      const keys = [...puts.map((row) => pickCells(row, key)), ...deletes];
      holder.invalidate({ type: 'invalidate', partition, term: ANALYTICS_TERM, table, round: 0, keys });
    }
    return count;
  }

  /** It acts for the cluster in nothing, such as expiring rows. */
  protected override get mayAct(): boolean {
    return false;
  }
}

function localMap(real: ClusterMap, self: Member): LocalMap {
  const entry = { leader: self.id, term: ANALYTICS_TERM, inSync: [self.id] };
  const { analytics: _analytics, disks: _disks, ...common } = real;
  return { ...common, backups: 0, members: [self], partitions: real.partitions.map(() => entry), real };
}
