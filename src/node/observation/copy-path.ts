import { GRANTED, type Held } from '../../connected/held.ts';
import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import type { PathStep } from '../../wire/inspect.ts';
import type { Serving } from '../serving.ts';

const COPIES_PER_STEP = 16_384;

/** A copy that the search has reached, from a fact if `from` is undefined. */
interface Reached {
  readonly held: Held;
  readonly slot: number;
  readonly from: { readonly copy: Reached; readonly by: ReferenceModel } | undefined;
}

type Search<T> = Generator<void, T, void>;

/**
 * A shortest path from a led fact to a copy, found in steps and in time linear in the node's copies and facts. It is
 * empty if there is none, and undefined if rows changed between steps so that what was found no longer holds.
 */
export function* pathToCopy(node: Serving, held: Held, slot: number): Search<PathStep[] | undefined> {
  const last = held.uses.values[slot] > 0 ? { held, slot, from: undefined } : yield* reach(node, held, slot);
  if (last === undefined) return [];
  const chain: Reached[] = [];
  for (let copy: Reached | undefined = last; copy !== undefined; copy = copy.from?.copy) chain.push(copy);
  return yield* fromFact(node, chain.reverse());
}

/** Breadth first, from every copy that a fact refers to. */
function* reach({ replication }: Serving, goal: Held, goalSlot: number): Search<Reached | undefined> {
  const { copies } = replication.holder;
  const leading = tablesLeadingTo(goal.table).filter(({ kind }) => kind === 'dimension');
  const seen = new Map(leading.map(({ index }) => [index, new Uint8Array(copies[index].rows.end)]));
  let next: Reached[] = [];
  let work = 0;
  const follow = (copy: Reached): Reached | undefined => {
    for (const by of copy.held.table.references) {
      const marks = seen.get(by.to.index);
      const [held, slot] = [copies[by.to.index], copy.held.rows.links[by.index].values[copy.slot]];
      if (slot === 0 || marks?.[slot] !== 0 || held.uses.values[slot] > 0) continue;
      marks[slot] = 1;
      next.push({ held, slot, from: { copy, by } });
      if (held === goal && slot === goalSlot) return next.at(-1);
    }
    return undefined;
  };
  function* start(): Generator<Reached | undefined> {
    for (const held of leading.map(({ index }) => copies[index])) {
      for (let slot = 1; slot < held.rows.end; slot++)
        yield held.uses.values[slot] > 0 ? { held, slot, from: undefined } : undefined;
    }
  }
  for (let level: Iterable<Reached | undefined> = start(); ; [level, next] = [next, []]) {
    for (const copy of level) {
      const found = copy && follow(copy);
      if (found !== undefined) return found;
      if (++work % COPIES_PER_STEP === 0) yield;
    }
    if (next.length === 0) return undefined;
  }
}

/** The goal and every table that a path to it may pass, the facts included. */
export function tablesLeadingTo(goal: TableModel): TableModel[] {
  const tables = new Set([goal]);
  for (const { kind, referrers } of tables)
    if (kind === 'dimension') for (const { from } of referrers) tables.add(from);
  return [...tables];
}

function* fromFact({ store, leaderships }: Serving, chain: readonly Reached[]): Search<PathStep[] | undefined> {
  const [{ held, slot }] = chain;
  for (const { from, index } of held.table.referrers.filter((reference) => reference.from.kind === 'fact')) {
    for (const { partition } of leaderships.all) {
      const segment = store.tables[from.index].segments[partition];
      const fact = segment?.links[index]?.values.indexOf(slot) ?? -1;
      if (fact > 0) {
        const first = { table: from.index, key: segment!.readColumns(fact, from.key), reference: index };
        return chain.every(stillHolds) ? [first, ...stepsOf(chain)] : undefined;
      }
      if (segment !== undefined && segment.size > 0) yield;
    }
  }
  return undefined;
}

function stillHolds({ held, slot, from }: Reached): boolean {
  if ((held.state.values[slot] & GRANTED) === 0) return false;
  return from === undefined || from.copy.held.rows.links[from.by.index].values[from.copy.slot] === slot;
}

function stepsOf(chain: readonly Reached[]): PathStep[] {
  return chain.map(({ held, slot }, at) => ({
    table: held.table.index,
    key: held.keyAt(slot),
    reference: chain[at + 1]?.from!.by.index ?? null,
  }));
}
