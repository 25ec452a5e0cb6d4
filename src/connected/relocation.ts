import type { Rows } from '../storage/rows.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { NO_INTS, type Slots } from '../storage/vector.ts';
import type { Held } from './held.ts';
import type { Holds } from './holds.ts';

// These move rows from the highest slots into the lowest free ones, up to `most` of them, and mend all that is derived
// from their slots. The caller has made sure that no read, write or live query is part way through those rows.

/** For a backup's segment, from which nothing is derived. */
export function packUnlinked(rows: Rows, most: number): void {
  for (const [from, to] of movesOf(rows, most)) rows.move(from, to);
}

export function packLed(store: Store, holds: Holds, segment: Segment, most: number): void {
  const { table } = segment;
  const { indexes } = store.tables[table.index];
  for (const [from, to] of movesOf(segment, most)) {
    for (const index of indexes) index.remove(segment, from);
    segment.move(from, to);
    for (const index of indexes) index.add(segment, to);
    if (table.kind === 'fact') mendFamily(store, segment, from, to);
    for (const holder of holds.holdersOf(table.index, [from]).keys()) holds.add(holder, table.index, to);
    holds.removeRow(table.index, from);
  }
}

/** For copies or guards of which none is in doubt or pinned. */
export function packHeld(store: Store, held: Held, most: number): void {
  const { rows } = held;
  const moves = movesOf(rows, most);
  for (const [from, to] of moves) {
    rows.move(from, to);
    if (held.uses.values[to] === 0) held.loose.push(to);
  }
  if (moves.length === 0) return;
  const [lowest] = moves.at(-1)!;
  const newSlots = new Int32Array(rows.end - lowest);
  for (const [from, to] of moves) newSlots[from - lowest] = to;
  for (const reference of held.table.referrers) {
    const { copies, segments } = store.tables[reference.from.index];
    const vectors = held.isGuard
      ? segments.map((each) => each?.guards)
      : [copies, ...segments].map((each) => each?.links);
    for (const referring of vectors) {
      redirect(referring?.[reference.index]?.values ?? NO_INTS, lowest, newSlots);
    }
  }
}

function redirect(links: Slots['values'], lowest: number, newSlots: Int32Array): void {
  for (let slot = 1; slot < links.length; slot++)
    if (links[slot] >= lowest) links[slot] = newSlots[links[slot] - lowest] ?? 0;
}

function movesOf({ live: { values: live }, end, size }: Rows, most: number): (readonly [from: number, to: number])[] {
  const moves: (readonly [number, number])[] = [];
  for (let from = end - 1, to = 0; from > size && moves.length < most; from--)
    if (live[from] === 1) moves.push([from, (to = live.indexOf(0, to + 1))]);
  return moves;
}

/** A fact's siblings, parents and children all name its slot. It may be its own parent. */
function mendFamily({ tables }: Store, segment: Segment, from: number, to: number): void {
  const { table, partition } = segment;
  segment.siblings.forEach((siblings, at) => {
    const linked = segment.links[at].values[to];
    if (siblings === undefined || linked === 0) return;
    const reference = table.references[at];
    const parents = tables[reference.to.index].segments[partition]!;
    const parent = parents === segment && linked === from ? to : linked;
    const first = parents.firstChild[reference.referrerIndex].values;
    const [next, previous] = [siblings.next.values, siblings.previous.values];
    if (first[parent] === from) first[parent] = to;
    else next[previous[to]] = to;
    previous[next[to] === 0 ? first[parent] : next[to]] = to;
  });
  segment.firstChild.forEach(({ values }, at) => {
    const { from: childTable, index } = table.referrers[at];
    const children = tables[childTable.index].segments[partition]!;
    for (let child = values[to]; child !== 0; child = children.siblings[index]!.next.values[child])
      children.links[index].values[child] = to;
  });
}
