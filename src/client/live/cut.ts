/** More pile up only while a node stays behind. They are then taken for one, which bars more and so is safe. */
const MOST_GAPS = 10_000;

/** Chooses the stamps at which results are shown, avoiding the gaps that nodes have told of. */
export class Cut {
  /** Every batch up to this has been applied. */
  stamp: number = 0;
  private gaps: (readonly [from: number, until: number])[] = [];

  /** Takes pairs of stamps. */
  bar(gaps: readonly number[]): void {
    for (let at = 0; at < gaps.length; at += 2) if (gaps[at + 1] > this.stamp) this.gaps.push([gaps[at], gaps[at + 1]]);
    if (gaps.length > 0) this.merge();
  }

  /** Goes on to the latest stamp up to `reach` that may be shown. If there is none, it goes to `reach` and says so. */
  advance(reach: number): boolean {
    const gap = this.gapAround(reach);
    const isWhole = gap === undefined || gap[0] > this.stamp;
    this.stamp = gap !== undefined && isWhole ? gap[0] - 1 : reach;
    while (this.gaps.length > 0 && this.gaps[0][1] <= this.stamp) this.gaps.shift();
    return isWhole;
  }

  /** The first stamp from this one on that may be shown, as far as is known. */
  firstFrom(stamp: number): number {
    return this.gapAround(stamp)?.[1] ?? stamp;
  }

  private gapAround(stamp: number): readonly [number, number] | undefined {
    return this.gaps.find(([from, until]) => from <= stamp && stamp < until);
  }

  /** Leaves them in order, with a stamp that may be shown between any two. */
  private merge(): void {
    const merged: [number, number][] = [];
    for (const [from, until] of this.gaps.toSorted((left, right) => left[0] - right[0])) {
      const last = merged.at(-1);
      if (last !== undefined && from <= last[1]) last[1] = Math.max(last[1], until);
      else merged.push([from, until]);
    }
    this.gaps = merged.length > MOST_GAPS ? [[merged[0][0], merged.at(-1)![1]]] : merged;
  }
}
