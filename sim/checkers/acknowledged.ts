import type { Cells } from '../../src/schema/cell.ts';
import type { Store } from '../../src/storage/store.ts';
import type { ClusterMap } from '../../src/wire/cluster-map.ts';
import { partitionOf } from '../../src/wire/hash.ts';
import type { Call } from '../workload/calls.ts';
import { rowName, targetOf } from '../workload/rows.ts';
import type { Row, Table } from '../workload/tables.ts';
import { append } from './append.ts';
import { violationIn } from './evidence.ts';
import type { Holdings } from './stores.ts';

interface Version {
  readonly stamp: number;
  readonly tag: number;
  readonly count: number;
}

interface Dependent {
  readonly call: Call;
  readonly partition: number;
  readonly stamp: number;
}

/** Looks into the stores at the moment when a write to one row is acknowledged. */
export class AcknowledgedWrites {
  /** By row name: the last acknowledged version that all in-sync nodes were seen to have, which nothing can undo. */
  private readonly settled: Map<string, Version> = new Map();
  /** By the name of a dimension row: the writes to counters that refer to it, as they always do. */
  private readonly dependents: Map<string, Dependent[]> = new Map();
  /** By partition: until when no member had a copy of it. */
  private readonly absentUntil: number[] = [];

  mapChanged({ partitions }: ClusterMap, now: number): void {
    for (const [at, { leader }] of partitions.entries()) {
      if (leader === null) this.absentUntil[at] = Infinity;
      else if (this.absentUntil[at] === Infinity) this.absentUntil[at] = now;
    }
  }

  check(call: Call, written: Row, { map, stores }: Holdings): void {
    const { table } = call.action;
    const name = rowName(table, written);
    const anyStore = [...stores.values()].find((store) => store !== undefined);
    if (anyStore === undefined) return;
    const partition = partitionOfRow(anyStore, table, written);
    const holders = map.partitions[partition].inSync.filter((id) => stores.get(id) !== undefined);
    const versions = holders.map((id) => versionIn(stores.get(id), partition, table, written));

    const behind = versions.findIndex((version) => (version?.count ?? -1) < (written.n as number));
    if (table.role === 'counters' && behind >= 0) {
      throw violationIn(call, 'no-lost-write', `node ${holders[behind]} is in sync, yet lacks an acknowledged write`);
    }

    const [version] = versions;
    if (version === undefined || versions.some((other) => other?.stamp !== version.stamp || other.tag !== version.tag))
      return;
    const earlier = this.settled.get(name);
    if (earlier !== undefined && earlier.tag !== version.tag && earlier.stamp >= version.stamp) {
      throw violationIn(call, 'stamps', `the stamp of ${name} went from ${earlier.stamp} to ${version.stamp}`);
    }
    // A later version may not be synced yet, and a power cut would undo it.
    if (version.tag !== written.tag) return;
    this.settled.set(name, version);
    if (table.role === 'counters') this.checkOrder(written, { call, partition, stamp: version.stamp });
  }

  /** A write to a dimension row is stamped above the facts that referred to it before, if any member has those. */
  private checkOrder(written: Row, write: Dependent): void {
    const { call, stamp } = write;
    const { table } = call.action;
    for (const reference of table.references) {
      append(this.dependents, rowName(reference.to, targetOf(reference, written)!), write);
    }
    const dependents = this.dependents.get(rowName(table, written)) ?? [];
    const above = dependents.find(
      (fact) => fact.call.end < call.start && fact.stamp >= stamp && !(this.absentUntil[fact.partition] > call.start),
    );
    if (above !== undefined) {
      throw violationIn(
        call,
        'stamps',
        `a dimension write got stamp ${stamp}, after one of its facts got ${above.stamp}`,
      );
    }
  }
}

export function partitionOfRow(store: Store, table: Table, row: Row): number {
  const { columns, partitionBy } = store.schema.tableByName.get(table.name)!;
  return partitionOf(columns.map(({ name }) => row[name]) as Cells, partitionBy, store.partitionCount);
}

function versionIn(store: Store | undefined, partition: number, table: Table, row: Row): Version | undefined {
  const model = store?.schema.tableByName.get(table.name);
  const segment = model && store!.tables[model.index].segments[partition];
  const slot = segment?.find(table.key.map((column) => row[column]) as Cells, segment.keyPositions);
  if (!model || !segment || !slot) return undefined;
  const [tag, count] = segment.readColumns(
    slot,
    ['tag', 'n'].map((name) => model.columnByName.get(name)!.index),
  );
  return { stamp: segment.stamps.values[slot], tag: tag as number, count: count as number };
}
