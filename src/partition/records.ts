/** The kinds of record in a node's log. */
export const RECORD = {
  /** An `Entry`. */
  entry: 1,
  /** A `Snapshot` of what the records before it add up to. */
  checkpoint: 2,
  /** A `Snapshot` that takes the place of what the node had. */
  replacement: 3,
  /** The `ClusterMap` under which the records after it were made. */
  map: 4,
} as const;
