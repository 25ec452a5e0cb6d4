import type { Cell, Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { Rows } from '../storage/rows.ts';
import { NO_BYTES, NO_INTS, NO_SHORTS, Vector } from '../storage/vector.ts';

/** The home has granted the row. An entry in this state and no other is current. */
export const GRANTED = 1;
/** The entry has a `Doubt`. */
export const IN_DOUBT = 2;
/** Its home may be deleting it, so nothing new may refer to it. */
export const DOOMED = 4;

/** A read or write that may have to wait for entries. */
export interface Waiter {
  /** The holder's moment at which it arrived. */
  readonly began: number;
  /** Answers that it still waits for. */
  pending: number;
  /** Set instead of waiting when an entry's partition has no leader. */
  lostPartition: number | undefined;
  resume(): void;
}

/** An entry that is being acquired, or that its home last called missing. */
export interface Doubt {
  readonly held: Held;
  readonly slot: number;
  /** The moment until which its granted row, if it has one, was certainly current. */
  readonly since: number;
  /** The node's clock at that moment. A granted row's next version has a higher stamp. */
  readonly stamp: number;
  /** The moment at which the open acquire was wanted; 0 if none is open. */
  askedAt: number;
  /** The term of the home that has the open acquire; 0 until it is sent. */
  sentTerm: number;
  isUrgent: boolean;
  /** The row was missing at some time after this moment. */
  missingAfter: number;
  /** The moment at which a led row last came to refer to it, which shows that the row existed then. */
  referredAt: number;
  /** A link has been made to it since the doubt arose, perhaps meant for a later row with the same key. */
  wasLinked: boolean;
  waiters: Waiter[] | undefined;
}

/** One table's copies, or its guards, on one node. */
export class Held {
  readonly table: TableModel;
  readonly isGuard: boolean;
  readonly rows: Rows;
  readonly state: Vector<Uint8Array>;
  /** References from rows that this node leads: facts for a copy, dimension rows for a guard. */
  readonly uses: Vector<Int32Array>;
  /** References from other copies, and pins. */
  readonly innerUses: Vector<Int32Array>;
  readonly partitions: Vector<Uint16Array>;
  readonly doubts: Map<number, Doubt> = new Map();
  /** Entries that nothing may reach any more, for the sweeper. */
  loose: number[] = [];
  grantedCount: number = 0;

  /** Without `copies`, it keeps guards. */
  constructor(table: TableModel, copies?: Rows) {
    this.table = table;
    this.isGuard = copies === undefined;
    this.rows = copies ?? new Rows(keyOnly(table));
    this.state = this.rows.track(new Vector(NO_BYTES));
    this.uses = this.rows.track(new Vector(NO_INTS));
    this.innerUses = this.rows.track(new Vector(NO_INTS));
    this.partitions = this.rows.track(new Vector(NO_SHORTS));
  }

  findKey(key: Cells): number {
    return this.rows.find(key, this.rows.keyPositions);
  }

  keyAt(slot: number): Cell[] {
    return this.rows.readColumns(slot, this.rows.table.key);
  }

  /** That a led row refers to it already is not enough: a transaction may be deleting them both. */
  mayBeReferredTo(slot: number): boolean {
    return (this.state.values[slot] & (GRANTED | DOOMED)) === GRANTED;
  }

  isReferenced(slot: number): boolean {
    return this.uses.values[slot] > 0 || this.innerUses.values[slot] > 0;
  }

  /** Whether its home has called it missing since `moment`. An earlier answer may predate the row's insert. */
  isMissingSince(slot: number, moment: number): boolean {
    const doubt = this.doubts.get(slot);
    return doubt !== undefined && doubt.missingAfter > Math.max(moment, doubt.referredAt);
  }

  unuse(slot: number): void {
    if (--this.uses.values[slot] === 0) this.loose.push(slot);
  }

  /** Keeps a copy for a prepared fact, which does not count as referring to it yet. */
  pin(slot: number): void {
    this.innerUses.values[slot]++;
    this.noteLink(slot);
  }

  noteLink(slot: number): void {
    if ((this.state.values[slot] & IN_DOUBT) !== 0) this.doubts.get(slot)!.wasLinked = true;
  }

  unpin(slot: number): void {
    this.innerUses.values[slot]--;
    if (this.uses.values[slot] === 0) this.loose.push(slot);
  }

  setState(slot: number, state: number): void {
    this.grantedCount += (state & GRANTED) - (this.state.values[slot] & GRANTED);
    this.state.values[slot] = state;
  }
}

function keyOnly(table: TableModel): TableModel {
  const columns = table.key.map((column) => table.columns[column]);
  return { ...table, columns, key: columns.map((_, position) => position), references: [] };
}
