import { sameCell } from '../../schema/cell.ts';
import type { ReferenceModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Viewpoint } from '../../storage/viewpoint.ts';
import { BATCH_ROWS, SLOTS } from '../batch.ts';
import type { Context } from '../context.ts';
import type { Hop, Reach, Sight } from '../contract.ts';
import { columnsAt } from './columns.ts';

/** The hops of a reach that lead, sooner or later, to a table that differs. */
interface Watched {
  readonly parents: readonly WatchedHop[];
  readonly children: readonly WatchedHop[];
}

class WatchedHop {
  readonly reference: ReferenceModel;
  readonly next: Watched;
  readonly columns: readonly number[];
  /** By slot, whether a changed copy still has its old cells in `columns`. Good until the copies change again. */
  readonly verdicts: Map<number, boolean> = new Map();
  judgedAt: number = -1;

  constructor({ reference, next: reach }: Hop, next: Watched) {
    this.reference = reference;
    this.next = next;
    this.columns = columnsAt(reach);
  }
}

const NOTHING: Watched = { parents: [], children: [] };
const suspects = new Uint8Array(BATCH_ROWS);
/** By depth, the slots that a batch's rows lead to. */
const reached: Int32Array[] = [];

/** Tells whether the links from a row lead to what a read is to see. */
export class Changes {
  private readonly sight: Sight;
  private readonly viewpoint: Viewpoint;
  private readonly reach: Reach;
  private readonly context: Pick<Context, 'isRewound'>;
  private watched: Watched = NOTHING;
  private wasRewound: boolean = false;
  private differing: number = 0;

  constructor(sight: Sight, reach: Reach, context: Pick<Context, 'isRewound'> = { isRewound: false }) {
    this.context = context;
    this.sight = sight;
    this.viewpoint = sight.viewpoint;
    this.reach = reach;
  }

  /** Whether some row may reach a changed one. Call it before `isUnchanged`, after anything may have changed. */
  areAny(): boolean {
    const differing = this.countDiffering(this.reach);
    const { isRewound } = this.context;
    if (differing !== this.differing || isRewound !== this.wasRewound) this.watched = this.watch(this.reach);
    this.differing = differing;
    this.wasRewound = isRewound;
    return differing > 0;
  }

  /** As `areAny`, for the rows of one partition. A few writes to facts leave most partitions as they were. */
  areAnyIn(partition: number): boolean {
    const differs = ({ parents, children }: Watched): boolean =>
      parents.some(
        ({ reference: { to }, next }) =>
          to.kind === 'dimension' || this.viewpoint.differsIn(to, partition) || differs(next),
      ) || children.some(({ reference, next }) => this.viewpoint.differsIn(reference.from, partition) || differs(next));
    return this.areAny() && differs(this.watched);
  }

  /** Copies in doubt are the gate's concern. */
  isUnchanged(segment: Segment, slot: number): boolean {
    return this.walk(segment, slot, this.watched, segment.partition);
  }

  /** Has a 0 for each row of the batch that is certainly unchanged. A hop at a time is many times faster than a walk. */
  suspectsIn(segment: Segment, count: number): Uint8Array {
    suspects.fill(0, 0, count);
    const isJudged = this.markNewer(segment, SLOTS, count, this.watched, segment.partition, 0);
    return isJudged ? suspects : suspects.fill(1, 0, count);
  }

  /** False if stamps alone cannot tell. */
  private markNewer(
    rows: Rows,
    slots: Int32Array,
    count: number,
    watched: Watched,
    partition: number,
    depth: number,
  ): boolean {
    const { viewpoint } = this;
    if (watched.children.length > 0) return false;
    const targets = (reached[depth] ??= new Int32Array(BATCH_ROWS));
    for (const { reference, next } of watched.parents) {
      const { table, copies, segments } = viewpoint.store.tables[reference.to.index];
      const parents = table.kind === 'dimension' ? copies : segments[partition];
      if (parents === undefined) continue;
      if (viewpoint.isOverlaid(table.index)) return false;
      markAbove(rows.links[reference.index].values, slots, count, targets, parents.stamps.values, viewpoint.stamp);
      if (!this.markNewer(parents, targets, count, next, partition, depth + 1)) return false;
    }
    return true;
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
    if (to.kind === 'fact') return this.viewpoint.differs(to);
    return !this.context.isRewound && this.viewpoint.copiesDiffer(to);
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

function markAbove(
  links: Int32Array,
  slots: Int32Array,
  count: number,
  targets: Int32Array,
  stamps: Float64Array,
  stamp: number,
): void {
  for (let at = 0; at < count; at++) {
    const target = (targets[at] = links[slots[at]]);
    if (stamps[target] > stamp) suspects[at] = 1;
  }
}
