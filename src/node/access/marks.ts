import type { Rights } from '../../wire/rights.ts';

/** A name that no other holder can give. The mark goes last, since transactions are ordered by how their ids begin. */
export function markedBy({ holder }: Rights, name: string): string {
  return holder === undefined ? name : `${name}~${holder}`;
}

/** The name as its holder gave it, or undefined if it is not this holder's. */
export function unmarked(rights: Rights, name: unknown): string | undefined {
  const mark = markedBy(rights, '');
  return typeof name === 'string' && name.endsWith(mark) ? name.slice(0, name.length - mark.length) : undefined;
}
