import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';

/** The stamp of a slot that was not read, since another row's stamp vouches for it. */
export const UNREAD = -1;

interface Version {
  readonly number: number;
  readonly row: Cells | undefined;
  readonly earlier: Version | undefined;
}

/** What a transaction knows of one key: the row that the cluster has, and each row that it has written there since. */
export class Slot {
  readonly table: TableModel;
  readonly key: Cells;
  /** Where the stored row is, or was looked for. */
  readonly partition: number;
  readonly stored: Cells | undefined;
  /** 0 for no row. */
  readonly stamp: number;
  private latest: Version | undefined = undefined;
  private firstWrite: number = 0;

  constructor(table: TableModel, key: Cells, partition: number, stored: Cells | undefined, stamp: number) {
    this.table = table;
    this.key = key;
    this.partition = partition;
    this.stored = stored;
    this.stamp = stamp;
  }

  get row(): Cells | undefined {
    return this.latest === undefined ? this.stored : this.latest.row;
  }

  get isChanged(): boolean {
    return this.row !== this.stored;
  }

  /** Whether any of the transaction's first `version` writes was to it. */
  wasWrittenBy(version: number): boolean {
    return this.latest !== undefined && this.firstWrite <= version;
  }

  /** Every row that it has been given, the latest first. */
  *writtenRows(): Generator<Cells | undefined> {
    for (let each = this.latest; each !== undefined; each = each.earlier) yield each.row;
  }

  /** The row after the transaction's first `version` writes. */
  rowAt(version: number): Cells | undefined {
    let found = this.latest;
    while (found !== undefined && found.number > version) found = found.earlier;
    return found === undefined ? this.stored : found.row;
  }

  write(number: number, row: Cells | undefined): void {
    this.firstWrite ||= number;
    this.latest = { number, row, earlier: this.latest };
  }
}

export function byTable(slots: Iterable<Slot>): Iterable<Slot[]> {
  const groups = new Map<unknown, Slot[]>();
  for (const slot of slots) if (!groups.get(slot.table)?.push(slot)) groups.set(slot.table, [slot]);
  return groups.values();
}
