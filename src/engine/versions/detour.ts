import type { ReferenceModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Viewpoint } from '../../storage/viewpoint.ts';
import type { Hop, Reach } from '../contract.ts';
import { type Stage, UNREADY } from './stage.ts';

/** One hop's links that are to lead to the stage. */
interface Turning {
  readonly hop: Hop;
  readonly onward: readonly Turning[];
  /** The staged version of each changed copy. */
  readonly staged: Map<number, number>;
  /** A slot, its link and the link's stand-in, end to end. All are of `rows`, since a batch has one partition. */
  readonly links: number[];
  rows: Rows | undefined;
}

/**
 * Lets stored facts be read in place although a copy that they reach has changed: the links to that copy lead to its
 * staged version for a moment. So a hot row is staged once a batch, and the many facts that reach it not at all.
 */
export class Detour {
  private readonly viewpoint: Viewpoint;
  private readonly stage: Stage;
  private readonly all: Turning[] = [];
  private readonly first: readonly Turning[];

  constructor(viewpoint: Viewpoint, stage: Stage, reach: Reach) {
    this.viewpoint = viewpoint;
    this.stage = stage;
    this.first = this.turningsOf(reach);
  }

  /** A link has one stand-in, so no reference may be followed from two places in the plan. */
  static suits({ parents, children }: Reach, seen: Set<ReferenceModel> = new Set()): boolean {
    const isNew = (reference: ReferenceModel): boolean => seen.size < seen.add(reference).size;
    return children.length === 0 && parents.every(({ reference, next }) => isNew(reference) && this.suits(next, seen));
  }

  /** For a row that the gate has admitted. False if it needs another version of a fact, or a row from its home. */
  add(segment: Segment, slot: number): boolean {
    return this.follow(segment, slot, this.first, segment.partition);
  }

  /** `use` must not pause, or use a memo. */
  perform(use: () => void): void {
    this.point(2);
    try {
      use();
    } finally {
      this.point(1);
    }
  }

  clear(): void {
    for (const { staged, links } of this.all) {
      staged.clear();
      links.length = 0;
    }
    this.stage.clear();
  }

  private turningsOf({ parents }: Reach): Turning[] {
    const turnings = parents.map((hop): Turning => ({
      hop,
      onward: this.turningsOf(hop.next),
      staged: new Map(),
      links: [],
      rows: undefined,
    }));
    this.all.push(...turnings);
    return turnings;
  }

  private follow(rows: Rows, slot: number, turnings: readonly Turning[], partition: number): boolean {
    const { viewpoint } = this;
    for (let at = 0; at < turnings.length; at++) {
      const turning = turnings[at];
      const { index, to } = turning.hop.reference;
      const target = rows.links[index].values[slot];
      if (target === 0) continue;
      const { copies, segments } = viewpoint.store.tables[to.index];
      if (to.kind === 'fact') {
        const parents = segments[partition]!;
        if (!viewpoint.shows(parents, target) || !this.follow(parents, target, turning.onward, partition)) return false;
      } else if (viewpoint.showsCopy(copies, target)) {
        if (!this.follow(copies, target, turning.onward, partition)) return false;
      } else if (!this.turn(turning, rows, slot, target)) return false;
    }
    return true;
  }

  private turn(turning: Turning, rows: Rows, slot: number, target: number): boolean {
    const { reference, next } = turning.hop;
    let staged = turning.staged.get(target);
    if (staged === undefined) {
      staged = this.stage.dimensionRow(reference.to, rows.readColumns(slot, reference.columns), next);
      turning.staged.set(target, staged);
    }
    if (staged === UNREADY) return false;
    turning.rows = rows;
    turning.links.push(slot, target, staged);
    return true;
  }

  private point(choice: 1 | 2): void {
    for (const { hop, rows, links } of this.all) {
      if (links.length === 0) continue;
      const { values } = rows!.links[hop.reference.index];
      for (let at = 0; at < links.length; at += 3) values[links[at]] = links[at + choice];
    }
  }
}
