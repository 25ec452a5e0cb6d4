import { describeRow } from '../../client/link/call-error.ts';
import type { Attempt } from '../../client/transactions/attempt.ts';
import type { RowCache } from '../../client/transactions/row-cache.ts';
import type { Slot } from '../../client/transactions/slot.ts';
import { type Cells, sameCell } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { halving } from './halving.ts';
import { type Batch, type Change, Gap, type SentRow } from './source.ts';
import type { Tenure } from './tenure.ts';
import { loadAll } from './whole-tables.ts';

/**
 * Stores a batch and its position as one transaction. Nothing cascades, since the source sends what its own cascades
 * did; and constraints are judged only at the end, so it makes no difference which the source deferred.
 */
export async function applyBatch(tenure: Tenure<unknown>, from: number, { changes, position }: Batch): Promise<void> {
  const truncated = new Set(changes.filter(({ before, after }) => !before && !after).map(({ table }) => table));
  const partitions = (): number[] => [...tenure.link.map.partitions.keys()];
  await tenure.transact(truncated.size > 0 ? Infinity : changes.length, async (attempt) => {
    for (const table of truncated) await halving(partitions(), (some) => loadAll(attempt, table, some));
    await Promise.all([tenure.advance(attempt, from, position), loadRows(attempt, changes, truncated)]);
    const replay = new Replay(attempt.cache);
    for (const change of changes) replay.apply(change);
    replay.finish();
  });
}

/** The rows that the changes replace are read. The keys that they fill are taken to be free, which the commit checks. */
async function loadRows(attempt: Attempt, changes: readonly Change[], loaded: ReadonlySet<TableModel>): Promise<void> {
  const { reads, budget } = attempt;
  const keys = new Map<TableModel, { old: Cells[]; fresh: Cells[] }>();
  for (const { table, before, after } of changes) {
    if (!keys.has(table)) keys.set(table, { old: [], fresh: [] });
    const { old, fresh } = keys.get(table)!;
    if (before) old.push(keyOf(table, before, before));
    if (after) (loaded.has(table) ? old : fresh).push(keyOf(table, after, before));
  }
  const loads = Array.from(keys, async ([table, { old, fresh }]) => {
    await halving(old, (some) => reads.load(table, some, budget));
    await attempt.loadNew(table, fresh, budget);
  });
  await Promise.all(loads);
}

function keyOf({ key }: TableModel, row: SentRow, before: SentRow | undefined): Cells {
  return key.map((at) => (row[at] === undefined ? before![at]! : row[at]));
}

/** Does to an attempt's rows what the source did to its own. */
class Replay {
  private readonly cache: RowCache;
  /** While the source defers a primary key, several rows may share it. The slot has one, and the others wait here. */
  private readonly crowded: Map<Slot, Cells[]> = new Map();

  constructor(cache: RowCache) {
    this.cache = cache;
  }

  apply({ table, before, after }: Change): void {
    if (!before && !after) return this.truncate(table);
    const old = before && this.take(this.cache.find(table, keyOf(table, before, before))!, before);
    if (!after) return;
    // PostgreSQL leaves out a large value that did not change, and a column that the table did not have yet.
    const row = table.columns.map(({ fallback }, at) => {
      if (after[at] !== undefined) return after[at];
      return old ? old[at] : fallback?.kind === 'cell' ? fallback.cell : null;
    });
    const slot = this.cache.find(table, keyOf(table, row, undefined))!;
    if (slot.row === undefined) this.cache.write(slot, row);
    else if (!this.crowded.get(slot)?.push(row)) this.crowded.set(slot, [row]);
  }

  finish(): void {
    for (const [slot, rows] of this.crowded) if (rows.length > 0) throw outOfStep(slot, 'inserted', 'has already');
  }

  private take(slot: Slot, before: SentRow): Cells {
    const { row } = slot;
    if (row === undefined) throw outOfStep(slot, 'changed', 'lacks');
    const others = this.crowded.get(slot);
    const isMeant = (other: Cells): boolean =>
      before.every((cell, at) => cell === undefined || Object.is(cell, other[at]) || sameCell(cell, other[at]));
    const at = others === undefined || isMeant(row) ? -1 : others.findIndex(isMeant);
    if (at >= 0) return others!.splice(at, 1)[0];
    this.cache.write(slot, others?.pop());
    return row;
  }

  private truncate(table: TableModel): void {
    for (const slot of this.cache.tables.get(table)?.all ?? []) {
      this.crowded.delete(slot);
      if (slot.row !== undefined) this.cache.write(slot, undefined);
    }
  }
}

function outOfStep({ table, key }: Slot, deed: string, state: string): Gap {
  return new Gap(`the source ${deed} ${describeRow(table, key)}, which the grid ${state}, so the two are out of step`);
}
