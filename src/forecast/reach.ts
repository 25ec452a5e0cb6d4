import { type DataSet, NO_TARGET } from './data-set.ts';

/** A reference to a dimension, ready to follow. */
interface Step {
  readonly to: number;
  readonly targets: Int32Array;
}

/** Finds the dimension rows that a set of rows reaches. Starting a new set costs nothing. */
export class Reach {
  /** By table: how many rows the present set reaches. */
  readonly counts: number[];
  /** By table and row: how many of the sets so far have reached it. */
  readonly tallies: readonly Int32Array[];
  private readonly steps: readonly (readonly Step[])[];
  private readonly marks: readonly Int32Array[];
  private readonly transitive: boolean;
  /** Tables and positions, in turn. A chain of references may be longer than the call stack. */
  private readonly pending: number[] = [];
  private set: number = 1;

  constructor({ tables }: DataSet, transitive: boolean) {
    this.transitive = transitive;
    this.counts = tables.map(() => 0);
    this.marks = tables.map(({ table, size }) => new Int32Array(table.kind === 'dimension' ? size : 0));
    this.tallies = this.marks.map(({ length }) => new Int32Array(length));
    this.steps = tables.map(({ table, targets }) =>
      table.references
        .filter(({ to }) => to.kind === 'dimension')
        .map(({ to, index }) => ({ to: to.index, targets: targets[index] })),
    );
  }

  startSet(): void {
    this.set++;
    this.counts.fill(0);
  }

  add(table: number, position: number): void {
    const { pending } = this;
    this.follow(table, position);
    while (pending.length > 0) this.follow(pending.pop()!, pending.pop()!);
  }

  private follow(table: number, position: number): void {
    for (const { to, targets } of this.steps[table]) {
      const target = targets[position];
      if (target === NO_TARGET || this.marks[to][target] === this.set) continue;
      this.marks[to][target] = this.set;
      this.tallies[to][target]++;
      this.counts[to]++;
      if (this.transitive) this.pending.push(target, to);
    }
  }
}
