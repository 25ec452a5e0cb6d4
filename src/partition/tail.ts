import type { TableModel } from '../schema/model.ts';
import type { Store } from '../storage/store.ts';
import { encode } from '../wire/codec.ts';
import type { Ledger } from './ledger.ts';
import type { Entry, Position, TailItem, TailState } from './messages.ts';

/** What an item takes besides its changes. */
const ITEM_BYTES = 200;

/** Every analytics node has all of such a table: a dimension, or a dimension's history. */
export function isShared(table: TableModel): boolean {
  const owner = table.origin?.table;
  return (owner?.history?.table === table ? owner : table).kind === 'dimension';
}

/** The end of one partition's log, kept for analytics nodes by its leader and by whoever may lead it next. */
export class Tail {
  /** The position before the first item. */
  from: Position;
  items: TailItem[] = [];
  bytes: number = 0;
  private readonly store: Store;

  constructor(store: Store, from: Position) {
    this.store = store;
    this.from = from;
  }

  get state(): TailState {
    return [this.from, [...this.items]];
  }

  /** Call before the ledger has the entry's mark. */
  add([, term, stamp, changes, , , isLoad]: Entry, { prepared }: Ledger): void {
    // Whole segments are not in the entry, so whoever is behind it is sent the partition's.
    if (isLoad) return this.restart([term, this.from[1] + this.items.length + 1]);
    let floor = stamp;
    if (prepared.size > 0) for (const each of prepared.values()) floor = Math.min(floor, each.stamp);
    const { stored } = this.store.schema;
    const shared = changes.filter(([table]) => isShared(stored[table]));
    const all = changes.length === 0 ? null : encode(changes);
    const ofShared = shared.length === changes.length ? all : shared.length === 0 ? null : encode(shared);
    this.push([term, floor, stamp, all, ofShared]);
  }

  restart(from: Position, items: readonly TailItem[] = []): void {
    this.from = from;
    this.items = [];
    this.bytes = 0;
    for (const item of items) this.push(item);
  }

  /** How many items a reader at `position` has had, or undefined if it needs others than these. */
  passedBy([term, length]: Position): number | undefined {
    const count = length - this.from[1];
    return count >= 0 && count <= this.items.length && this.positionAfter(count)[0] === term ? count : undefined;
  }

  positionAfter(count: number): Position {
    return count === 0 ? this.from : [this.items[count - 1][0], this.from[1] + count];
  }

  /** Lets go of the first items, as far as their stamps are at or below this one. */
  dropThrough(stamp: number): void {
    const kept = this.items.findIndex((item) => item[2] > stamp);
    const count = kept < 0 ? this.items.length : kept;
    if (count === 0) return;
    this.from = this.positionAfter(count);
    for (const item of this.items.splice(0, count)) this.bytes -= bytesOf(item);
  }

  private push(item: TailItem): void {
    this.items.push(item);
    this.bytes += bytesOf(item);
  }
}

function bytesOf([, , , all, shared]: TailItem): number {
  return ITEM_BYTES + (all?.length ?? 0) + (shared === all ? 0 : (shared?.length ?? 0));
}
