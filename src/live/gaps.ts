const MOST_KEPT = 128;

/** How much of a node's gaps one reader has been told. */
export interface GapReader {
  gapsTold: number;
  readonly through: number;
}

/**
 * The stretches of stamps at which this node's results were never worked out, because changes were seen out of order
 * or together. A client shows no state from inside one. Old ones are run together, which only bars more.
 */
export class Gaps {
  /** Pairs: the first stamp that is barred, and the first that is not. */
  private readonly recent: number[] = [];
  private forgotten: number = 0;
  private forgottenUntil: number = 0;
  /** The last pair has not been told to anyone, so it may still grow. */
  private isLastOpen: boolean = false;

  get count(): number {
    return this.forgotten + this.recent.length;
  }

  add(from: number, until: number): void {
    if (from >= until) return;
    const { recent } = this;
    const last = recent.length - 2;
    if (this.isLastOpen && from <= recent[last + 1] && until >= recent[last]) {
      recent[last] = Math.min(recent[last], from);
      recent[last + 1] = Math.max(recent[last + 1], until);
      return;
    }
    this.isLastOpen = true;
    if (recent.push(from, until) <= 2 * MOST_KEPT) return;
    this.forgottenUntil = Math.max(this.forgottenUntil, ...recent.splice(0, MOST_KEPT));
    this.forgotten += MOST_KEPT;
  }

  tell(reader: GapReader): number[] {
    const untold = reader.gapsTold - this.forgotten;
    reader.gapsTold = this.count;
    this.isLastOpen = false;
    return untold >= 0 ? this.recent.slice(untold) : [reader.through + 1, this.forgottenUntil, ...this.recent];
  }
}
