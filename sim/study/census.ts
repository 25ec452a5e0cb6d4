import { sumBy } from '../../src/base/sum.ts';
import type { Status } from '../../src/client/api.ts';
import type { Layout } from '../../src/forecast/layout.ts';
import type { Forecaster } from '../../src/forecast/forecast.ts';
import type { DataSet } from '../../src/forecast/data-set.ts';
import type { Store } from '../../src/storage/store.ts';
import { backupsOf } from '../../src/wire/cluster-map.ts';
import type { SimCluster } from '../world/cluster.ts';
import type { Findings, NodeFindings, TableFindings } from './findings.ts';

export type Census = Pick<Findings, 'tables' | 'nodes' | 'partitions'>;

/** What the nodes of a healthy cluster hold. `status` adds the bytes of guards, which lie outside the stores. */
export function takeCensus(cluster: SimCluster, status: Status, dataSet: DataSet, forecaster: Forecaster): Census {
  const { partitions } = cluster.map;
  const nameOf = (id: string): string => cluster.nodeById(id)!.machine;
  const storeOf = (id: string): Store => cluster.nodeById(id)!.node.store!;

  const tables = dataSet.tables.map(({ table, size }): TableFindings => {
    const names = (columns: readonly number[]): string[] => columns.map((column) => table.columns[column].name);
    return {
      name: table.name,
      kind: table.kind,
      key: names(table.key),
      partitionBy: names(table.partitionBy),
      references: table.references.map(({ name, to }) => ({ name, to: to.name })),
      rows: size,
      connectedRows: forecaster.connectedRows[table.index],
      copies: sumBy(status.nodes, ({ id }) => storeOf(id).tables[table.index].copies.size),
      bytes: sumBy(status.nodes, (node) => node.tables[table.name].bytes),
      copyBytes: sumBy(status.nodes, (node) => node.tables[table.name].copyBytes),
    };
  });

  const nodes = status.nodes.map(({ id, zone, leads, backs, tables: reports }): NodeFindings => {
    const store = storeOf(id);
    const segments = partitions.flatMap((_, partition) => store.segmentsOf(partition));
    const backups = segments.filter(({ partition }) => partitions[partition].leader !== id);
    const backupRows = sumBy(backups, ({ size }) => size);
    const backupBytes = sumBy(backups, ({ byteLength }) => byteLength);
    const copyBytes = sumBy(Object.values(reports), (report) => report.copyBytes);
    return {
      name: nameOf(id),
      zone,
      leads,
      backs,
      ledRows: sumBy(segments, ({ size }) => size) - backupRows,
      backupRows,
      copies: sumBy(store.tables, ({ copies }) => copies.size),
      ledBytes: sumBy(Object.values(reports), ({ bytes }) => bytes) - backupBytes - copyBytes,
      backupBytes,
      copyBytes,
    };
  });

  return {
    tables,
    nodes,
    partitions: partitions.map((entry, partition) => ({
      leader: nameOf(entry.leader!),
      backups: backupsOf(entry).map(nameOf),
      rows: sumBy(storeOf(entry.leader!).segmentsOf(partition), ({ size }) => size),
    })),
  };
}

/** A healthy cluster's placement, with its nodes in the order of `cluster.nodes`. */
export function layoutOf({ nodes, map }: SimCluster): Layout {
  const positions = new Map(nodes.map(({ node }, position) => [node.id, position]));
  return {
    nodes: nodes.length,
    seats: map.partitions.map((entry) => [entry.leader!, ...backupsOf(entry)].map((id) => positions.get(id)!)),
  };
}
