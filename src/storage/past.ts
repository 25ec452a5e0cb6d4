import { tupleKey } from '../plan/tuple-key.ts';
import { type Cells, pickCells } from '../schema/cell.ts';

/** A row as the write at `stamp` left it. */
export interface Version {
  readonly cells: Cells;
  readonly stamp: number;
}

/** A version that the write at `until` replaced or deleted. */
export interface OldVersion extends Version {
  readonly until: number;
  /** Where it was stored. */
  readonly slot: number;
  /** Counts the versions that the node has kept. */
  readonly serial: number;
  /** The highest `until` of the segment so far. Transactions apply out of stamp order, so only this is sorted. */
  readonly peak: number;
  readonly bytes: number;
}

interface Grouping {
  readonly groups: Map<unknown, OldVersion[]>;
  /** How many of the versions it has. */
  length: number;
}

const NONE: readonly OldVersion[] = [];
const BY_SLOT: readonly number[] = [];

/** One segment's old versions, in the order in which they were replaced. */
export class Past {
  readonly versions: OldVersion[];
  /** Built when a read first asks, so that a write only appends. */
  private readonly groupings: Map<readonly number[], Grouping> = new Map();

  constructor(versions: OldVersion[]) {
    this.versions = versions;
  }

  inSlot(slot: number): readonly OldVersion[] {
    return this.groupedBy(BY_SLOT).get(slot) ?? NONE;
  }

  /** `columns` is a table's key or a reference's columns, which are told apart by identity. */
  matching(columns: readonly number[], key: Cells): readonly OldVersion[] {
    return this.groupedBy(columns).get(tupleKey(key, 0, columns.length)) ?? NONE;
  }

  private groupedBy(columns: readonly number[]): Map<unknown, OldVersion[]> {
    let grouping = this.groupings.get(columns);
    if (grouping === undefined) this.groupings.set(columns, (grouping = { groups: new Map(), length: 0 }));
    for (; grouping.length < this.versions.length; grouping.length++) {
      const version = this.versions[grouping.length];
      addTo(grouping.groups, columns === BY_SLOT ? version.slot : keyAt(version.cells, columns), version);
    }
    return grouping.groups;
  }
}

/** Those of a past's versions that were written by `stamp` and not replaced by `until`. */
export function lasting(versions: readonly OldVersion[], stamp: number, until: number): OldVersion[] {
  const found: OldVersion[] = [];
  for (let at = versions.length - 1; at >= 0 && versions[at].peak > until; at--) {
    if (versions[at].stamp <= stamp && versions[at].until > until) found.push(versions[at]);
  }
  return found;
}

/** Stands in a Map for a row's cells in these columns. */
export function keyAt(cells: Cells, columns: readonly number[]): unknown {
  return tupleKey(pickCells(cells, columns), 0, columns.length);
}

export function addTo<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group === undefined) groups.set(key, [item]);
  else group.push(item);
}
