import type { SchemaModel, TableModel } from '../schema/model.ts';
import { OrderedIndex } from './ordered-index.ts';
import { Rows } from './rows.ts';
import { Segment } from './segment.ts';

/** All that one node has of one table. */
export class TableStore {
  readonly table: TableModel;
  /** By partition, for those that the node leads or backs up. Undefined until a partition has had a row. */
  readonly segments: (Segment | undefined)[];
  /**
   * The dimension rows that this node's facts reach, whichever node is their home. One that is being fetched has
   * only its key. Always empty for a fact table.
   */
  readonly copies: Rows;
  /** One for each of `table.indexes`, over the partitions that the node serves. */
  readonly indexes: readonly OrderedIndex[];

  constructor(table: TableModel, partitionCount: number) {
    this.table = table;
    this.segments = Array.from<Segment | undefined>({ length: partitionCount });
    this.copies = new Rows(table);
    this.copies.addLinks();
    this.indexes = table.indexes.map((columns) => new OrderedIndex(table, columns, this.segments));
  }

  segmentFor(partition: number): Segment {
    return (this.segments[partition] ??= new Segment(this.table, partition));
  }
}

/** One node's rows. */
export class Store {
  readonly partitionCount: number;
  schema: SchemaModel = { tables: [], tableByName: new Map() };
  tables: readonly TableStore[] = [];

  constructor(schema: SchemaModel | undefined, partitionCount: number) {
    this.partitionCount = partitionCount;
    if (schema !== undefined) this.define(schema);
  }

  /** A cluster starts with no schema, and so with no tables. */
  define(schema: SchemaModel): void {
    this.schema = schema;
    this.tables = schema.tables.map((table) => new TableStore(table, this.partitionCount));
  }

  /** Moves the segments to a new store, leaving behind copies, links, indexes and paused reads. */
  rowsOnly(): Store {
    const store = new Store(this.schema, this.partitionCount);
    for (const segment of this.tables.flatMap(({ segments }) => segments)) {
      if (segment === undefined) continue;
      segment.dropLinks();
      segment.watchers = [];
      store.tables[segment.table.index].segments[segment.partition] = segment;
    }
    return store;
  }

  segmentsOf(partition: number): Segment[] {
    return this.tables.flatMap(({ segments }) => segments[partition] ?? []);
  }

  replacePartition(partition: number, segments: readonly Segment[]): void {
    for (const table of this.tables) table.segments[partition] = undefined;
    for (const segment of segments) this.tables[segment.table.index].segments[partition] = segment;
  }
}
