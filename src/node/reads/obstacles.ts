import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Leadership } from '../../partition/leadership.ts';
import type { Prepared } from '../../partition/ledger.ts';
import type { TableModel } from '../../schema/model.ts';

/** The transactions, prepared in these partitions, that write one of the tables and may commit at or below the stamp. */
export function preparedBy(leaderships: readonly Leadership[], tables: readonly number[], stamp: number): Prepared[] {
  const found = new Set<Prepared>();
  for (const { replica } of leaderships) {
    if (replica.ledger.prepared.size === 0) continue;
    for (const prepared of replica.ledger.prepared.values()) {
      if (prepared.stamp <= stamp && tables.some((table) => prepared.writesTable(table))) found.add(prepared);
    }
  }
  return [...found];
}

/** Calls `done`, which should only queue a task, once they have all been decided or their partitions lost. */
export function afterAllSettled(prepared: readonly Prepared[], done: () => void): void {
  let waiting = prepared.length;
  for (const each of prepared) each.afterSettled(() => --waiting === 0 && done());
}

/** Two transactions that each waited to repeat their reads past the other's locks would wait for ever. */
export function refuseOthers(prepared: readonly Prepared[], validating: string): void {
  if (prepared.every(({ id }) => id === validating)) return;
  throw new GridError('CONFLICT', 'another transaction is committing changes to a table that this one has read');
}

/** `now` must be the node's clock, which is above the time at which any version was expired. */
export function checkRetention({ name, history }: TableModel, asOf: number, now: number): void {
  if (history === undefined) throw new GridError('INVALID_QUERY', `asOf: ${name} keeps no history`);
  const limits = history.shorter.map(({ until, keepMs }) => Math.min(until, now - keepMs * 1000));
  const earliest = Math.max(now - history.keepMs * 1000, ...limits);
  if (asOf >= earliest) return;
  const cause = `${timeOf(asOf)} is before the history that ${name} keeps, which starts at ${timeOf(earliest)}`;
  throw new GridError('INVALID_QUERY', `asOf: ${cause}`);
}

export function leaderChanged(): GridError {
  return new GridError('CONFLICT', 'a partition has changed its leader since the snapshot was taken');
}

export function snapshotGone(): GridError {
  const limits = [
    `${LIMITS.snapshotMs / 60_000} minutes`,
    `${LIMITS.snapshotIdleMs / 1000} seconds unused`,
    `${LIMITS.snapshotBytes / 2 ** 20} MiB of changed rows on a node`,
  ];
  return new GridError('CONFLICT', `a snapshot ends with its connection, or after ${limits.join(', or ')}`);
}

function timeOf(stamp: number): string {
  return new Date(Math.floor(stamp / 1000)).toISOString();
}
