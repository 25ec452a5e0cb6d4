import { type Cells, pickCells } from '../../schema/cell.ts';
import { MUTATE, type Mutation, type WriteResult } from '../../wire/requests.ts';
import type { DeleteManyOptions } from '../api.ts';
import { partitionsOfKeys } from '../reads/raw-rows.ts';
import type { Keyed, Revision, WhereMutation, Write } from './channel.ts';
import { recallSteps, recallWrite } from './earlier-steps.ts';
import { keyOfFiltered, writeWhere } from './filtered-writes.ts';
import { PlainChannel } from './plain-channel.ts';

/** For a table whose writes a migration has made transactions, or plain again. */
export class ReroutedChannel extends PlainChannel {
  override write<T>(write: Write, finish: (result: WriteResult) => T): Promise<T> {
    if (write.idempotencyKey === undefined) return super.write(write, finish);
    return this.recall({ ...write, key: this.keyOf(write.mutation) }).then((earlier) =>
      earlier === undefined ? super.write(write, finish) : finish(earlier),
    );
  }

  override revise(write: Keyed, revision: Revision): Promise<WriteResult> {
    if (write.idempotencyKey === undefined) return super.revise(write, revision);
    return this.recall(write).then((earlier) => earlier ?? super.revise(write, revision));
  }

  /** One that began a partition at a time is finished that way. */
  override async writeWhere(mutation: WhereMutation, options: DeleteManyOptions<unknown>): Promise<number> {
    const { transactor, table } = this;
    const key = keyOfFiltered(table, mutation, options);
    if (key === undefined) return super.writeWhere(mutation, options);
    const budget = this.budget(options);
    const whole = await transactor.recall<number>(key, budget);
    if (whole !== undefined) return whole.result;
    const done = await recallSteps(transactor, key, budget);
    if (done.size === 0) return super.writeWhere(mutation, options);
    const selection = await this.parts.reader.writeFilter(options.where, budget);
    return writeWhere(transactor, table, mutation, selection, options, done);
  }

  private async recall({ key, idempotencyKey, budget }: Keyed): Promise<WriteResult | undefined> {
    const [partition] = partitionsOfKeys(this.transactor.link, this.table, [key]);
    return recallWrite(this.transactor, partition, idempotencyKey!, budget);
  }

  private keyOf(mutation: Mutation): Cells {
    if (mutation[0] === MUTATE.update || mutation[0] === MUTATE.delete) return mutation[2].key!;
    if (mutation[0] === MUTATE.upsert) return pickCells(mutation[2], this.table.key);
    return pickCells((mutation[0] === MUTATE.put ? mutation[1] : mutation[1][0])[1][0], this.table.key);
  }
}
