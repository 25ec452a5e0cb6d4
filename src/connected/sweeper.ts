import type { MapView } from '../cluster/map-view.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { TableModel } from '../schema/model.ts';
import { GRANTED, type Held } from './held.ts';
import type { Holder } from './holder.ts';
import type { Release } from './messages.ts';

/** An entry lingers for one to two of these periods, in case it is wanted again. */
const LINGER_TICKS = 15;
const ENTRIES_PER_STEP = 512;

type SendRelease = (home: string, release: Release) => void;

interface Suspect {
  readonly held: Held;
  readonly slot: number;
  /** References to it that do not come from other suspects. */
  outsideUses: number;
  isReached: boolean;
}

/**
 * Releases what nothing reaches. Counts alone cannot free a cycle, so it takes the loose entries and all that they
 * reach, and keeps just those that something outside that set still leads to.
 */
export class Sweeper {
  private readonly view: MapView;
  private readonly holder: Holder;
  private readonly send: SendRelease;
  private readonly work: WorkQueue;
  private lingering: (readonly [Held, number[]])[] = [];
  private ticks: number = 0;

  constructor(view: MapView, holder: Holder, send: SendRelease, work: WorkQueue) {
    this.view = view;
    this.holder = holder;
    this.send = send;
    this.work = work;
  }

  tick(): void {
    if (++this.ticks % LINGER_TICKS !== 0) return;
    const due = this.lingering;
    const withLoose = [...this.holder.copies, ...this.holder.guards].filter(({ loose }) => loose.length > 0);
    this.lingering = withLoose.map((held) => [held, held.loose.splice(0)]);
    if (due.length > 0) this.step(due);
  }

  private step(due: (readonly [Held, number[]])[]): void {
    const [held, slots] = due.at(-1)!;
    const batch = slots.splice(-ENTRIES_PER_STEP);
    // Outside a cycle, an entry that a copy refers to is looked at when that copy goes.
    const mayBeInCycle = reachesItself(held.table);
    const seeds = batch.filter((slot) => isLoose(held, slot) && (mayBeInCycle || held.innerUses.values[slot] === 0));
    this.release(this.unreached(held, seeds));
    if (slots.length === 0) due.pop();
    if (due.length > 0) this.work.addAfterIo(() => this.step(due));
  }

  private unreached(seedsHeld: Held, seeds: readonly number[]): Suspect[] {
    const tableCount = this.holder.copies.length;
    const suspects = new Map<number, Suspect>();
    const suspect = (held: Held, slot: number): Suspect => {
      const name = slot * tableCount + held.table.index;
      if (!suspects.has(name))
        suspects.set(name, { held, slot, outsideUses: held.innerUses.values[slot], isReached: false });
      return suspects.get(name)!;
    };
    const looseParents = ({ held, slot }: Suspect): Suspect[] =>
      this.parentsOf(held, slot).flatMap(([parents, parent]) =>
        isLoose(parents, parent) ? [suspect(parents, parent)] : [],
      );

    for (const slot of seeds) suspect(seedsHeld, slot);
    // A map's iterator also visits what is added on the way.
    for (const each of suspects.values()) for (const parent of looseParents(each)) parent.outsideUses--;
    const reached = [...suspects.values()].filter(({ outsideUses }) => outsideUses > 0);
    for (let each = reached.pop(); each !== undefined; each = reached.pop()) {
      if (each.isReached) continue;
      each.isReached = true;
      reached.push(...looseParents(each));
    }
    return [...suspects.values()].filter(({ isReached }) => !isReached);
  }

  private release(garbage: readonly Suspect[]): void {
    const { partitions } = this.view.map;
    const batches = new Map<number, Release>();
    for (const { held, slot } of garbage) {
      for (const [parents, parent] of this.parentsOf(held, slot)) parents.innerUses.values[parent]--;
      const partition = held.partitions.values[slot];
      const { leader, term } = partitions[partition];
      if (!held.isGuard && (held.state.values[slot] & GRANTED) !== 0 && leader !== null) {
        const name = held.table.index * partitions.length + partition;
        if (!batches.has(name))
          batches.set(name, { type: 'release', partition, term, table: held.table.index, keys: [] });
        batches.get(name)!.keys.push(held.keyAt(slot));
      }
      this.holder.evict(held, slot);
    }
    for (const release of batches.values()) this.send(partitions[release.partition].leader!, release);
  }

  private parentsOf({ rows }: Held, slot: number): (readonly [Held, number])[] {
    return rows.table.references
      .map(({ to, index }) => [this.holder.copies[to.index], rows.links[index].values[slot]] as const)
      .filter(([, parent]) => parent !== 0);
  }
}

/** An entry that is being acquired stays, since the grant names its slot. It becomes loose again when answered. */
function isLoose(held: Held, slot: number): boolean {
  return held.rows.live.values[slot] === 1 && held.uses.values[slot] === 0 && !held.doubts.get(slot)?.askedAt;
}

function reachesItself(table: TableModel): boolean {
  const reached = new Set(table.references.map(({ to }) => to));
  for (const each of reached) for (const { to } of each.references) reached.add(to);
  return reached.has(table);
}
