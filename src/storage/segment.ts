import type { Cells } from '../schema/cell.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { Rows } from './rows.ts';
import { NO_INTS, Vector } from './vector.ts';

/** The children of one parent, in the order in which they were linked. The first's `previous` is the last. */
export interface Siblings {
  readonly next: Vector<Int32Array>;
  readonly previous: Vector<Int32Array>;
}

/** A slot that keeps a row as it was before the write at `until`. */
interface OldVersion {
  readonly slot: number;
  readonly until: number;
  readonly older: OldVersion | undefined;
}

/** One table's rows in one partition. */
export class Segment extends Rows {
  readonly partition: number;
  /** For a fact, by position in `table.referrers`: each row's first child. Empty until `addLinks`. */
  firstChild: readonly Vector<Int32Array>[] = [];
  /** By position in `table.references`; undefined for a reference to a dimension. */
  siblings: readonly (Siblings | undefined)[] = [];
  /** By the row's own slot, newest first. A deleted row's slot is its own newest version. */
  private oldVersions: Map<number, OldVersion> | undefined = undefined;

  constructor(table: TableModel, partition: number) {
    super(table);
    this.partition = partition;
  }

  override addLinks(): void {
    super.addLinks();
    if (this.table.kind !== 'fact') return;
    const slots = (): Vector<Int32Array> => this.track(new Vector(NO_INTS));
    this.firstChild = this.table.referrers.map(slots);
    this.siblings = this.table.references.map(({ to }) =>
      to.kind === 'fact' ? { next: slots(), previous: slots() } : undefined,
    );
  }

  dropLinks(): void {
    const chains = this.siblings.flatMap((chain) => (chain === undefined ? [] : [chain.next, chain.previous]));
    this.untrack([...this.links, ...this.firstChild, ...chains]);
    this.links = [];
    this.firstChild = [];
    this.siblings = [];
  }

  adopt(reference: ReferenceModel, slot: number, parents: Segment, parent: number): void {
    const { next, previous } = this.siblings[reference.index]!;
    const firstChild = parents.firstChild[reference.referrerIndex].values;
    const first = firstChild[parent];
    this.links[reference.index].values[slot] = parent;
    next.values[slot] = 0;
    if (first === 0) {
      firstChild[parent] = slot;
      previous.values[slot] = slot;
      return;
    }
    const last = previous.values[first];
    next.values[last] = slot;
    previous.values[slot] = last;
    previous.values[first] = slot;
  }

  disown(reference: ReferenceModel, slot: number, parents: Segment): void {
    const links = this.links[reference.index].values;
    const parent = links[slot];
    const { next, previous } = this.siblings[reference.index]!;
    const firstChild = parents.firstChild[reference.referrerIndex].values;
    const after = next.values[slot];
    const before = previous.values[slot];
    previous.values[after === 0 ? firstChild[parent] : after] = before;
    if (firstChild[parent] === slot) firstChild[parent] = after;
    else next.values[before] = after;
    links[slot] = 0;
  }

  /** As `overwrite`, but reads at earlier stamps still find the row as it was. */
  overwriteKeeping(slot: number, row: Cells, stamp: number): void {
    const spare = this.allocate();
    this.fill(spare, this.read(slot), this.stamps.values[slot]);
    for (const link of this.links) link.values[spare] = link.values[slot];
    this.keep(slot, spare, stamp);
    this.overwrite(slot, row, stamp);
  }

  /** As `remove`, but reads at earlier stamps still find the row. */
  removeKeeping(slot: number, stamp: number): void {
    this.withdraw(slot);
    this.keep(slot, slot, stamp);
  }

  /** The slot that holds this slot's row as it was at `stamp`, or 0 if there was none. */
  versionAt(slot: number, stamp: number): number {
    if (this.live.values[slot] === 1 && this.stamps.values[slot] <= stamp) return slot;
    for (let version = this.oldVersions?.get(slot); version !== undefined; version = version.older) {
      if (this.stamps.values[version.slot] <= stamp) return stamp < version.until ? version.slot : 0;
    }
    return 0;
  }

  /** Frees the versions that no read at `stamp` or later can need. */
  forgetVersions(stamp: number): void {
    const needed = (version: OldVersion | undefined): OldVersion | undefined => {
      const kept: OldVersion[] = [];
      for (let at = version; at !== undefined; at = at.older) {
        if (at.until > stamp) kept.push(at);
        else this.free(at.slot);
      }
      return kept.reduceRight<OldVersion | undefined>((older, at) => ({ ...at, older }), undefined);
    };
    for (const [slot, newest] of this.oldVersions ?? []) {
      const kept = needed(newest);
      if (kept === undefined) this.oldVersions!.delete(slot);
      else this.oldVersions!.set(slot, kept);
    }
  }

  private keep(slot: number, version: number, until: number): void {
    this.oldVersions ??= new Map();
    this.oldVersions.set(slot, { slot: version, until, older: this.oldVersions.get(slot) });
  }
}
