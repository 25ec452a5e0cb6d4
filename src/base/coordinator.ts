export interface Versioned {
  /** 0 while nothing is stored, then 1, 2, 3… with each swap. */
  readonly version: number;
  readonly text: string;
}

/** One linearizable register, which holds the cluster's map. Every call settles within a few seconds. */
export interface Coordinator {
  read(): Promise<Versioned>;
  /**
   * Stores `text` as version `expected + 1` if the register is at `expected`, and says whether it did.
   * A rejection means unknown: the swap may have landed, or may still land.
   */
  swap(expected: number, text: string): Promise<boolean>;
}
