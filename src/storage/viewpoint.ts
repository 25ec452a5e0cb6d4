import type { Cell, Cells } from '../schema/cell.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { History } from './history.ts';
import type { Overlay } from './overlay.ts';
import { lasting, type OldVersion, type Version } from './past.ts';
import type { Rows } from './rows.ts';
import type { Segment } from './segment.ts';
import type { Store } from './store.ts';

const NO_OVERLAYS: readonly (Overlay | undefined)[] = [];
const NONE: readonly never[] = [];

/**
 * A node's led rows as one read is to see them. A row's version is the overlay's, or else the stored one if that was
 * written by `stamp`, or else an old one: from the table's history if it was replaced by `began`, and from the
 * segment's past if later. The caller has made sure that nothing more will be written at or below `began`.
 */
export class Viewpoint {
  readonly store: Store;
  readonly stamp: number;
  readonly began: number;
  /** By table. */
  readonly overlays: readonly (Overlay | undefined)[];
  private readonly histories: (History | undefined)[] = [];

  constructor(store: Store, stamp: number, began: number, overlays: readonly (Overlay | undefined)[] = NO_OVERLAYS) {
    this.store = store;
    this.stamp = stamp;
    this.began = began;
    this.overlays = overlays;
  }

  /** Undefined unless some version has to come from the table's history. */
  historyOf(table: TableModel): History | undefined {
    if (this.stamp === this.began) return undefined;
    const history = (this.histories[table.index] ??= new History(this.store, table, this.stamp, this.began));
    return history.isEmpty ? undefined : history;
  }

  isOverlaid(table: number): boolean {
    return table < this.overlays.length && this.overlays[table] !== undefined;
  }

  isOverlaidIn(table: number, partition: number): boolean {
    return this.isOverlaid(table) && this.overlays[table]!.touches(partition);
  }

  /** Whether the table's segments may show other rows than it has. Once true it stays so. */
  differs(table: TableModel): boolean {
    const { index } = table;
    return this.store.tables[index].lastStamp > this.stamp || this.isOverlaid(index) || !!this.historyOf(table);
  }

  copiesDiffer({ index }: TableModel): boolean {
    return this.store.tables[index].copies.lastStamp > this.stamp || this.isOverlaid(index);
  }

  differsIn(table: TableModel, partition: number): boolean {
    const segment = this.store.tables[table.index].segments[partition];
    return (
      (segment !== undefined && segment.lastStamp > this.stamp) ||
      this.isOverlaidIn(table.index, partition) ||
      this.historyOf(table)?.segment(partition) !== undefined
    );
  }

  /** Whether the slot holds a row in the version that is wanted. */
  shows(segment: Segment, slot: number): boolean {
    const isStored = segment.live.values[slot] === 1 && segment.stamps.values[slot] <= this.stamp;
    return isStored && segment.installedAt <= this.began && !this.hides(segment, slot, segment.partition);
  }

  /** For a copy that is known to be current. */
  showsCopy(copies: Rows, slot: number): boolean {
    return copies.stamps.values[slot] <= this.stamp && !this.hides(copies, slot, undefined);
  }

  /** Here and below, cells outside `wanted` may be left null. */
  row(table: TableModel, partition: number, key: Cells, wanted?: readonly number[]): Version | null {
    const put = this.overlays[table.index]?.row(key);
    if (put !== undefined) return put?.partition === partition ? put : null;
    const segment = this.store.tables[table.index].segments[partition];
    const slot = segment?.find(key, segment.keyPositions) ?? 0;
    if (slot !== 0 && this.shows(segment!, slot)) return versionIn(segment!, slot, wanted);
    return this.oldMatching(table, partition, table.key, key).at(0) ?? null;
  }

  /** The children of the fact with this key. */
  children(reference: ReferenceModel, partition: number, key: Cells, wanted: readonly number[]): Version[] {
    const parents = this.store.tables[reference.to.index].segments[partition];
    const segment = this.store.tables[reference.from.index].segments[partition]!;
    const children = this.otherChildren(reference, partition, key);
    let slot = parents?.firstChild[reference.referrerIndex].values[parents.find(key, parents.keyPositions)] ?? 0;
    for (; slot !== 0; slot = segment.siblings[reference.index]!.next.values[slot]) {
      if (this.shows(segment, slot)) children.push(versionIn(segment, slot, wanted));
    }
    return children;
  }

  /** Those of them that the segment does not show. */
  otherChildren(reference: ReferenceModel, partition: number, key: Cells): Version[] {
    const puts = this.overlays[reference.from.index]?.childrenOf(reference, key) ?? NONE;
    return [...puts, ...this.oldMatching(reference.from, partition, reference.columns, key)];
  }

  /** Those of a segment's old versions that are wanted. */
  among(segment: Segment, versions: readonly OldVersion[] | undefined): readonly OldVersion[] {
    if (versions === undefined || versions.length === 0) return NONE;
    const overlay = this.overlays[segment.table.index];
    const { installedAt } = segment;
    return lasting(versions, this.stamp, this.began).filter(
      ({ cells, until }) => (installedAt <= this.began || until <= installedAt) && !overlay?.replaces(cells),
    );
  }

  private oldMatching(
    table: TableModel,
    partition: number,
    columns: readonly number[],
    key: Cells,
  ): readonly Version[] {
    const segment = this.store.tables[table.index].segments[partition];
    const past = segment === undefined ? NONE : this.among(segment, segment.past?.matching(columns, key));
    const history = this.historyOf(table);
    return history === undefined ? past : [...past, ...history.matching(partition, columns, key)];
  }

  private hides(rows: Rows, slot: number, partition: number | undefined): boolean {
    const { index } = rows.table;
    return this.isOverlaid(index) && this.overlays[index]!.hiddenIn(rows, partition).has(slot);
  }
}

/** With `wanted`, its other cells are null. */
export function versionIn({ columns, stamps }: Rows, slot: number, wanted?: readonly number[]): Version {
  const cells: Cell[] = [];
  for (let at = 0; at < columns.length; at++) cells.push(wanted === undefined ? columns[at].get(slot) : null);
  if (wanted !== undefined) for (const column of wanted) cells[column] = columns[column].get(slot);
  return { cells, stamp: stamps.values[slot] };
}
