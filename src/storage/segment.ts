import type { Cells } from '../schema/cell.ts';
import { fitRow } from '../schema/fit.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import type { Keeper } from './keeper.ts';
import { Past } from './past.ts';
import { Rows } from './rows.ts';
import { NO_SHORTS, setSlot, type Slots, Vector } from './vector.ts';

/** The children of one parent, in the order in which they were linked. The first's `previous` is the last. */
export interface Siblings {
  readonly next: Slots;
  readonly previous: Slots;
}

/** What a table's led segments have in common. */
export interface SegmentOwner {
  readonly keeper: Keeper;
  lastStamp: number;
}

/** One table's rows in one partition. */
export class Segment extends Rows {
  readonly partition: number;
  /** For a fact, by position in `table.referrers`: each row's first child. Empty until `addLinks`. */
  firstChild: readonly Slots[] = [];
  /** By position in `table.references`; undefined for a reference to a dimension. */
  siblings: readonly (Siblings | undefined)[] = [];
  /** For a dimension, by position in `table.references`: each row's guard. Its `links` are only for borrowed copies. */
  guards: readonly Slots[] = [];
  /** Undefined while no pin needs an old version of a row here. */
  past: Past | undefined = undefined;
  /** The highest stamp of a delete that this node has applied here. */
  lastRemoval: number = 0;
  /** The stamp at which its first rows arrived all together, whatever their own stamps say; or 0. */
  installedAt: number = 0;
  owner: SegmentOwner | undefined = undefined;
  /** Only a leader's segments are. Nothing reads a backup's, so they keep no past. */
  isLinked: boolean = false;

  constructor(table: TableModel, partition: number) {
    super(table);
    this.partition = partition;
  }

  override addLinks(): void {
    super.addLinks();
    this.isLinked = true;
    this.noteStamp(this.lastStamp);
    const { kind, references, referrers } = this.table;
    if (kind === 'dimension') {
      this.guards = references.map(({ index }) => this.guards[index] ?? this.newSlots());
      return;
    }
    this.firstChild = referrers.map((_, at) => this.firstChild[at] ?? this.newSlots());
    this.siblings = references.map(({ to, index }) =>
      to.kind === 'fact' ? (this.siblings[index] ?? { next: this.newSlots(), previous: this.newSlots() }) : undefined,
    );
  }

  /** The slots of a reference's targets that the rows keep in use: parents, copies or guards. */
  targetsOf({ index }: ReferenceModel): Slots {
    return this.table.kind === 'fact' ? this.links[index] : this.guards[index];
  }

  override conform(): boolean {
    if (!super.conform()) return false;
    const { table } = this;
    if (this.past !== undefined)
      this.past = new Past(this.past.versions.map((version) => ({ ...version, cells: fitRow(table, version.cells) })));
    if (!this.isLinked) return true;
    this.addLinks();
    if (table.kind === 'dimension') return true;
    for (const { standing, to, index } of table.references)
      if (standing === 'dropped' && to.kind === 'fact') this.links[index].values.fill(0);
    for (const { standing, referrerIndex } of table.referrers)
      if (standing === 'dropped') this.firstChild[referrerIndex].values.fill(0);
    return true;
  }

  dropLinks(): void {
    const chains = this.siblings.flatMap((chain) => (chain === undefined ? [] : [chain.next, chain.previous]));
    this.untrack([...this.links, ...this.guards, ...this.firstChild, ...chains]);
    this.isLinked = false;
    this.links = [];
    this.guards = [];
    this.firstChild = [];
    this.siblings = [];
  }

  adopt(reference: ReferenceModel, slot: number, parents: Segment, parent: number): void {
    const { next, previous } = this.siblings[reference.index]!;
    const firstChild = parents.firstChild[reference.referrerIndex];
    const first = firstChild.values[parent];
    this.links[reference.index].values[slot] = parent;
    next.values[slot] = 0;
    if (first === 0) {
      setSlot(firstChild, parent, slot);
      setSlot(previous, slot, slot);
      return;
    }
    const last = previous.values[first];
    setSlot(next, last, slot);
    previous.values[slot] = last;
    setSlot(previous, first, slot);
  }

  disown(reference: ReferenceModel, slot: number, parents: Segment): void {
    const links = this.links[reference.index].values;
    const parent = links[slot];
    const { next, previous } = this.siblings[reference.index]!;
    const firstChild = parents.firstChild[reference.referrerIndex];
    const after = next.values[slot];
    const before = previous.values[slot];
    previous.values[after === 0 ? firstChild.values[parent] : after] = before;
    if (firstChild.values[parent] === slot) setSlot(firstChild, parent, after);
    else next.values[before] = after;
    links[slot] = 0;
  }

  override overwrite(slot: number, row: Cells, stamp: number): void {
    if (this.isLinked) this.owner?.keeper.keep(this, slot, stamp);
    super.overwrite(slot, row, stamp);
  }

  override remove(slot: number, stamp: number): void {
    if (this.isLinked) this.owner?.keeper.keep(this, slot, stamp);
    if (stamp > this.lastRemoval) this.lastRemoval = stamp;
    super.remove(slot, stamp);
  }

  protected override noteStamp(stamp: number): void {
    if (stamp > this.lastStamp) this.lastStamp = stamp;
    if (this.isLinked && this.owner !== undefined && stamp > this.owner.lastStamp) this.owner.lastStamp = stamp;
  }

  private newSlots(): Slots {
    return this.track(new Vector(NO_SHORTS));
  }
}
