import { sum } from '../../base/sum.ts';
import type { ReferenceModel, SchemaModel, TableModel } from '../../schema/model.ts';
import type { Visitor } from './block.ts';
import type { Findings } from './job.ts';
import { SpillReader } from './spill.ts';

/**
 * A table's lists in each partition: rows to store; keys that a file deletes; keys that go as a consequence; for a
 * locator, the keys whose partition must be looked up; and where its segment was saved.
 */
export const LIST = { puts: 0, deletes: 1, retired: 2, locatePuts: 3, locateDeletes: 4, saved: 5 } as const;
const FIRST_REFERENCE_LIST = 6;

/** The list, of the referring table, that asks for a reference's targets. */
export function needsOf({ index }: ReferenceModel): number {
  return FIRST_REFERENCE_LIST + 2 * index;
}

/** The list of those needs that no file meets, and that a cluster may. */
export function unmetOf(reference: ReferenceModel): number {
  return needsOf(reference) + 1;
}

/** What earlier tasks have spilled, less the rows that were rejected since. */
export class Lists {
  readonly model: SchemaModel;
  readonly partitions: number;
  readonly spills: SpillReader;
  private readonly rejected: ReadonlySet<number>;
  private kindsPresent: ReadonlySet<number> | undefined = undefined;

  constructor(model: SchemaModel, partitions: number, { spills, rejected }: Findings) {
    this.model = model;
    this.partitions = partitions;
    this.spills = new SpillReader(spills);
    this.rejected = rejected;
  }

  has(kind: number, table: TableModel, partition: number): boolean {
    return this.spills.has(this.listOf(kind, table, partition));
  }

  anywhere(kind: number, table: TableModel): boolean {
    this.kindsPresent ??= new Set(this.spills.lists().map((list) => list - (list % this.partitions)));
    return this.kindsPresent.has(this.listOf(kind, table, 0));
  }

  /** The row that `visit` gets is overwritten by the next. `expect` first learns how many there may be. */
  each(kind: number, table: TableModel, partition: number, visit: Visitor, expect?: (rows: number) => void): void {
    const { rejected } = this;
    const blocks = this.spills.blocksOf(this.listOf(kind, table, partition));
    const visitKept: Visitor = (row, origin) => {
      if (!rejected.has(origin)) visit(row, origin);
    };
    expect?.(sum(blocks.map(({ rows }) => rows)));
    for (const block of blocks) this.spills.visit(block, rejected.size === 0 ? visit : visitKept);
  }

  protected listOf(kind: number, { index }: TableModel, partition: number): number {
    return (kind * this.model.stored.length + index) * this.partitions + partition;
  }
}
