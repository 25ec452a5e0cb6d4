import type { Reach } from '../contract.ts';

const known = new WeakMap<Reach, readonly number[]>();

/** All that matters of a row at one place in a plan: what is read there, and what leads on from it. */
export function columnsAt(reach: Reach): readonly number[] {
  let columns = known.get(reach);
  if (columns === undefined) {
    const upward = reach.parents.flatMap(({ reference }) => reference.columns);
    const downward = reach.children.flatMap(({ reference }) => reference.to.key);
    known.set(reach, (columns = [...new Set([...reach.columns, ...upward, ...downward])]));
  }
  return columns;
}
