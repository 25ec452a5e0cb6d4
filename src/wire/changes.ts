/**
 * Asks for the kept changes to `tables` from each partition's position on. Without positions it only has the
 * partitions keep their changes from now on, and tells where those start.
 */
export type ChangesAsked = readonly [tables: readonly number[], positions: readonly number[] | null];

/** Rows that one write put in one table of one partition, or keys that it deleted, as a msgpack list. */
export type ChangeSet = readonly [
  partition: number,
  position: number,
  stamp: number,
  table: number,
  isDelete: boolean,
  rows: Uint8Array,
];

/** `positions` are where to go on from. No change from there on has a stamp up to `through`. */
export type ChangesAnswer = readonly [through: number, positions: readonly number[], sets: readonly ChangeSet[]];
