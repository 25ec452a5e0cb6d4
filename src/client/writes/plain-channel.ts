import { deleteNeedsTransaction } from '../../schema/cascades.ts';
import { isInEntries } from '../../schema/entries.ts';
import type { TableModel } from '../../schema/model.ts';
import { refersAcrossPartitions } from '../../schema/table-groups.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import { MUTATE, type Mutation, type WriteResult } from '../../wire/requests.ts';
import type { DeleteManyOptions, WriteOptions } from '../api.ts';
import type { Budget } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { mutate, revise } from '../transactions/mutations.ts';
import type { Transactor } from '../transactions/transactor.ts';
import { BulkLoad } from './bulk-load.ts';
import type { Channel, Keyed, LoadKind, Revision, RowSource, WhereMutation, Write } from './channel.ts';
import { writeWhere, writeWhereJointly } from './filtered-writes.ts';
import type { Generated } from './generated.ts';
import { refuseDropped } from './outdated.ts';
import { reviseStored } from './recipes.ts';
import type { TableParts } from './table-parts.ts';

/** Sends each write to the one node that can do it, and runs as a transaction what no one node can. */
export class PlainChannel implements Channel {
  protected readonly transactor: Transactor;
  private readonly link: Link;
  protected readonly parts: TableParts;
  protected readonly table: TableModel;
  private readonly hasEntries: boolean;
  private readonly deletesWidely: boolean;

  constructor(transactor: Transactor, parts: TableParts) {
    this.transactor = transactor;
    this.link = transactor.link;
    this.parts = parts;
    this.table = parts.view.table;
    this.hasEntries = this.table.entryTables.length > 0;
    this.deletesWidely = deleteNeedsTransaction(this.table);
  }

  budget(options: WriteOptions | undefined): Budget {
    return this.link.sharedBudget(options);
  }

  write<T>(write: Write, finish: (result: WriteResult) => T): Promise<T> {
    const { mutation, budget, idempotencyKey, filter } = write;
    if (this.needsTransaction(mutation)) return this.transact(write).then(finish);
    // Such an answer is only the number of rows, so it is not worth decoding.
    const isCountOnly = mutation[0] === MUTATE.insert ? !mutation[2] : mutation[0] === MUTATE.put && !mutation[3];
    return this.link.write(this.partitionOf(mutation), mutation, budget, idempotencyKey, filter, (frame, start, end) =>
      finish(isCountOnly ? 1 : (decode(frame, start, end) as WriteResult)),
    );
  }

  revise(write: Keyed, revision: Revision): Promise<WriteResult> {
    const { parts, table } = this;
    if (!this.hasEntries) return reviseStored(this.link, parts, write, revision);
    return this.transactor.write(write.budget, write.idempotencyKey, (attempt) =>
      revise(attempt, table, write, (cells) => {
        refuseDropped(table);
        return revision(parts.decode(cells));
      }),
    );
  }

  load(kind: LoadKind, rows: RowSource, generated: Generated, options: WriteOptions | undefined): Promise<number> {
    return new BulkLoad(this.transactor, kind, generated, options).load(rows);
  }

  async writeWhere(mutation: WhereMutation, options: DeleteManyOptions<unknown>): Promise<number> {
    const { table } = this;
    const selection = await this.parts.reader.writeFilter(options.where, this.link.budget(options));
    const isJoint = this.needsTransaction(mutation) || (mutation[0] === MUTATE.delete && refersAcrossPartitions(table));
    return (isJoint ? writeWhereJointly : writeWhere)(this.transactor, table, mutation, selection, options);
  }

  /** Apart from `write`, whose closure would otherwise keep each `Write` alive: see `listOf` for what that costs. */
  private transact(write: Write): Promise<WriteResult> {
    return this.transactor.write(write.budget, write.idempotencyKey, (attempt) => mutate(attempt, write));
  }

  private needsTransaction(mutation: Mutation): boolean {
    switch (mutation[0]) {
      case MUTATE.insert:
        if (mutation[1].length === 1) return this.hasEntries;
        return mutation[1].some(([index]) => this.link.tables[index].entryTables.length > 0);
      case MUTATE.delete:
        return this.deletesWidely;
      case MUTATE.update:
        if (!this.hasEntries) return false;
        return this.table.locator !== undefined || mutation[3].some(([column]) => isInEntries(this.table, column));
      default:
        return this.hasEntries;
    }
  }

  private partitionOf(mutation: Mutation): number {
    const { partitionBy } = this.table;
    const count = this.link.map.partitions.length;
    switch (mutation[0]) {
      case MUTATE.insert:
        return partitionOf(mutation[1][0][1][0], partitionBy, count);
      case MUTATE.put:
        return partitionOf(mutation[1][1][0], partitionBy, count);
      case MUTATE.upsert:
        return partitionOf(mutation[2], partitionBy, count);
      default:
        return partitionOf(mutation[2].key!, this.parts.shapes.partitionPositions, count);
    }
  }
}
