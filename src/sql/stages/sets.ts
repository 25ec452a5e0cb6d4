import type { ComputedSource } from '../select.ts';
import { tupleKeyer } from '../values/compare.ts';
import type { Row } from '../values/value.ts';
import { note, type Run } from './run.ts';
import type { Batched } from './subqueries.ts';

type SetSource = ComputedSource & { kind: 'set' };

export function setOperation(source: SetSource, [left, right]: readonly Batched[]): Batched {
  const leftWidth = source.sides[0].inputs.length;
  return {
    notes: [note('First', left.notes), note('Second', right.notes)],
    async run(seeds, run) {
      const lefts = await left.run(await run.map(seeds, (seed) => seed.slice(0, leftWidth)), run);
      const rights = await right.run(await run.map(seeds, (seed) => seed.slice(leftWidth)), run);
      const results: (readonly Row[])[] = [];
      for (let at = 0; at < seeds.length; at++) results.push(await combine(source, lefts[at], rights[at], run));
      return results;
    },
  };
}

async function combine(
  { operator, all, columns }: SetSource,
  left: readonly Row[],
  right: readonly Row[],
  run: Run,
): Promise<readonly Row[]> {
  if (operator === 'union' && all) return left.concat(right);
  const keyFor = tupleKeyer(columns.map(({ type }) => type));
  const unmatched = new Map<unknown, number>();
  if (operator !== 'union') {
    await run.each(right, (row) => {
      const key = keyFor(row);
      unmatched.set(key, (unmatched.get(key) ?? 0) + 1);
    });
  }
  const seen = new Set<unknown>();
  return run.filter(operator === 'union' ? left.concat(right) : left, (row) => {
    const key = keyFor(row);
    if (!all && seen.size === seen.add(key).size) return false;
    const matches = unmatched.get(key) ?? 0;
    if (matches > 0) unmatched.set(key, matches - 1);
    return matches > 0 === (operator === 'intersect');
  });
}
