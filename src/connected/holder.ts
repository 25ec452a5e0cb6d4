import { invariant } from '../base/errors.ts';
import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Cells } from '../schema/cell.ts';
import { fitRow } from '../schema/fit.ts';
import type { ReferenceModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Store } from '../storage/store.ts';
import { hashCells, partitionOfHash } from '../wire/hash.ts';
import { Asker } from './asker.ts';
import { DOOMED, type Doubt, GRANTED, Held, IN_DOUBT, type Waiter } from './held.ts';
import type { Home } from './home.ts';
import type { Acquire, Doom, Grant, Invalidate } from './messages.ts';

/** A longer chain of rows at this node's own homes goes on by message, which keeps the stack shallow. */
const MOST_NESTING = 16;

export interface CopyWatcher {
  /** Just before a granted copy is replaced. */
  changing(doubt: Doubt, row: Cells, stamp: number): void;
  /** A granted copy's row was deleted, but something that was linked to it meanwhile still refers to its key. */
  superseded(doubt: Doubt): void;
  linked(rows: Rows, slot: number): void;
}

/** A node's copies and guards, and the doubts about them. */
export class Holder {
  readonly asker: Asker;
  /** By table; only dimensions' are ever filled. */
  copies: readonly Held[] = [];
  guards: readonly Held[] = [];
  /** Doubts about copies, in all tables. */
  copyDoubts: number = 0;
  watcher: CopyWatcher | undefined = undefined;
  private readonly view: MapView;
  private readonly stamps: Stamps;
  private readonly work: WorkQueue;
  private readonly homes: readonly (Home | undefined)[];
  private nesting: number = 0;
  /** Orders this node's own events: arrivals of reads and writes, doubts and acquires. */
  private moment: number = 0;
  /** Entries found missing while something refers to them. One side is stale, so they are asked for again. */
  private contradicted: Doubt[] = [];

  constructor(
    view: MapView,
    homes: readonly (Home | undefined)[],
    stamps: Stamps,
    post: Post<Acquire>,
    work: WorkQueue,
  ) {
    this.stamps = stamps;
    this.view = view;
    this.homes = homes;
    this.work = work;
    this.asker = new Asker(view, post, work);
  }

  /** For each table that is new to it. */
  define(store: Store): void {
    this.copies = store.tables.map(({ table, copies }) => this.copies[table.index] ?? new Held(table, copies));
    this.guards = store.tables.map(({ table }) => this.guards[table.index] ?? new Held(table));
  }

  now(): number {
    return ++this.moment;
  }

  /** What a led row's reference to a dimension keeps. */
  heldFor({ from, to }: ReferenceModel): Held {
    return (from.kind === 'fact' ? this.copies : this.guards)[to.index];
  }

  /** The entry for the key at `positions`. A new copy is acquired; a new guard only once a write needs to know. */
  entryFor(held: Held, cells: Cells, positions: readonly number[], isUrgent: boolean): number {
    const hash = hashCells(cells, positions);
    const found = held.rows.findHashed(hash, cells, positions);
    if (found === 0) return this.addEntry(held, hash, cells, positions, isUrgent);
    if (held.state.values[found] === IN_DOUBT && !held.isGuard) {
      // The caller may be about to refer to a row that was missing when last asked for.
      const doubt = held.doubts.get(found)!;
      if (doubt.askedAt === 0) this.contradicted.push(doubt);
    }
    return found;
  }

  /** For each reference that a led row comes to make. */
  use(held: Held, slot: number): void {
    held.uses.values[slot]++;
    if ((held.state.values[slot] & IN_DOUBT) === 0) return;
    held.doubts.get(slot)!.referredAt = this.now();
    held.noteLink(slot);
  }

  /** Resumes the waiter once this entry, and every other that it waits for, has had an answer. */
  waitFor(held: Held, slot: number, waiter: Waiter): void {
    const partition = held.partitions.values[slot];
    if (this.view.map.partitions[partition].leader === null) return void (waiter.lostPartition = partition);
    const waiters = (this.ask(held, slot, true).waiters ??= []);
    if (waiters.at(-1) === waiter) return;
    waiters.push(waiter);
    waiter.pending++;
  }

  granted({ table, isGuard, slots, rows, stamps, term }: Grant): void {
    const held = (isGuard ? this.guards : this.copies)[table];
    for (let at = 0; at < slots.length; at++) {
      const doubt = held.doubts.get(slots[at]);
      invariant(doubt?.sentTerm === term, 'a grant answers an open acquire');
      const row = rows[at];
      // The home may have had an earlier version of the schema.
      if (row === null || held.table.standing === 'dropped') this.foundMissing(doubt);
      else this.install(doubt, isGuard ? row : fitRow(held.table, row), stamps[at]);
      doubt.askedAt = doubt.sentTerm = 0;
      if (held.uses.values[doubt.slot] === 0) held.loose.push(doubt.slot);
      this.wake(doubt);
    }
    this.asker.answered(slots.length);
  }

  /** The acquires go before the caller's answer, so that they are served before the rows' next write. */
  invalidate({ table, keys }: Invalidate): void {
    const held = this.copies[table];
    const slots = keys.map((key) => held.findKey(key)).filter((slot) => (held.state.values[slot] & GRANTED) !== 0);
    this.asker.sendNow(slots.map((slot) => this.ask(held, slot, true)));
  }

  /** How many references the rows that this node leads make to a key. */
  usesOf(table: number, key: Cells): number {
    const [copies, guards] = [this.copies[table], this.guards[table]];
    return copies.uses.values[copies.findKey(key)] + guards.uses.values[guards.findKey(key)];
  }

  /** Bars new references to the keys, until their home grants them again. */
  doom({ table, keys }: Doom): void {
    for (const held of [this.copies[table], this.guards[table]]) {
      const slots = keys.map((key) => held.findKey(key)).filter((slot) => slot !== 0);
      this.asker.sendNow(slots.map((slot) => this.ask(held, slot, true)));
      for (const slot of slots) held.state.values[slot] |= DOOMED;
    }
  }

  /** Open acquires go to the new homes. Those who wait for a partition that has none are told. */
  mapChanged(): void {
    for (const held of [...this.copies, ...this.guards]) {
      for (const doubt of held.doubts.values()) {
        const { leader, term } = this.view.map.partitions[held.partitions.values[doubt.slot]];
        if (leader === null) this.wake(doubt);
        if (doubt.sentTerm === 0 || doubt.sentTerm === term) continue;
        doubt.sentTerm = 0;
        this.asker.add(doubt);
      }
    }
  }

  tick(): void {
    for (const { held, slot } of this.contradicted.splice(0)) {
      if (held.doubts.has(slot) && held.isReferenced(slot)) this.ask(held, slot, false);
    }
    this.asker.tick();
  }

  /** Whether every dimension row that a linked fact refers to has been granted. */
  get isResolved(): boolean {
    for (const held of this.copies) {
      for (const slot of held.doubts.keys()) {
        if (held.uses.values[slot] > 0 && (held.state.values[slot] & GRANTED) === 0) return false;
      }
    }
    return true;
  }

  /** For an entry that nothing reaches and that is not being acquired. */
  evict(held: Held, slot: number): void {
    this.clearDoubt(held, slot);
    held.setState(slot, 0);
    held.rows.remove(slot);
  }

  private addEntry(held: Held, hash: number, cells: Cells, positions: readonly number[], isUrgent: boolean): number {
    const partition = partitionOfHash(hash, this.homes.length);
    // A row whose home is this node needs no message, unless it is being written.
    const own = this.nesting < MOST_NESTING ? this.homes[partition]?.quietSegment(held.table) : undefined;
    const source = own === undefined ? 0 : own.findHashed(hash, cells, positions);
    const isCopied = source !== 0 && !held.isGuard;
    if (isCopied) this.homes[partition]!.holds.add(this.view.self.id, held.table.index, source);
    const slot = isCopied ? held.rows.insertCopy(hash, own!, source) : held.rows.insertKey(hash, cells, positions);
    held.partitions.values[slot] = partition;
    if (source === 0 && !held.isGuard) {
      this.ask(held, slot, isUrgent);
      return slot;
    }
    held.loose.push(slot);
    if (source !== 0) held.setState(slot, GRANTED);
    if (isCopied) this.linkParents(held, slot, isUrgent);
    return slot;
  }

  /** For a granted copy. */
  linkParents(held: Held, slot: number, isUrgent: boolean): void {
    this.nesting++;
    for (const reference of held.table.references) {
      const parents = this.copies[reference.to.index];
      const key = reference.standing === 'dropped' ? undefined : held.rows.readReference(slot, reference.columns);
      const parent = key === undefined ? 0 : this.entryFor(parents, key, parents.rows.keyPositions, isUrgent);
      this.point(held, slot, reference, parent);
      parents.noteLink(parent);
    }
    this.nesting--;
    this.watcher?.linked(held.rows, slot);
  }

  private ask(held: Held, slot: number, isUrgent: boolean): Doubt {
    let doubt = held.doubts.get(slot);
    if (doubt === undefined) {
      doubt = {
        held,
        slot,
        since: this.now(),
        stamp: this.stamps.latest,
        askedAt: 0,
        sentTerm: 0,
        isUrgent,
        missingAfter: 0,
        referredAt: 0,
        wasLinked: false,
        waiters: undefined,
      };
      held.doubts.set(slot, doubt);
      held.state.values[slot] |= IN_DOUBT;
      if (!held.isGuard) this.copyDoubts++;
    }
    if (doubt.askedAt === 0 || (isUrgent && !doubt.isUrgent)) {
      doubt.askedAt ||= this.now();
      doubt.isUrgent = isUrgent;
      this.asker.add(doubt);
    }
    return doubt;
  }

  private install(doubt: Doubt, row: Cells, stamp: number): void {
    const { held, slot, isUrgent } = doubt;
    const hadRow = (held.state.values[slot] & GRANTED) !== 0;
    this.clearDoubt(held, slot);
    held.setState(slot, GRANTED);
    if (held.isGuard) return;
    if (hadRow) this.watcher?.changing(doubt, row, stamp);
    if (hadRow) held.rows.overwrite(slot, row, stamp);
    else held.rows.complete(slot, row, stamp);
    this.linkParents(held, slot, isUrgent);
  }

  private foundMissing(doubt: Doubt): void {
    const { held, slot } = doubt;
    const hadRow = (held.state.values[slot] & GRANTED) !== 0;
    doubt.missingAfter = doubt.askedAt;
    held.setState(slot, IN_DOUBT);
    if (held.isGuard) return;
    if (hadRow && doubt.wasLinked && held.isReferenced(slot)) this.watcher?.superseded(doubt);
    for (const reference of held.table.references) this.point(held, slot, reference, 0);
    held.rows.noteRewrite(slot);
    if (held.isReferenced(slot)) this.contradicted.push(doubt);
  }

  private point(held: Held, slot: number, reference: ReferenceModel, parent: number): void {
    const parents = this.copies[reference.to.index];
    const links = held.rows.links[reference.index].values;
    const former = links[slot];
    if (former === parent) return;
    links[slot] = parent;
    if (parent !== 0) parents.innerUses.values[parent]++;
    if (former === 0) return;
    parents.innerUses.values[former]--;
    if (parents.uses.values[former] === 0) parents.loose.push(former);
  }

  private clearDoubt(held: Held, slot: number): void {
    if (held.doubts.delete(slot) && !held.isGuard) this.copyDoubts--;
  }

  private wake(doubt: Doubt): void {
    const { waiters } = doubt;
    if (waiters === undefined) return;
    doubt.waiters = undefined;
    for (const waiter of waiters) if (--waiter.pending === 0) this.work.add(() => waiter.resume());
  }
}
