import { tupleKey } from '../plan/tuple-key.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { partitionOf } from '../wire/hash.ts';
import { addTo, keyAt, type Version } from './past.ts';
import type { Rows } from './rows.ts';

export interface Put extends Version {
  readonly partition: number;
}

interface Hidden {
  readonly slots: ReadonlySet<number>;
  readonly changes: number;
}

const NONE: readonly never[] = [];

/** One table's writes that a read is to show, though they have not been made. Their rows have the stamp 0. */
export class Overlay {
  private readonly table: TableModel;
  /** Null for a delete. */
  private readonly byKey: Map<unknown, Put | null> = new Map();
  private readonly keys: Cells[];
  private readonly putsByPartition: Map<number, Put[]> = new Map();
  /** Undefined where a key does not tell its partition. */
  private readonly keysByPartition: Map<number, Cells[]> | undefined;
  private readonly byParent: Map<ReferenceModel, Map<unknown, Put[]>> = new Map();
  private readonly hidden: Map<Rows, Hidden> = new Map();

  constructor(table: TableModel, puts: readonly Cells[], deletes: readonly Cells[], partitionCount: number) {
    this.table = table;
    this.keys = [...deletes, ...puts.map((cells) => pickCells(cells, table.key))];
    for (const key of deletes) this.byKey.set(tupleKey(key, 0, key.length), null);
    for (const cells of puts) {
      const put = { cells, stamp: 0, partition: partitionOf(cells, table.partitionBy, partitionCount) };
      this.byKey.set(keyAt(cells, table.key), put);
      addTo(this.putsByPartition, put.partition, put);
    }
    const positions = table.partitionBy.map((column) => table.key.indexOf(column));
    if (positions.includes(-1)) return;
    this.keysByPartition = new Map();
    for (const key of this.keys) addTo(this.keysByPartition, partitionOf(key, positions, partitionCount), key);
  }

  /** Null if it deletes the row, and undefined if it leaves it alone. */
  row(key: Cells): Put | null | undefined {
    return this.byKey.get(tupleKey(key, 0, key.length));
  }

  replaces(cells: Cells): boolean {
    return this.byKey.has(keyAt(cells, this.table.key));
  }

  touches(partition: number): boolean {
    return this.keysByPartition?.has(partition) ?? true;
  }

  putsIn(partition: number): readonly Put[] {
    return this.putsByPartition.get(partition) ?? NONE;
  }

  childrenOf(reference: ReferenceModel, key: Cells): readonly Put[] {
    let children = this.byParent.get(reference);
    if (children === undefined) {
      this.byParent.set(reference, (children = new Map()));
      for (const put of this.byKey.values())
        if (put !== null) addTo(children, keyAt(put.cells, reference.columns), put);
    }
    return children.get(tupleKey(key, 0, key.length)) ?? NONE;
  }

  /** The slots of the rows that it replaces or deletes, in a partition's segment or else among the copies. */
  hiddenIn(rows: Rows, partition?: number): ReadonlySet<number> {
    let hidden = this.hidden.get(rows);
    if (hidden?.changes !== rows.changes) {
      const byPartition = partition === undefined ? undefined : this.keysByPartition;
      const keys = byPartition === undefined ? this.keys : (byPartition.get(partition!) ?? NONE);
      hidden = { slots: new Set(keys.map((key) => rows.find(key, rows.keyPositions))), changes: rows.changes };
      this.hidden.set(rows, hidden);
    }
    return hidden.slots;
  }
}
