import type { Held } from '../connected/held.ts';
import type { Holder } from '../connected/holder.ts';
import type { ReferenceModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Store } from '../storage/store.ts';
import { NO_FLOATS, NO_INTS, Vector } from '../storage/vector.ts';
import { placeOf, ROWS_PER_STEP, slotAt, type Surroundings } from './surroundings.ts';

/** Each row's target as last seen, and its neighbours among the rows that have that target, as places. */
interface Chain {
  readonly rows: Rows;
  readonly targets: Vector<Int32Array>;
  readonly next: Vector<Float64Array>;
  readonly previous: Vector<Float64Array>;
}

interface Heads {
  readonly rows: Rows;
  readonly first: Vector<Float64Array>;
}

/** Leads from a row to the rows that refer to it. It exists only while some live query follows the reference. */
export class Backlinks {
  readonly reference: ReferenceModel;
  /** It starts from a dimension's copies, not from led rows. */
  readonly fromCopies: boolean;
  users: number = 0;
  /** Those of the users that go from the target to its children. */
  childUsers: number = 0;
  private readonly store: Store;
  private readonly holder: Holder;
  private readonly count: number;
  /** A led dimension row keeps only guards, so its targets must be copied, and kept, for the query's sake. */
  private readonly borrowed: Held | undefined;
  private readonly chains: (Chain | undefined)[] = [];
  private readonly heads: (Heads | undefined)[] = [];
  private readonly building: Generator<void, void, void>;

  constructor(node: Surroundings, reference: ReferenceModel, fromCopies: boolean) {
    this.reference = reference;
    this.fromCopies = fromCopies;
    this.store = node.store;
    this.holder = node.replication.holder;
    this.count = node.store.partitionCount;
    this.borrowed =
      !fromCopies && reference.from.kind === 'dimension' ? this.holder.copies[reference.to.index] : undefined;
    this.building = this.build(fromCopies ? [0] : node.leaderships.all.map(({ partition }) => partition));
  }

  /** Returns whether every row has now been taken in. Rows that change meanwhile are given to `update`. */
  buildSome(): boolean {
    return this.building.next().done === true;
  }

  /** Takes in a row's present target. Returns the slot of the one that it has left, or 0. */
  update(rows: Rows, partition: number, slot: number): number {
    const chain = (this.chains[partition] ??= newChain(rows));
    const target = this.presentTarget(rows, slot);
    const former = chain.targets.values[slot];
    if (target === former) return 0;
    chain.targets.values[slot] = target;
    if (former !== 0) this.leave(chain, partition, slot, former);
    if (target !== 0) this.join(chain, partition, slot, target);
    return former;
  }

  /** The place of the fact that a fact refers to, or 0. */
  parentOf(place: number): number {
    const partition = place % this.count;
    const target = this.chains[partition]?.targets.values[slotAt(place, this.count)] ?? 0;
    return target === 0 ? 0 : placeOf(partition, target, this.count);
  }

  /** Appends the places of the rows that refer to this one. Returns false if `into` would grow past `most`. */
  collectReferrers(target: number, into: number[], most: number): boolean {
    const { count, chains } = this;
    let place = this.heads[target % count]?.first.values[slotAt(target, count)] ?? 0;
    for (; place !== 0; place = chains[place % count]!.next.values[slotAt(place, count)]) {
      if (into.push(place) > most) return false;
    }
    return true;
  }

  dispose(): void {
    for (const chain of this.chains) {
      if (chain === undefined) continue;
      if (this.borrowed) for (const target of chain.targets.values) if (target !== 0) this.borrowed.unpin(target);
      chain.rows.untrack([chain.targets, chain.next, chain.previous]);
    }
    for (const heads of this.heads) heads?.rows.untrack([heads.first]);
  }

  private *build(partitions: readonly number[]): Generator<void, void, void> {
    const { copies, segments } = this.store.tables[this.reference.from.index];
    let done = 0;
    for (const partition of partitions) {
      const rows = this.fromCopies ? copies : segments[partition];
      if (rows === undefined) continue;
      for (let slot = 1; slot < rows.end; slot++) {
        this.update(rows, partition, slot);
        if (++done % (4 * ROWS_PER_STEP) === 0) yield;
      }
    }
  }

  private presentTarget(rows: Rows, slot: number): number {
    const { index, columns } = this.reference;
    const held = this.borrowed;
    if (rows.live.values[slot] !== 1) return 0;
    if (held === undefined) return rows.links[index].values[slot];
    const key = rows.readColumns(slot, columns);
    const copy = key.includes(null) ? 0 : this.holder.entryFor(held, key, held.rows.keyPositions, false);
    return (rows.links[index].values[slot] = copy);
  }

  private join(chain: Chain, partition: number, slot: number, target: number): void {
    const { count } = this;
    const first = this.headsFor(partition).values;
    const next = first[target];
    first[target] = placeOf(partition, slot, count);
    chain.next.values[slot] = next;
    chain.previous.values[slot] = 0;
    if (next !== 0) this.chains[next % count]!.previous.values[slotAt(next, count)] = first[target];
    this.borrowed?.pin(target);
  }

  private leave(chain: Chain, partition: number, slot: number, target: number): void {
    const { count } = this;
    const [next, previous] = [chain.next.values[slot], chain.previous.values[slot]];
    if (previous === 0) this.headsFor(partition).values[target] = next;
    else this.chains[previous % count]!.next.values[slotAt(previous, count)] = next;
    if (next !== 0) this.chains[next % count]!.previous.values[slotAt(next, count)] = previous;
    this.borrowed?.unpin(target);
  }

  private headsFor(partition: number): Vector<Float64Array> {
    const { to } = this.reference;
    const at = to.kind === 'fact' ? partition : 0;
    if (this.heads[at] === undefined) {
      const { copies, segments } = this.store.tables[to.index];
      const rows = to.kind === 'fact' ? segments[partition]! : copies;
      this.heads[at] = { rows, first: rows.track(new Vector(NO_FLOATS)) };
    }
    return this.heads[at].first;
  }
}

function newChain(rows: Rows): Chain {
  const places = (): Vector<Float64Array> => rows.track(new Vector(NO_FLOATS));
  return { rows, targets: rows.track(new Vector(NO_INTS)), next: places(), previous: places() };
}
