import { type Cell, type Cells, pickCells } from '../../src/schema/cell.ts';
import { defineSchema, dimension, fact, t } from '../../src/schema/index.ts';
import type { ReferenceModel, SchemaModel, TableModel } from '../../src/schema/model.ts';
import type { Rows } from '../../src/storage/rows.ts';
import type { Segment } from '../../src/storage/segment.ts';
import { Store } from '../../src/storage/store.ts';
import { hashCells, partitionOf } from '../../src/wire/hash.ts';

/** Every column type; nullable, composite and cyclic references; children two levels deep. */
export function shopModel(indexed: boolean, keepsHistory = false): SchemaModel {
  const kept = keepsHistory ? { history: { keep: '1d' as const } } : {};
  const indexes = <const T>(list: T[]) => (indexed ? list : []);
  return defineSchema({
    region: dimension({
      ...kept,
      columns: { id: t.int(), name: t.text().nullable(), parentId: t.int().nullable() },
      key: ['id'],
      references: { parent: { to: 'region', by: ['parentId'] } },
    }),
    customer: dimension({
      ...kept,
      columns: { id: t.text(), regionId: t.int(), rating: t.float().nullable(), since: t.date(), photo: t.bytes() },
      key: ['id'],
      references: { region: { to: 'region', by: ['regionId'] } },
      indexes: indexes([['rating'], ['photo', 'since']]),
    }),
    product: dimension({
      ...kept,
      columns: { maker: t.int(), code: t.text(), cost: t.decimal(30, 4).nullable(), specs: t.json().nullable() },
      key: ['maker', 'code'],
    }),
    order: fact({
      ...kept,
      columns: {
        id: t.int(),
        customerId: t.text().nullable(),
        placedAt: t.timestamp(),
        status: t.enum(['open', 'paid', 'åter']).nullable(),
        gift: t.boolean(),
        note: t.text().nullable(),
        serial: t.bigint().nullable(),
      },
      key: ['id'],
      references: { customer: { to: 'customer', by: ['customerId'] } },
      indexes: indexes([['customerId', 'placedAt'], ['status'], ['serial'], ['note', 'gift']]),
    }),
    line: fact({
      ...kept,
      columns: {
        orderId: t.int(),
        no: t.int(),
        maker: t.int().nullable(),
        code: t.text().nullable(),
        qty: t.int(),
        price: t.decimal(20, 2),
        weight: t.float(),
      },
      key: ['orderId', 'no'],
      partitionBy: ['orderId'],
      references: { order: { to: 'order', by: ['orderId'] }, product: { to: 'product', by: ['maker', 'code'] } },
      indexes: indexes([['code', 'maker'], ['qty', 'price'], ['weight']]),
    }),
    parcel: fact({
      ...kept,
      columns: { orderId: t.int(), id: t.int(), lineNo: t.int().nullable(), sentOn: t.date().nullable() },
      key: ['orderId', 'id'],
      partitionBy: ['orderId'],
      references: { line: { to: 'line', by: ['orderId', 'lineNo'] } },
    }),
  }).model;
}

export function nameOf(cells: Cells): string {
  return JSON.stringify(cells.map((cell) => (cell === null ? null : String(cell))));
}

/** Rows by table position and the name of their key. */
export type Tables = readonly Map<string, Cells>[];

/** The same rows as plain arrays and in a store. Every dimension row is both at home and a copy. */
export class World {
  readonly store: Store;
  readonly tables: Tables;
  readonly partitions: number[];
  /** What writes are stamped with. */
  stamp = 1;

  constructor(schema: SchemaModel, partitionCount: number) {
    this.store = new Store(schema, partitionCount);
    this.tables = schema.tables.map(() => new Map());
    this.partitions = Array.from({ length: partitionCount }, (_, partition) => partition);
  }

  table(name: string): TableModel {
    return this.store.schema.tableByName.get(name)!;
  }

  partitionOf(table: TableModel, row: Cells): number {
    return partitionOf(row, table.partitionBy, this.store.partitionCount);
  }

  /** Inserts or replaces. What the row refers to must be there. */
  put(table: TableModel, row: Cells): void {
    this.tables[table.index].set(nameOf(pickCells(row, table.key)), row);
    const segment = this.segmentOf(table, row);
    const old = segment.find(row, table.key);
    if (old !== 0) this.retire(segment, old);
    const slot = write(segment, row, this.stamp);
    this.link(segment, slot, row);
    for (const index of this.store.tables[table.index].indexes) index.add(segment, slot);
    if (table.kind === 'dimension') this.setCopy(table, row);
  }

  /** Nothing may refer to the row. */
  remove(table: TableModel, row: Cells): void {
    this.tables[table.index].delete(nameOf(pickCells(row, table.key)));
    const segment = this.segmentOf(table, row);
    const slot = segment.find(row, table.key);
    this.retire(segment, slot);
    segment.remove(slot, this.stamp);
  }

  /** Changes the copy alone, and returns its slot. */
  setCopy(table: TableModel, row: Cells): number {
    const { copies } = this.store.tables[table.index];
    const home = this.segmentOf(table, row);
    const slot = write(copies, row, home.stamps.values[home.find(row, table.key)]);
    this.link(copies, slot, row);
    return slot;
  }

  /** Leaves a copy as it is while it is being fetched, and returns its slot. */
  stripCopy(table: TableModel, row: Cells): number {
    return this.setCopy(
      table,
      row.map((cell, column): Cell => (table.key.includes(column) ? cell : null)),
    );
  }

  segmentOf(table: TableModel, row: Cells): Segment {
    const tableStore = this.store.tables[table.index];
    const partition = this.partitionOf(table, row);
    if (tableStore.segments[partition] === undefined) tableStore.segmentFor(partition).addLinks();
    return tableStore.segments[partition]!;
  }

  /** Where the rows of `table` are that rows of this partition link to. */
  linked(table: TableModel, partition: number): Rows {
    const { copies, segments } = this.store.tables[table.index];
    return table.kind === 'dimension' ? copies : segments[partition]!;
  }

  private link(rows: Rows, slot: number, row: Cells): void {
    for (const reference of rows.table.references) {
      rows.links[reference.index].values[slot] = 0;
      if (reference.columns.some((column) => row[column] === null)) continue;
      const parents = this.linked(reference.to, (rows as Segment).partition);
      const parent = parents.find(row, reference.columns);
      if (reference.to.kind === 'fact') (rows as Segment).adopt(reference, slot, parents as Segment, parent);
      else rows.links[reference.index].values[slot] = parent;
    }
  }

  private retire(segment: Segment, slot: number): void {
    const history = segment.table.history?.table;
    const from = segment.stamps.values[slot];
    if (history !== undefined && from < this.stamp) {
      const version = [...segment.read(slot), from, this.stamp, this.stamp];
      const kept = this.segmentOf(history, version);
      const keptSlot = write(kept, version, this.stamp);
      for (const index of this.store.tables[history.index].indexes) index.add(kept, keptSlot);
    }
    for (const index of this.store.tables[segment.table.index].indexes) index.remove(segment, slot);
    const isAdopted = ({ to, index }: ReferenceModel) => to.kind === 'fact' && segment.links[index].values[slot] !== 0;
    for (const reference of segment.table.references.filter(isAdopted)) {
      segment.disown(reference, slot, this.linked(reference.to, segment.partition) as Segment);
    }
  }
}

function write(rows: Rows, row: Cells, stamp: number): number {
  const slot = rows.find(row, rows.table.key);
  if (slot === 0) return rows.insert(hashCells(row, rows.table.key), row, stamp);
  rows.overwrite(slot, row, stamp);
  return slot;
}
