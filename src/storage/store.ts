import { sameList } from '../schema/build-references.ts';
import { evolve } from '../schema/evolve.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { noTables } from '../schema/no-tables.ts';
import { Keeper } from './keeper.ts';
import { OrderedIndex } from './ordered-index.ts';
import { Rows } from './rows.ts';
import { Segment, type SegmentOwner } from './segment.ts';

/** All that one node has of one table. */
export class TableStore implements SegmentOwner {
  readonly table: TableModel;
  /** By partition, for those that the node leads or backs up. Undefined until a partition has had a row. */
  readonly segments: (Segment | undefined)[];
  /**
   * The dimension rows that this node's facts reach, whichever node is their home. One that is being fetched has
   * only its key. Always empty for a fact table.
   */
  readonly copies: Rows;
  /** One for each of `table.indexes` and then of `pendingIndexes`, over the partitions that the node serves. */
  indexes: readonly OrderedIndex[] = [];
  readonly keeper: Keeper;
  /** The highest `lastStamp` of the segments that the node leads or has led. */
  lastStamp: number = 0;

  constructor(table: TableModel, partitionCount: number, keeper: Keeper) {
    this.table = table;
    this.keeper = keeper;
    this.segments = Array.from<Segment | undefined>({ length: partitionCount });
    this.copies = new Rows(table);
    this.copies.addLinks();
    this.conformIndexes();
  }

  /** Follows the table to its present version. */
  conform(): void {
    for (const segment of this.segments) segment?.conform();
    this.copies.conform();
    this.copies.addLinks();
    this.conformIndexes();
  }

  segmentFor(partition: number): Segment {
    return this.segments[partition] ?? this.install(new Segment(this.table, partition));
  }

  /** Puts a segment that has no links yet where there is none, or an empty one. With a stamp, reads at earlier ones see none of its rows. */
  install(segment: Segment, stamp: number = 0): Segment {
    const former = this.segments[segment.partition];
    if (former !== undefined) {
      this.keeper.handOn(former, segment);
      segment.lastRemoval = former.lastRemoval;
    }
    this.lastStamp = Math.max(this.lastStamp, stamp);
    segment.conform();
    segment.owner = this;
    segment.installedAt = stamp;
    segment.lastStamp = Math.max(segment.lastStamp, stamp);
    return (this.segments[segment.partition] = segment);
  }

  private conformIndexes(): void {
    const { table, indexes } = this;
    this.indexes = [...table.indexes, ...table.pendingIndexes].map((columns, at) => {
      const known = table.origin === undefined ? indexes.find((each) => sameList(each.columns, columns)) : indexes[at];
      const index = known ?? new OrderedIndex(table, columns, this.segments);
      index.place(table, columns);
      index.isPartial = at >= table.indexes.length;
      return index;
    });
  }
}

/** One node's rows. */
export class Store {
  readonly partitionCount: number;
  readonly keeper: Keeper = new Keeper();
  /** Called whenever it has adopted another version of the schema. */
  readonly onAdopt: Set<() => void> = new Set();
  schema: SchemaModel = noTables();
  tables: readonly TableStore[] = [];

  constructor(schema: SchemaModel | undefined, partitionCount: number) {
    this.partitionCount = partitionCount;
    if (schema !== undefined) this.define(schema);
  }

  /** A cluster starts with no schema, and so with no tables. */
  define(schema: SchemaModel): void {
    this.schema = schema;
    this.tables = schema.stored.map((table) => new TableStore(table, this.partitionCount, this.keeper));
  }

  /**
   * Takes another version of the schema, in place. New links and indexes are left empty. Returns the segments of the
   * tables that it drops, whose rows may still count as uses of copies.
   */
  adopt(next: SchemaModel): Segment[] {
    const { schema, tables, partitionCount, keeper } = this;
    evolve(schema, next);
    for (const table of tables) table.conform();
    this.tables = schema.stored.map((table) => tables[table.index] ?? new TableStore(table, partitionCount, keeper));
    for (const listener of this.onAdopt) listener();
    return tables.flatMap(({ table, segments }) => {
      if (table.standing !== 'dropped') return [];
      const dropped = segments.filter((segment) => segment !== undefined);
      segments.fill(undefined);
      return dropped;
    });
  }

  /** Moves the segments to a new store, leaving behind copies, links, indexes and old versions. */
  rowsOnly(): Store {
    const store = new Store(this.schema, this.partitionCount);
    for (const segment of this.tables.flatMap(({ segments }) => segments)) {
      if (segment === undefined) continue;
      segment.dropLinks();
      segment.past = undefined;
      store.tables[segment.table.index].install(segment);
    }
    return store;
  }

  segmentsOf(partition: number): Segment[] {
    return this.tables.flatMap(({ segments }) => segments[partition] ?? []);
  }

  replacePartition(partition: number, segments: readonly Segment[]): void {
    for (const table of this.tables) table.segments[partition] = undefined;
    for (const segment of segments)
      if (segment.table.standing !== 'dropped') this.tables[segment.table.index].install(segment);
  }
}
