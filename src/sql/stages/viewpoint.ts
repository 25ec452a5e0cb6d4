import type { Budget, Reads } from '../../client/cluster-link.ts';
import { rawRows } from '../../client/reads/raw-rows.ts';
import { locateKey, locateValue } from '../../client/reads/unique-values.ts';
import type { Session } from '../../client/transactions/session.ts';
import { SessionReader } from '../../client/transactions/session-reader.ts';
import type { PartsByName } from '../../client/transactions/transaction.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel, UniqueModel } from '../../schema/model.ts';

/** One state of the grid. */
export interface Viewpoint {
  readonly reads: Reads;
  /** The row that has these cells in a unique constraint's columns, or else in its key. */
  rowWith(table: TableModel, unique: UniqueModel | undefined, cells: Cells, budget: Budget): Promise<Cells | undefined>;
}

export class MomentViewpoint implements Viewpoint {
  readonly reads: Reads;

  constructor(reads: Reads) {
    this.reads = reads;
  }

  async rowWith(
    table: TableModel,
    unique: UniqueModel | undefined,
    cells: Cells,
    budget: Budget,
  ): Promise<Cells | undefined> {
    const { reads } = this;
    const address = await (unique === undefined
      ? locateKey(reads, table, cells, budget)
      : locateValue(reads, table, { unique, cells }, budget));
    return address && (await rawRows(reads, table, [address[0]], [address[1]], budget))[0]?.cells;
  }
}

/** After a transaction's first `version` writes. A row read by key is kept and locked, which makes for a cheap commit. */
export class TransactionViewpoint implements Viewpoint {
  readonly reads: Reads;
  private readonly session: Session;
  private readonly parts: PartsByName;
  private readonly version: number;

  constructor(session: Session, parts: PartsByName, version: number) {
    this.reads = session.readsAt(version);
    this.session = session;
    this.parts = parts;
    this.version = version;
  }

  async rowWith(
    table: TableModel,
    unique: UniqueModel | undefined,
    cells: Cells,
    budget: Budget,
  ): Promise<Cells | undefined> {
    const { session, version } = this;
    if (unique !== undefined) {
      const reader = new SessionReader(session, this.parts[table.name]);
      return (await reader.slotWith({ unique, cells }, version, budget))?.rowAt(version);
    }
    await session.attempt.reads.load(table, [cells], budget);
    return session.attempt.cache.find(table, cells)!.rowAt(version);
  }
}
