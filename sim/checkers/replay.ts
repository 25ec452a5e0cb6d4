import { isDeepStrictEqual } from 'node:util';
import type { UntypedRow } from '../../src/client/api.ts';
import { type Deed, describeDeed } from '../workload/calls.ts';
import { oneLine } from '../world/describe-frame.ts';
import { Violation } from '../world/violation.ts';
import type { Histories } from './versions.ts';

/**
 * A read of the past. `get` gives a row with its ancestors, `children` a row with those that refer to it, `find` the two rows
 * with the least tags and their ancestors, and `aggregate` the sum of the tags for each tag of a parent.
 */
export interface Question {
  readonly table: string;
  readonly kind: 'get' | 'children' | 'find' | 'aggregate';
  readonly id: number;
  readonly time: number;
}

export interface Recollection {
  readonly question: Question;
  readonly deed: Deed;
}

const PARENTS: Readonly<Record<string, string | undefined>> = { leg: 'trade', trade: 'party', party: 'desk' };

/** However early it was given, an answer about a time must be what the finished histories say of that time. */
export function checkReplay({ question, deed }: Recollection, histories: Histories): void {
  const expected = replay(question, histories);
  if (deed.outcome.code !== 'OK') return;
  const { value } = deed.outcome;
  const answer = question.kind === 'aggregate' ? (value as UntypedRow[]).toSorted(byGroup) : value;
  if (isDeepStrictEqual(answer, expected)) return;
  throw new Violation('as-of', `a replay gives ${oneLine(expected)}\n  ${describeDeed(deed)}\n  ${oneLine(histories)}`);
}

function replay({ table, kind, id, time }: Question, histories: Histories): unknown {
  const rowsOf = (name: string): UntypedRow[] =>
    [...histories]
      .flatMap(([row, versions]) => (row.startsWith(name) ? versions : []))
      .filter(({ from, until }) => from <= time && time < until)
      .map(({ row }) => row)
      .toSorted((left, right) => (left.id as number) - (right.id as number));
  const joined = (name: string): UntypedRow[] => {
    const parents = PARENTS[name] === undefined ? undefined : joined(PARENTS[name]);
    const parentOf = ({ parentId }: UntypedRow): unknown =>
      parentId === null ? null : parents!.find((row) => row.id === parentId);
    return rowsOf(name).map((row) => (parents === undefined ? row : { ...row, parent: parentOf(row) }));
  };
  switch (kind) {
    case 'get':
      return joined(table).find((row) => row.id === id);
    case 'children': {
      const parent = rowsOf(table).find((row) => row.id === id);
      const below = Object.keys(PARENTS).find((name) => PARENTS[name] === table)!;
      return parent && { ...parent, children: rowsOf(below).filter(({ parentId }) => parentId === id) };
    }
    case 'find':
      return joined(table)
        .toSorted((left, right) => (left.tag as number) - (right.tag as number))
        .slice(0, 2);
    case 'aggregate': {
      const sums = new Map<unknown, number>();
      for (const { parent, tag } of joined(table)) {
        const group = (parent as UntypedRow | null | undefined)?.tag ?? null;
        sums.set(group, (sums.get(group) ?? 0) + (tag as number));
      }
      return [...sums].map(([group, tags]) => ({ group, tags })).toSorted(byGroup);
    }
  }
}

function byGroup(left: UntypedRow, right: UntypedRow): number {
  return ((left.group as number | null) ?? -1) - ((right.group as number | null) ?? -1);
}
