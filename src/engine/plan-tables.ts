import type { TableModel } from '../schema/model.ts';
import type { Reach } from './contract.ts';

/** The tables that a plan reads, as positions in the schema. */
export class PlanTables {
  readonly all: readonly number[];
  /** A transaction that writes one of these changes what is `stored`: a write to a table adds to its history. */
  readonly written: readonly number[];
  /** Read in the segments of the partitions asked: the plan's own table, and `joined`. */
  readonly stored: readonly number[];
  /** The facts that its hops lead to. */
  readonly joined: readonly number[];
  /** The dimensions that its hops lead to, which are read among the copies. */
  readonly copied: readonly number[];
  /** A key of the plan's own table tells its partition. */
  readonly isPlacedByKey: boolean;

  constructor(table: TableModel, reach: Reach) {
    const reached = [...new Set(tablesIn(reach))];
    this.joined = reached.filter(({ kind }) => kind === 'fact').map(({ index }) => index);
    this.copied = reached.filter(({ kind }) => kind === 'dimension').map(({ index }) => index);
    this.isPlacedByKey = table.partitionBy.every((column) => table.key.includes(column));
    this.stored = [...new Set([table.index, ...this.joined])];
    const owner = table.origin?.table;
    this.written = owner?.history?.table === table ? [owner.index] : this.stored;
    this.all = [...new Set([...this.stored, ...this.copied])];
  }
}

function tablesIn({ parents, children }: Reach): TableModel[] {
  return [
    ...parents.flatMap(({ reference, next }) => [reference.to, ...tablesIn(next)]),
    ...children.flatMap(({ reference, next }) => [reference.from, ...tablesIn(next)]),
  ];
}
