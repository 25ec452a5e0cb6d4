import { type Cells, hasCells, pickCells } from '../../schema/cell.ts';
import type { ReferenceModel } from '../../schema/model.ts';
import { keyError } from '../../wire/key-failure.ts';
import type { Part } from '../../wire/transactions.ts';
import { describeRow } from '../link/call-error.ts';
import type { RowCache } from './row-cache.ts';
import { type Slot, UNREAD } from './slot.ts';

type PartDraft = [
  changes: [table: number, puts: Cells[], deletes: Cells[]][],
  expected: [table: number, keys: Cells[], stamps: number[]][],
  provided: [table: number, keys: Cells[]][],
  referrers: number[],
];

export const EMPTY_PART: Part = [[], [], [], []];

/** What an attempt has read and written, by partition. */
export class Parts {
  readonly byPartition: Map<number, PartDraft> = new Map();
  /** The first partition that has a change, if any has. */
  changed: number | undefined = undefined;
  /** The partitions that lose a dimension row that something could refer to. */
  readonly clearing: number[] = [];
  /** Some row refers to one that is stored in another of the parts. */
  isInterlinked: boolean = false;
  private readonly cache: RowCache;

  constructor(cache: RowCache) {
    this.cache = cache;
    for (const { all } of cache.tables.values()) for (const slot of all) this.add(slot);
    for (const { referrers } of cache.tables.keys()) for (const reference of referrers) this.follow(reference);
  }

  /** Slots come a table at a time, so only the last of a part's lists can be for their table. */
  private add(slot: Slot): void {
    const { table, key, partition, stored, stamp, row } = slot;
    const { index } = table;
    // An entry changes only with its row, whose stamp is expected too.
    if (stamp !== UNREAD && (table.origin === undefined || stored === undefined)) {
      const expected = this.partIn(partition)[1];
      if (expected.at(-1)?.[0] !== index) expected.push([index, [], []]);
      const [, keys, stamps] = expected.at(-1)!;
      keys.push(key);
      stamps.push(stamp);
    }
    if (row === stored) return;
    const destination = row && this.cache.partitionOf(slot, row);
    if (row !== undefined) this.changeIn(destination!, index)[1].push(row);
    if (stored === undefined || destination === partition) return;
    this.changeIn(partition, index)[2].push(key);
    const mayBeReferred = table.kind === 'dimension' && table.referrers.length > 0;
    if (mayBeReferred && !this.clearing.includes(partition)) this.clearing.push(partition);
  }

  /** Notes the targets that the transaction itself stores elsewhere, and refuses those that it deletes. */
  private follow(reference: ReferenceModel): void {
    const { cache } = this;
    const { from, to, columns } = reference;
    if (cache.written(to).length === 0) return;
    const targets = new Map<number, Set<Slot>>();
    for (const slot of cache.written(from)) {
      const key = slot.isChanged && slot.row && pickCells(slot.row, columns);
      const target = key && !key.includes(null) ? cache.find(to, key) : undefined;
      if (!target?.isChanged) continue;
      if (target.row === undefined) throw danglingError(reference, slot, target);
      const partition = cache.partitionOf(slot, slot.row!);
      if (to.kind === 'fact' || target.partition === partition) continue;
      if (!targets.get(partition)?.add(target)) targets.set(partition, new Set([target]));
    }
    for (const [partition, slots] of targets) this.provide(partition, to.index, slots);
  }

  private provide(partition: number, table: number, targets: ReadonlySet<Slot>): void {
    const provided = this.partIn(partition)[2];
    const keys = provided.find(([index]) => index === table)?.[1] ?? provided[provided.push([table, []]) - 1][1];
    for (const target of targets) {
      keys.push(target.key);
      const referrers = this.partIn(target.partition)[3];
      if (!referrers.includes(partition)) referrers.push(partition);
    }
    this.isInterlinked = true;
  }

  private changeIn(partition: number, table: number): PartDraft[0][number] {
    const [changes] = this.partIn(partition);
    this.changed ??= partition;
    if (changes.at(-1)?.[0] !== table) changes.push([table, [], []]);
    return changes.at(-1)!;
  }

  private partIn(partition: number): PartDraft {
    let part = this.byPartition.get(partition);
    if (part === undefined) this.byPartition.set(partition, (part = [[], [], [], []]));
    return part;
  }
}

function danglingError({ name, columns }: ReferenceModel, child: Slot, parent: Slot): Error {
  if (hasCells(child.stored, columns, parent.key)) return stillReferenced(parent, child);
  const cause = `its ${name} refers to ${describeRow(parent.table, parent.key)}, which the transaction deletes`;
  return keyError('MISSING_REFERENCE', child.table, child.key, cause);
}

export function stillReferenced(parent: Slot, child: Slot): Error {
  return keyError(
    'STILL_REFERENCED',
    parent.table,
    parent.key,
    `${describeRow(child.table, child.key)} still refers to it`,
  );
}
