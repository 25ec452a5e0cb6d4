import { GridError } from '../../base/errors.ts';
import type { Pause, Sight } from '../../engine/contract.ts';
import type { Steps } from '../../engine/sink.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Pin } from '../../storage/keeper.ts';
import type { Overlay } from '../../storage/overlay.ts';
import type { Version } from '../../storage/past.ts';
import { Viewpoint } from '../../storage/viewpoint.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { type When, writeHead, writeInterval } from '../../wire/moments.ts';
import { HomeRows } from './home-rows.ts';
import { lastChangeIn } from './last-change.ts';
import { checkRetention, leaderChanged, preparedBy, refuseOthers, snapshotGone } from './obstacles.ts';
import { Read } from './read.ts';

const UNTIMED: When = {};

/** A plan over whole partitions, or for some keys, as of one stamp however long it takes. */
export class MomentRead extends Read implements Sight {
  overlays: readonly (Overlay | undefined)[] | undefined = undefined;
  /** With these, `leaderships` has one entry for each. */
  keys: readonly Cells[] | undefined = undefined;
  viewpoint!: Viewpoint;
  private steps: Steps<(out: ByteWriter) => void> | undefined = undefined;
  private generation: number = 0;
  /** From its first pause on. */
  private pin: Pin | undefined = undefined;
  private homeRows: HomeRows | undefined = undefined;

  get waitsForCopies(): boolean {
    return this.gate.waits;
  }

  get hasOldRows(): boolean {
    return this.when?.pinned !== undefined;
  }

  isCurrent(table: TableModel, slot: number): boolean {
    return this.gate.isCurrent(table, slot);
  }

  fromHome(table: TableModel, key: Cells): Version | null | undefined {
    const { pinned, asOf, validating = null } = this.when ?? UNTIMED;
    const kind = asOf !== undefined ? 'asOf' : pinned === undefined ? 'loose' : 'pinned';
    this.homeRows ??= new HomeRows(this.node, this, { stamp: this.viewpoint.stamp, kind, validating });
    return this.homeRows.get(table, key);
  }

  override resume(): void {
    const setback = this.homeRows?.setback;
    if (typeof setback === 'string') this.refuse(setback);
    else super.resume();
  }

  protected step(out: ByteWriter): Pause | undefined {
    const { node } = this;
    if (this.pin?.isLost === true)
      throw this.when?.asOf === undefined ? snapshotGone() : tooManyChanges(this.plan.table);
    if (this.homeRows?.setback instanceof GridError) throw this.homeRows.setback;
    const next = (this.steps ??= this.run()).next();
    if (next.done === true) {
      next.value(out);
      return undefined;
    }
    if (this.generation !== 0) this.pin ??= node.store.keeper.pin(this.viewpoint.began, this.viewpoint.began);
    if (this.homeRows?.hasUnsent === true) {
      // A new home knows nothing of what its rows were before it led them, except from their history.
      if (this.when?.asOf === undefined && this.generation !== node.reading.generation) throw leaderChanged();
      this.homeRows.send();
    }
    return next.value;
  }

  protected override end(): void {
    super.end();
    if (this.pin !== undefined) this.node.store.keeper.release(this.pin);
  }

  private *run(): Steps<(out: ByteWriter) => void> {
    const { node, plan, leaderships, keys } = this;
    const { pinned, validating } = this.when ?? UNTIMED;
    let prepared = preparedBy(
      node.replication.mayHavePrepared ? leaderships : [],
      plan.tables.written,
      pinned?.[0] ?? Infinity,
    );
    if (pinned === undefined && this.waitsFor(prepared)) {
      // They may have been acknowledged already, at stamps that this node's clock has yet to reach.
      yield 'blocked';
      prepared = preparedBy(leaderships, plan.tables.written, Infinity);
    }
    this.begin();
    if (validating !== undefined) refuseOthers(prepared, validating);
    else if (this.waitsFor(prepared)) yield 'blocked';
    const partitions =
      leaderships === node.leaderships.all ? node.reading.ledPartitions : leaderships.map(({ partition }) => partition);
    const write = yield* keys === undefined
      ? plan.run(partitions, this.params, this.gate, this)
      : plan.fetch(partitions, keys, this.params, this.gate, this);
    this.checkHistory();
    if (this.when === null) return write;
    const last = Math.max(
      lastChangeIn(node.store, plan.tables, partitions),
      this.homeRows?.lastChange ?? 0,
      node.reading.validFrom,
    );
    const until = this.viewpoint.stamp;
    const interval = { since: pinned === undefined ? Math.min(last, until) : last, until, generation: this.generation };
    return (out) => {
      writeInterval(out, writeHead(out, plan.tables.all), interval);
      write(out);
    };
  }

  /** From here on, whatever this node writes, or lets a home write, is stamped above what the read shows. */
  private begin(): void {
    const { reading, replication, stamps, store } = this.node;
    const { pinned, asOf, validating } = this.when ?? UNTIMED;
    const obstacle = pinned && reading.obstacleTo(pinned, this.plan.tables.stored);
    if (obstacle !== undefined) throw obstacle;
    const began = pinned?.[0] ?? stamps.next();
    if (asOf !== undefined && asOf > began) throw new GridError('INVALID_QUERY', 'asOf: the time is in the future');
    this.began = replication.holder.now();
    this.generation = reading.generation;
    this.gate.waits = validating === undefined;
    this.viewpoint = new Viewpoint(store, asOf ?? began, began, this.overlays);
    this.checkHistory();
  }

  /** Again at the end, since versions may expire while it runs. */
  private checkHistory(): void {
    const { store, stamps } = this.node;
    const asOf = this.when?.asOf;
    if (asOf === undefined) return;
    for (const table of this.plan.tables.all) checkRetention(store.tables[table].table, asOf, stamps.latest);
  }
}

function tooManyChanges({ name }: TableModel): GridError {
  return new GridError('CONFLICT', `too many rows changed while ${name} was being read`);
}
