import { invariant } from '../base/errors.ts';
import { fitChanges } from '../schema/fit.ts';
import { decodeSegment, encodeReplica } from '../storage/segment-format.ts';
import type { Store } from '../storage/store.ts';
import { hashCells } from '../wire/hash.ts';
import type { TableChange } from '../wire/transactions.ts';
import { KeptChanges } from './kept-changes.ts';
import { Ledger, MARK } from './ledger.ts';
import { followLoad } from './loaded-segments.ts';
import type { Entry, Position, Snapshot } from './messages.ts';
import { Receipts } from './receipts.ts';
import { RECORD } from './records.ts';
import type { ReplicaLog } from './replica-log.ts';
import type { Tail } from './tail.ts';

/** What a node has of one partition besides its rows. Like them, it outlives an incarnation. */
export class Replica {
  readonly partition: number;
  /** Entries are applied as they come and not kept, so the log is only its position. */
  lastTerm: number = 0;
  length: number = 0;
  receipts: Receipts = new Receipts();
  ledger: Ledger = new Ledger();
  kept: KeptChanges = new KeptChanges();
  /** Undefined on a node without a disk. */
  log: ReplicaLog | undefined = undefined;
  /** Undefined while the cluster has no analytics node. */
  tail: Tail | undefined = undefined;

  constructor(partition: number) {
    this.partition = partition;
  }

  get position(): Position {
    return [this.lastTerm, this.length];
  }

  isAt([term, length]: Position): boolean {
    return term === this.lastTerm && length === this.length;
  }

  /** Notes an entry whose changes are in the store. */
  advance(entry: Entry): void {
    this.tail?.add(entry, this.ledger);
    this.log?.entry(entry, this.lastTerm, this.length);
    this.lastTerm = entry[1];
    this.length++;
    if (entry[4] !== null) this.receipts.record(entry[4]);
    const mark = entry[5];
    if (mark !== undefined) {
      if (mark[0] === MARK.keepChanges) this.kept.want(entry[2], mark[1]);
      else this.ledger.record(mark);
    }
    if (this.kept.wantedAt !== 0) this.kept.add(entry[2], entry[3]);
  }

  /** A backup keeps no links or secondary indexes, so it only stores the rows. */
  follow(store: Store, entry: Entry): void {
    storeChanges(store, this.partition, entry[6] ? followLoad(store, this.ledger, entry) : entry[3], entry[2]);
    this.advance(entry);
    if (entry[5]?.[0] === MARK.prepare) this.ledger.prepared.get(entry[5][1])!.conform(store.schema);
  }

  snapshot(store: Store): Snapshot {
    const segments = store.segmentsOf(this.partition).filter(({ size }) => size > 0);
    return {
      position: this.position,
      segments: segments.map(encodeReplica),
      receipts: this.receipts.all(),
      marks: this.ledger.all(),
      kept: this.kept.snapshot(),
    };
  }

  replace(store: Store, snapshot: Snapshot): void {
    const { position, segments, receipts, marks, kept } = snapshot;
    this.log?.snapshot(RECORD.replacement, this.partition, snapshot);
    store.replacePartition(
      this.partition,
      segments.map((bytes) => decodeSegment(store.schema, bytes)),
    );
    [this.lastTerm, this.length] = position;
    this.tail?.restart(position);
    this.receipts = new Receipts();
    for (const receipt of receipts) this.receipts.record(receipt);
    this.ledger = new Ledger();
    for (const mark of marks) this.ledger.record(mark);
    this.ledger.conform(store.schema);
    this.kept = KeptChanges.from(kept);
  }

  discard(store: Store): void {
    if (this.length > 0) this.replace(store, { position: [0, 0], segments: [], receipts: [], marks: [], kept: null });
  }
}

/** Into segments that have no links. The changes may be of an earlier version of the schema. */
export function storeChanges(store: Store, partition: number, changes: readonly TableChange[], stamp: number): void {
  for (const [table, puts, deletes] of fitChanges(store.schema, changes)) {
    const segment = store.tables[table].segmentFor(partition);
    const { key } = segment.table;
    // Only into an empty segment are they certainly all new.
    if (segment.size === 0) segment.expect(puts.length);
    for (const row of puts) {
      const hash = hashCells(row, key);
      const slot = segment.findHashed(hash, row, key);
      if (slot === 0) segment.insert(hash, row, stamp);
      else segment.overwrite(slot, row, stamp);
    }
    for (const deleted of deletes) {
      const slot = segment.find(deleted, segment.keyPositions);
      invariant(slot !== 0, 'a log deletes only rows that are there');
      segment.remove(slot, stamp);
    }
  }
}
