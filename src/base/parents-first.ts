const UNSEEN = 0;
const PLACED = 0x7fff_ffff;

/**
 * Sorts items, numbered from 0, into groups that each come after all that they refer to. Items share a group only if
 * they lie on a cycle together. This is Tarjan's algorithm, without recursion, since a chain can be any length.
 */
export function parentsFirst(count: number, parentsOf: (item: number) => readonly number[]): number[][] {
  const groups: number[][] = [];
  /** The lowest place on `open`, from 1, that an item is known to reach. */
  const lowest = new Int32Array(count);
  const open: number[] = [];
  const path: { item: number; place: number; parents: readonly number[]; next: number }[] = [];
  const enter = (item: number): void => {
    lowest[item] = open.push(item);
    path.push({ item, place: lowest[item], parents: parentsOf(item), next: 0 });
  };
  for (let start = 0; start < count; start++) {
    if (lowest[start] === UNSEEN) enter(start);
    for (let top = path.at(-1); top !== undefined; top = path.at(-1)) {
      const { item, place, parents } = top;
      if (top.next < parents.length) {
        const parent = parents[top.next];
        if (lowest[parent] === UNSEEN) enter(parent);
        else lowest[item] = Math.min(lowest[item], lowest[parents[top.next++]]);
        continue;
      }
      path.pop();
      if (lowest[item] < place) continue;
      const group = open.splice(place - 1);
      for (const member of group) lowest[member] = PLACED;
      groups.push(group);
    }
  }
  return groups;
}

/** Joins groups, in order, into runs of about `size` items. No group is split. */
export function* runsOf<Item>(groups: Iterable<readonly Item[]>, size: number): Generator<Item[]> {
  let run: Item[] = [];
  for (const group of groups) {
    for (const item of group) run.push(item);
    if (run.length < size) continue;
    yield run;
    run = [];
  }
  if (run.length > 0) yield run;
}
