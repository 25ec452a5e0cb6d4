import { tupleKey } from '../plan/tuple-key.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { NumberColumn } from './number-column.ts';
import { addTo, type Version } from './past.ts';
import type { Segment } from './segment.ts';
import type { Store, TableStore } from './store.ts';

/** The versions in one table's history that a row had at `stamp`, and that had been replaced by `until`. */
export class History {
  private readonly table: TableModel;
  private readonly kept: TableStore;
  private readonly stamp: number;
  private readonly until: number;
  /** For searches that no index serves: by columns, then partition, then the cells in those columns. */
  private readonly groupings: Map<readonly number[], Map<unknown, number[]>[]> = new Map();

  constructor(store: Store, table: TableModel, stamp: number, until: number) {
    this.table = table;
    this.kept = store.tables[table.history!.table.index];
    this.stamp = stamp;
    this.until = until;
  }

  get isEmpty(): boolean {
    return this.kept.lastStamp <= this.stamp;
  }

  /** Undefined if the partition has none of the versions. Its columns begin with the table's own. */
  segment(partition: number): Segment | undefined {
    const segment = this.kept.segments[partition];
    return segment !== undefined && segment.lastStamp > this.stamp && segment.installedAt <= this.until
      ? segment
      : undefined;
  }

  includes({ columns, live }: Segment, slot: number): boolean {
    const { length } = this.table.columns;
    const until = (columns[length + 1] as NumberColumn).values[slot];
    return (
      until > this.stamp &&
      until <= this.until &&
      (columns[length] as NumberColumn).values[slot] <= this.stamp &&
      live.values[slot] === 1
    );
  }

  versionIn({ columns }: Segment, slot: number): Version {
    const cells = this.table.columns.map((_, column) => columns[column].get(slot));
    return { cells, stamp: columns[cells.length].get(slot) as number };
  }

  /** Those with these cells in `columns`, which are the key or a reference's. */
  matching(partition: number, columns: readonly number[], cells: Cells): Version[] {
    const segment = this.segment(partition);
    if (segment === undefined) return [];
    const slots = columns.every((column, at) => column === this.table.key[at])
      ? this.seek(partition, cells)
      : (this.groupedBy(segment, columns).get(tupleKey(cells, 0, cells.length)) ?? []);
    return slots.filter((slot) => this.includes(segment, slot)).map((slot) => this.versionIn(segment, slot));
  }

  /** The first index is on the key and `until`, so a whole key leads straight to the one version that can match. */
  private seek(partition: number, prefix: Cells): number[] {
    const [index] = this.kept.indexes;
    const isWhole = prefix.length === this.table.key.length;
    const end = index.seek(prefix, true);
    const slots: number[] = [];
    for (let at = isWhole ? index.seek([...prefix, this.stamp], true) : index.seek(prefix, false); at < end;) {
      if (index.partitionAt(at) === partition) slots.push(index.slotAt(at));
      at = isWhole ? end : index.next(at);
    }
    return slots;
  }

  private groupedBy(segment: Segment, columns: readonly number[]): Map<unknown, number[]> {
    if (!this.groupings.has(columns)) this.groupings.set(columns, []);
    const byPartition = this.groupings.get(columns)!;
    if (byPartition[segment.partition] === undefined) {
      const groups = (byPartition[segment.partition] = new Map());
      for (let slot = 1; slot < segment.end; slot++) {
        if (!this.includes(segment, slot)) continue;
        addTo(groups, tupleKey(segment.readColumns(slot, columns), 0, columns.length), slot);
      }
    }
    return byPartition[segment.partition];
  }
}
