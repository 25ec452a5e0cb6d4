import { sameCell } from '../../schema/cell.ts';
import type { ReferenceModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Viewpoint } from '../../storage/viewpoint.ts';
import type { Hop, Reach, Sight } from '../contract.ts';

/** The hops of a reach that lead, sooner or later, to a table that differs. */
interface Watched {
  readonly parents: readonly WatchedHop[];
  readonly children: readonly WatchedHop[];
}

class WatchedHop {
  readonly reference: ReferenceModel;
  readonly next: Watched;
  /** Those that the plan reads, or follows, at the hop's end. */
  readonly columns: readonly number[];
  /** By slot, whether a changed copy still has its old cells in `columns`. Good until the copies change again. */
  readonly verdicts: Map<number, boolean> = new Map();
  judgedAt: number = -1;

  constructor({ reference, next: reach }: Hop, next: Watched) {
    this.reference = reference;
    this.next = next;
    this.columns = [...reach.columns, ...reach.parents.flatMap((hop) => hop.reference.columns)];
  }
}

const NOTHING: Watched = { parents: [], children: [] };

/** Tells whether the links from a row lead to what a read is to see. */
export class Changes {
  private readonly sight: Sight;
  private readonly viewpoint: Viewpoint;
  private readonly reach: Reach;
  private watched: Watched = NOTHING;
  private differing: number = 0;

  constructor(sight: Sight, reach: Reach) {
    this.sight = sight;
    this.viewpoint = sight.viewpoint;
    this.reach = reach;
  }

  /** Whether some row may reach a changed one. Call it before `isUnchanged`, after anything may have changed. */
  areAny(): boolean {
    const differing = this.countDiffering(this.reach);
    if (differing !== this.differing) this.watched = this.watch(this.reach);
    this.differing = differing;
    return differing > 0;
  }

  /** Copies in doubt are the gate's concern. */
  isUnchanged(segment: Segment, slot: number): boolean {
    return this.walk(segment, slot, this.watched, segment.partition);
  }

  private countDiffering({ parents, children }: Reach): number {
    let count = 0;
    for (const { reference, next } of parents)
      count += Number(this.parentsDiffer(reference)) + this.countDiffering(next);
    for (const { reference, next } of children) {
      count += Number(this.viewpoint.differs(reference.from)) + this.countDiffering(next);
    }
    return count;
  }

  private parentsDiffer({ to }: ReferenceModel): boolean {
    return to.kind === 'dimension' ? this.viewpoint.copiesDiffer(to) : this.viewpoint.differs(to);
  }

  private watch({ parents, children }: Reach): Watched {
    const keep = (hop: Hop, differs: boolean): WatchedHop[] =>
      differs || this.countDiffering(hop.next) > 0 ? [new WatchedHop(hop, this.watch(hop.next))] : [];
    return {
      parents: parents.flatMap((hop) => keep(hop, this.parentsDiffer(hop.reference))),
      children: children.flatMap((hop) => keep(hop, this.viewpoint.differs(hop.reference.from))),
    };
  }

  private walk(rows: Rows, slot: number, { parents, children }: Watched, partition: number): boolean {
    const { viewpoint } = this;
    for (let at = 0; at < parents.length; at++) {
      const hop = parents[at];
      const { index, to } = hop.reference;
      const target = rows.links[index].values[slot];
      if (target === 0) continue;
      const { copies, segments } = viewpoint.store.tables[to.index];
      if (to.kind === 'fact') {
        const segment = segments[partition]!;
        if (!viewpoint.shows(segment, target) || !this.walk(segment, target, hop.next, partition)) return false;
      } else {
        if (!viewpoint.showsCopy(copies, target) && !this.looksTheSame(copies, target, hop)) return false;
        if (!this.walk(copies, target, hop.next, partition)) return false;
      }
    }
    for (let at = 0; at < children.length; at++)
      if (!this.walkChildren(rows as Segment, slot, children[at])) return false;
    return true;
  }

  private walkChildren(parents: Segment, parent: number, { reference, next }: WatchedHop): boolean {
    const { viewpoint } = this;
    const { partition, table } = parents;
    if (viewpoint.differsIn(reference.from, partition)) {
      if (viewpoint.otherChildren(reference, partition, parents.readColumns(parent, table.key)).length > 0)
        return false;
    }
    const segment = viewpoint.store.tables[reference.from.index].segments[partition]!;
    let child = parents.firstChild[reference.referrerIndex].values[parent];
    for (; child !== 0; child = segment.siblings[reference.index]!.next.values[child]) {
      if (!viewpoint.shows(segment, child) || !this.walk(segment, child, next, partition)) return false;
    }
    return true;
  }

  /** A hot row's writes often leave alone all that a plan reads, and then the many rows that reach it need no detour. */
  private looksTheSame(copies: Rows, slot: number, hop: WatchedHop): boolean {
    if (hop.judgedAt !== copies.changes) hop.verdicts.clear();
    hop.judgedAt = copies.changes;
    let verdict = hop.verdicts.get(slot);
    if (verdict === undefined) {
      const { table, columns } = copies;
      const key = copies.readColumns(slot, table.key);
      const old = this.viewpoint.overlays[table.index]?.row(key) === undefined ? this.sight.fromHome(table, key) : null;
      if (old === undefined) return false;
      verdict = old !== null && hop.columns.every((column) => sameCell(columns[column].get(slot), old.cells[column]));
      hop.verdicts.set(slot, verdict);
    }
    return verdict;
  }
}
