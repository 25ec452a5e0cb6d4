import { sum } from '../base/sum.ts';
import type { TableStatus } from '../client/api-status.ts';
import type { TableModel } from '../schema/model.ts';
import { finishHash, HASH_SEED, partitionOfHash } from '../wire/hash.ts';
import type { DataSet, TableData } from './data-set.ts';
import { type Footprint, measureEntries, measureFootprint } from './footprint.ts';
import type { Layout } from './layout.ts';
import { Reach } from './reach.ts';

export interface Forecast {
  /** In the layout's order. */
  readonly nodes: readonly NodeForecast[];
  /** By table and row: how many nodes copy it. Empty for a fact table. */
  readonly holders: readonly Int32Array[];
  readonly meanNodeBytes: number;
  readonly fullestNodeBytes: number;
}

export interface NodeForecast {
  /** What `status` would report. Rows are exact, and bytes are estimates. */
  readonly tables: Readonly<Record<string, TableStatus>>;
  readonly bytes: number;
}

/** One table's rows, dealt into partitions. */
export interface Spread {
  /** By position: the hash of the row's partition columns. */
  readonly hashes: Int32Array;
  /** By partition: the positions of its rows. */
  readonly members: readonly (readonly number[])[];
}

/** The hidden entries that keep a value unique or find a row's partition. Their bytes count as their table's. */
interface Entries {
  /** By partition. */
  readonly sizes: readonly number[];
  readonly footprint: Footprint;
}

/** Works out once what no cluster size changes, and then forecasts for any layout with that many partitions. */
export class Forecaster {
  readonly dataSet: DataSet;
  /** By table, as are the next two. */
  readonly spreads: readonly Spread[];
  readonly footprints: readonly Footprint[];
  /** The rows that some fact reaches; all of them for a fact table. */
  readonly connectedRows: readonly number[];
  /** By partition, the rows of all tables. */
  readonly partitionRows: readonly number[];
  /** By table. */
  private readonly entries: readonly (readonly Entries[])[];

  constructor(dataSet: DataSet, partitions: number, measure: (data: TableData) => Footprint = measureFootprint) {
    this.dataSet = dataSet;
    this.spreads = dataSet.tables.map((data) => spreadOf(data, data.table.partitionBy, partitions));
    this.entries = dataSet.tables.map((data) =>
      data.table.entryTables.map((each) => entriesOf(data, each, partitions)),
    );
    this.footprints = dataSet.tables.map(measure);
    const everyPartition = Array.from({ length: partitions }, (_, partition) => partition);
    this.partitionRows = everyPartition.map((partition) =>
      sum(this.spreads.map(({ members }) => members[partition].length)),
    );
    const reach = new Reach(dataSet, true);
    this.reachFrom(reach, 'fact', everyPartition);
    this.connectedRows = dataSet.tables.map(({ table, size }) =>
      table.kind === 'fact' ? size : reach.counts[table.index],
    );
  }

  forecast({ nodes: count, seats }: Layout): Forecast {
    const shares = Array.from({ length: count }, () => ({ leads: [] as number[], backs: [] as number[] }));
    seats.forEach((nodes, partition) =>
      nodes.forEach((node, rank) => shares[node][rank === 0 ? 'leads' : 'backs'].push(partition)),
    );
    const [copies, guards] = [new Reach(this.dataSet, true), new Reach(this.dataSet, false)];
    const nodes = shares.map(({ leads, backs }): NodeForecast => {
      this.reachFrom(copies, 'fact', leads);
      this.reachFrom(guards, 'dimension', leads);
      const tables = this.dataSet.tables.map(({ table: { name, index } }): [string, TableStatus] => {
        const footprint = this.footprints[index];
        const sizesOf = (partitions: number[]): number[] =>
          partitions.map((partition) => this.spreads[index].members[partition].length).filter((size) => size > 0);
        const [led, backedUp] = [sizesOf(leads), sizesOf(backs)];
        const copyBytes = footprint.copies(copies.counts[index]);
        const entryBytes = this.entries[index].map(({ sizes, footprint: each }) => {
          const held = (partitions: number[]): number[] => partitions.map((at) => sizes[at]).filter((size) => size > 0);
          return sum(held(leads).map(each.led)) + sum(held(backs).map(each.backedUp));
        });
        const ownBytes = sum(led.map(footprint.led)) + sum(backedUp.map(footprint.backedUp)) + sum(entryBytes);
        const bytes = ownBytes + footprint.indexes(sum(led)) + footprint.guards(guards.counts[index]) + copyBytes;
        return [name, { led: sum(led), backedUp: sum(backedUp), copies: copies.counts[index], bytes, copyBytes }];
      });
      return { tables: Object.fromEntries(tables), bytes: sum(tables.map(([, { bytes }]) => bytes)) };
    });
    const bytes = nodes.map((node) => node.bytes);
    return {
      nodes,
      holders: copies.tallies,
      meanNodeBytes: Math.round(sum(bytes) / count),
      fullestNodeBytes: Math.max(...bytes),
    };
  }

  private reachFrom(reach: Reach, kind: 'fact' | 'dimension', partitions: readonly number[]): void {
    reach.startSet();
    for (const { index } of this.dataSet.model.tables.filter((table) => table.kind === kind)) {
      for (const partition of partitions) {
        for (const position of this.spreads[index].members[partition]) reach.add(index, position);
      }
    }
  }
}

function entriesOf(data: TableData, table: TableModel, partitions: number): Entries {
  const inOwner = (positions: readonly number[]): number[] => positions.map((at) => table.origin!.columns[at]);
  const unique = inOwner(table.key);
  const members = spreadOf(data, inOwner(table.partitionBy), partitions).members.map((positions) =>
    positions.filter((position) => !data.rows.readColumns(position + 1, unique).includes(null)),
  );
  return { sizes: members.map(({ length }) => length), footprint: measureEntries(data, table, members.flat()) };
}

function spreadOf({ rows, size }: TableData, by: readonly number[], partitions: number): Spread {
  const columns = by.map((column) => rows.columns[column]);
  const hashes = new Int32Array(size);
  const members = Array.from({ length: partitions }, (): number[] => []);
  for (let position = 0; position < size; position++) {
    let hash = HASH_SEED;
    for (const column of columns) hash = column.mixInto(hash, position + 1);
    hashes[position] = finishHash(hash);
    members[partitionOfHash(hashes[position], partitions)].push(position);
  }
  return { hashes, members };
}
