import { isDeepStrictEqual } from 'node:util';
import type { UntypedRow } from '../../src/client/api.ts';
import { type Deed, describeDeed } from '../workload/calls.ts';
import { oneLine } from '../world/describe-frame.ts';
import { Violation } from '../world/violation.ts';

/** A put, or with no row a delete. */
export interface Entry {
  readonly table: string;
  readonly id: number;
  readonly row: UntypedRow | undefined;
}

/** One atomic write. */
export interface Written {
  readonly deed: Deed;
  readonly entries: readonly Entry[];
}

/** Times are whole milliseconds of wall time. */
export interface Version {
  readonly row: UntypedRow;
  readonly from: number;
  readonly until: number;
}

/** Each row's versions, oldest first, by its table's name and its id. */
export type Histories = ReadonlyMap<string, readonly Version[]>;

/** The least and the most that any clock has shown, less the true time of the run. */
export interface ClockBounds {
  readonly earliest: number;
  readonly latest: number;
}

/** Stamps run a little ahead of the fastest clock, and are rounded down. */
const SLACK_MS = 2;

/** The histories must hold every acknowledged write, in order and at its time, and nothing that was not written. */
export function checkVersions(writes: readonly Written[], histories: Histories, clocks: ClockBounds): void {
  const times = new Map<Written, number>();
  for (const [name, versions] of histories) {
    const broken = (problem: string, write?: Written): Violation =>
      new Violation('history', `${name} ${problem}: ${oneLine(versions)}\n  ${write ? describeDeed(write.deed) : ''}`);
    const own = writes.flatMap((write) => {
      const entry = write.entries.find(({ table, id }) => `${table}${id}` === name);
      return entry && mayHaveApplied(write) ? [{ write, row: entry.row }] : [];
    });
    const authors = versions.map(({ row }) => own.find((each) => isDeepStrictEqual(each.row, row))?.write);
    const deletes = own.filter(({ row }) => row === undefined).map(({ write }) => write);

    versions.forEach(({ from, until }, at) => {
      const author = authors[at];
      if (author === undefined || authors.indexOf(author) < at) throw broken('has a version that no write made');
      if (from < author.deed.start + clocks.earliest - SLACK_MS || from > endOf(author) + clocks.latest + SLACK_MS) {
        throw broken('has a version from outside the time of its write', author);
      }
      if ((times.get(author) ?? from) !== from)
        throw broken('changes at another time than the rest of a write', author);
      times.set(author, from);
      if (authors.slice(at + 1).some((later) => later && precedes(later, author)))
        throw broken('is out of order', author);
      const next = versions[at + 1]?.from ?? Infinity;
      if (until < from || until > next) throw broken('has versions that overlap');
      const fitsGap = (each: Written): boolean => !precedes(each, author) && !precedes(authors[at + 1], each);
      if (until < next && !deletes.some(fitsGap)) throw broken('has a version that nothing ended', author);
    });
    for (const { write, row } of own.filter((each) => each.write.deed.outcome.code === 'OK')) {
      if (row !== undefined && !authors.includes(write)) throw broken('lacks an acknowledged version', write);
      if (row === undefined && versions.at(-1)?.until === Infinity && precedes(authors.at(-1), write)) {
        throw broken('outlives its delete', write);
      }
    }
  }
}

function mayHaveApplied({ deed }: Written): boolean {
  return deed.outcome.code === 'OK' || deed.outcome.code === 'OUTCOME_UNKNOWN';
}

function endOf({ deed }: Written): number {
  return deed.outcome.code === 'OK' ? deed.end : Infinity;
}

function precedes(first: Written | undefined, second: Written): boolean {
  return first !== undefined && endOf(first) < second.deed.start;
}
