import { decodeSegment, encodeSegment } from '../storage/segment-format.ts';
import type { Store } from '../storage/store.ts';
import { hashCells } from '../wire/hash.ts';
import { Ledger } from './ledger.ts';
import type { Entry, Position, Snapshot } from './messages.ts';
import { Receipts } from './receipts.ts';

/** What a node has of one partition besides its rows. Like them, it outlives an incarnation. */
export class Replica {
  readonly partition: number;
  /** Entries are applied as they come and not kept, so the log is only its position. */
  lastTerm: number = 0;
  length: number = 0;
  receipts: Receipts = new Receipts();
  ledger: Ledger = new Ledger();

  constructor(partition: number) {
    this.partition = partition;
  }

  get position(): Position {
    return [this.lastTerm, this.length];
  }

  /** Notes an entry whose changes are in the store. */
  advance(entry: Entry): void {
    this.lastTerm = entry[1];
    this.length++;
    if (entry[4] !== null) this.receipts.record(entry[4]);
    if (entry[5] !== undefined) this.ledger.record(entry[5]);
  }

  /** A backup keeps no links or secondary indexes, so it only stores the rows. */
  follow(store: Store, entry: Entry): void {
    const stamp = entry[2];
    for (const [table, puts, deletes] of entry[3]) {
      const segment = store.tables[table].segmentFor(this.partition);
      const { key } = segment.table;
      // Only into an empty segment are they certainly all new.
      if (segment.size === 0) segment.expect(puts.length);
      for (const row of puts) {
        const hash = hashCells(row, key);
        const slot = segment.findHashed(hash, row, key);
        if (slot === 0) segment.insert(hash, row, stamp);
        else segment.overwrite(slot, row, stamp);
      }
      for (const deleted of deletes) segment.remove(segment.find(deleted, segment.keyPositions));
    }
    this.advance(entry);
  }

  snapshot(store: Store): Snapshot {
    const segments = store.segmentsOf(this.partition).filter(({ size }) => size > 0);
    return {
      position: this.position,
      segments: segments.map(encodeSegment),
      receipts: this.receipts.all(),
      marks: this.ledger.all(),
    };
  }

  replace(store: Store, { position, segments, receipts, marks }: Snapshot): void {
    store.replacePartition(
      this.partition,
      segments.map((bytes) => decodeSegment(store.schema, bytes)),
    );
    [this.lastTerm, this.length] = position;
    this.receipts = new Receipts();
    for (const receipt of receipts) this.receipts.record(receipt);
    this.ledger = new Ledger();
    for (const mark of marks) this.ledger.record(mark);
  }

  discard(store: Store): void {
    if (this.length > 0) this.replace(store, { position: [0, 0], segments: [], receipts: [], marks: [] });
  }
}
