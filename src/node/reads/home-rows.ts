import { GridError } from '../../base/errors.ts';
import type { Waiter } from '../../connected/held.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Version } from '../../storage/past.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Serving } from '../serving.ts';
import type { VersionsFound, VersionsWanted } from './versions.ts';

/** The dimension rows that one read has had from their homes, and those that it still wants. */
export class HomeRows {
  /** The latest stamp among them. */
  lastChange: number = 0;
  /** Why a home gave none: the read fails with an error, and is refused with a text. */
  setback: GridError | string | undefined = undefined;
  private readonly node: Serving;
  private readonly waiter: Waiter;
  private readonly at: Pick<VersionsWanted, 'stamp' | 'kind' | 'validating'>;
  /** By table and key; undefined while it is being asked for. */
  private readonly rows: Map<unknown, Version | null | undefined>[] = [];
  /** By table and partition. */
  private readonly wanted: Map<number, VersionsWanted> = new Map();

  constructor(node: Serving, waiter: Waiter, at: HomeRows['at']) {
    this.node = node;
    this.waiter = waiter;
    this.at = at;
  }

  get hasUnsent(): boolean {
    return this.wanted.size > 0;
  }

  get(table: TableModel, key: Cells): Version | null | undefined {
    const rows = (this.rows[table.index] ??= new Map());
    const name = tupleKey(key, 0, key.length);
    if (rows.has(name)) return rows.get(name);
    rows.set(name, undefined);
    const { partitionCount, tables } = this.node.store;
    const partition = partitionOf(key, tables[table.index].copies.keyPositions, partitionCount);
    const batch = table.index * partitionCount + partition;
    if (!this.wanted.has(batch)) this.wanted.set(batch, { partition, table: table.index, keys: [], ...this.at });
    this.wanted.get(batch)!.keys.push(key);
    return undefined;
  }

  /** The waiter is resumed when all have been answered. */
  send(): void {
    const { node, waiter } = this;
    for (const wanted of this.wanted.values()) {
      if (node.view.map.partitions[wanted.partition].leader === null) {
        waiter.lostPartition = wanted.partition;
        continue;
      }
      waiter.pending++;
      node.reading.versions.ask(wanted, (found) => {
        this.receive(wanted, found);
        if (--waiter.pending === 0) node.work.add(() => waiter.resume());
      });
    }
    this.wanted.clear();
  }

  private receive({ table, keys }: VersionsWanted, found: VersionsFound): void {
    if ('refusal' in found) this.setback ??= found.refusal;
    else if ('failure' in found) this.setback = new GridError(found.failure[0], found.failure[1]);
    else {
      found.rows.forEach((cells, at) => {
        this.rows[table].set(tupleKey(keys[at], 0, keys[at].length), cells && { cells, stamp: found.stamps[at] });
        this.lastChange = Math.max(this.lastChange, found.stamps[at]);
      });
    }
  }
}
