import { packHeld, packLed, packUnlinked } from '../../connected/relocation.ts';
import { ArenaColumn } from '../../storage/arena-column.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Serving } from '../serving.ts';
import type { Weight } from './weight.ts';

const ROWS_PER_STEP = 2048;
/** Each step also reads every link to the table, which takes about as long. */
const COPIES_PER_STEP = 4096;
const BYTES_PER_STEP = 2 * 1024 * 1024;

/** The waste that is put up with, as a share of what is in use: by default, and when memory has run out. */
const FREE_SLOT_SHARE = 1 / 2;
const GARBAGE_SHARE = 1;
const TIGHT_SHARE = 1 / 64;
const FEW_FREE_SLOTS = 8;

/** Moving rows makes live queries load again, which is worth it only for this much, and this share of the data. */
const RESTART_BYTES = 256 * 1024;
const RESTART_SHARE = 1 / 4;

type Steps = Generator<void, void, void>;

/** Gives back the room that deleted rows have left, in small steps between other work. */
export class Reclaimer {
  private readonly node: Serving;
  private round: Steps | undefined = undefined;
  private isTight: boolean = false;
  private mayRestartLive: boolean = false;

  constructor(node: Serving) {
    this.node = node;
  }

  get isIdle(): boolean {
    return this.round === undefined;
  }

  /** Looks through all the node's rows once, unless it is still doing so. */
  begin({ bytes, freeSlotBytes }: Weight, isTight: boolean): void {
    this.isTight = isTight;
    if (!this.isIdle) return;
    this.mayRestartLive = freeSlotBytes > Math.max(RESTART_BYTES, RESTART_SHARE * bytes);
    this.round = this.everything();
    this.step();
  }

  private step(): void {
    if (this.round!.next().done === true) this.round = undefined;
    else this.node.work.addAfterIo(() => this.step());
  }

  private *everything(): Steps {
    const { store, replication } = this.node;
    for (const { segments } of store.tables) {
      for (const segment of segments)
        if (segment !== undefined && this.isWasteful(segment))
          yield* this.reclaim(segment, () => this.packSegment(segment));
    }
    for (const held of [...replication.holder.copies, ...replication.holder.guards]) {
      if (!this.isWasteful(held.rows)) continue;
      yield* this.reclaim(held.rows, () => {
        const isQuiet = held.doubts.size === 0 && replication.linker.isAllLinked && !this.hasPrepared();
        if (!isQuiet || !this.takeFromReaders()) return false;
        packHeld(store, held, COPIES_PER_STEP);
        return true;
      });
    }
  }

  /** `pack` returns false if the rows cannot move now. They are then left for a later round. */
  private *reclaim(rows: Rows, pack: () => boolean): Steps {
    const isSparse = this.isSparse(rows);
    if (isSparse) {
      for (let isPacked = false; !isPacked && pack(); yield) isPacked = rows.trim();
      // Packing may have been stopped near its end, and then no later round comes back to these rows.
      if (!this.isSparse(rows)) for (const _ of rows.shrink()) if (this.node.work.isSliceOver) yield;
    }

    for (const column of rows.columns) {
      if (!(column instanceof ArenaColumn) || !column.isWasteful(isSparse ? TIGHT_SHARE : this.garbageShare)) continue;
      for (let isDone = false; !isDone;) {
        isDone = column.tidy(BYTES_PER_STEP);
        if (this.node.work.isSliceOver) yield;
      }
    }
  }

  private packSegment(segment: Segment): boolean {
    const { store, replication, writes } = this.node;
    if (store.tables[segment.table.index].segments[segment.partition] !== segment) return false;
    const home = replication.homes[segment.partition];
    if (home === undefined) {
      packUnlinked(segment, ROWS_PER_STEP);
      return true;
    }
    const { isOpen, replica } = home.leadership;
    const isQuiet = isOpen && replica.ledger.prepared.size === 0 && writes.laneOf(home).isIdle;
    if (!isQuiet || !replication.linker.isLinked(segment.partition) || !this.takeFromReaders()) return false;
    packLed(store, home.holds, segment, ROWS_PER_STEP);
    return true;
  }

  /** Paused reads and live queries know rows by their slots. Returns whether there is none now. */
  private takeFromReaders(): boolean {
    const { store, writes, live } = this.node;
    if (store.keeper.pinCount > 0 || !this.node.replication.relinker.isIdle) return false;
    if (writes.watcher !== undefined && this.mayRestartLive) live.restart();
    return writes.watcher === undefined;
  }

  private hasPrepared(): boolean {
    return this.node.leaderships.all.some(({ replica }) => replica.ledger.prepared.size > 0);
  }

  private get garbageShare(): number {
    return this.isTight ? TIGHT_SHARE : GARBAGE_SHARE;
  }

  private isWasteful(rows: Rows): boolean {
    const share = this.garbageShare;
    return this.isSparse(rows) || rows.columns.some((each) => each instanceof ArenaColumn && each.isWasteful(share));
  }

  private isSparse({ end, size }: Rows): boolean {
    return end - size > FEW_FREE_SLOTS + size * (this.isTight ? TIGHT_SHARE : FREE_SLOT_SHARE);
  }
}
