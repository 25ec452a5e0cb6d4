import { type Cell, compareCells } from '../schema/cell.ts';

/** Both ends count as inside, and null stands for no end. `serial` tells equal intervals apart. */
export interface Interval<T> {
  readonly low: Cell;
  readonly high: Cell;
  readonly serial: number;
  readonly value: T;
}

interface Branch<T> {
  readonly interval: Interval<T>;
  readonly priority: number;
  /** Over the whole subtree. */
  highest: Cell;
  left: Tree<T>;
  right: Tree<T>;
}

/** A treap by the intervals' low ends, in which finding those around a cell costs about a logarithm for each. */
export type Tree<T> = Branch<T> | undefined;

export function withInterval<T>(tree: Tree<T>, interval: Interval<T>): Tree<T> {
  const [left, right] = split(tree, interval);
  const priority = scramble(interval.serial);
  return join(join(left, { interval, priority, highest: interval.high, left: undefined, right: undefined }), right);
}

export function withoutInterval<T>(tree: Tree<T>, interval: Interval<T>): Tree<T> {
  if (tree === undefined) return undefined;
  const side = compareIntervals(interval, tree.interval);
  if (side === 0) return join(tree.left, tree.right);
  if (side < 0) tree.left = withoutInterval(tree.left, interval);
  else tree.right = withoutInterval(tree.right, interval);
  return mended(tree);
}

/** `cell` is not null. */
export function collectAround<T>(tree: Tree<T>, cell: Cell, into: T[]): void {
  if (tree === undefined || compareCells(cell, tree.highest) > 0) return;
  collectAround(tree.left, cell, into);
  const { low, high, value } = tree.interval;
  if (low !== null && compareCells(cell, low) < 0) return;
  if (compareCells(cell, high) <= 0) into.push(value);
  collectAround(tree.right, cell, into);
}

function compareIntervals<T>(left: Interval<T>, right: Interval<T>): number {
  const unbounded = Number(right.low === null) - Number(left.low === null);
  return unbounded || compareCells(left.low, right.low) || left.serial - right.serial;
}

function split<T>(tree: Tree<T>, at: Interval<T>): [before: Tree<T>, after: Tree<T>] {
  if (tree === undefined) return [undefined, undefined];
  let other: Tree<T>;
  if (compareIntervals(tree.interval, at) < 0) {
    [tree.right, other] = split(tree.right, at);
    return [mended(tree), other];
  }
  [other, tree.left] = split(tree.left, at);
  return [other, mended(tree)];
}

function join<T>(before: Tree<T>, after: Tree<T>): Tree<T> {
  if (before === undefined || after === undefined) return before ?? after;
  if (before.priority > after.priority) {
    before.right = join(before.right, after);
    return mended(before);
  }
  after.left = join(before, after.left);
  return mended(after);
}

function mended<T>(branch: Branch<T>): Branch<T> {
  branch.highest = branch.interval.high;
  for (const side of [branch.left, branch.right]) {
    if (side !== undefined && compareCells(side.highest, branch.highest) > 0) branch.highest = side.highest;
  }
  return branch;
}

/** The last steps of MurmurHash3. */
function scramble(serial: number): number {
  const once = Math.imul(serial ^ (serial >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}
