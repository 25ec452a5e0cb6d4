import type { Cells } from '../../schema/cell.ts';
import { pickCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { decode } from '../../wire/codec.ts';
import { MUTATE, type Mutation, type WriteResult } from '../../wire/requests.ts';
import { type Remembered, TRANSACT } from '../../wire/transactions.ts';
import { partitionsOfKeys } from '../reads/raw-rows.ts';
import type { Transactor } from '../transactions/transactor.ts';
import type { Keyed, Revision, Write } from './channel.ts';
import { PlainChannel } from './plain-channel.ts';
import type { TableParts } from './table-parts.ts';

/**
 * For a table whose writes a migration has made transactions, or plain again. The two leave their receipts in different
 * partitions, so a call with an idempotency key looks in both before it writes.
 */
export class ReroutedChannel extends PlainChannel {
  private readonly writer: Transactor;
  private readonly model: TableModel;

  constructor(transactor: Transactor, parts: TableParts) {
    super(transactor, parts);
    this.writer = transactor;
    this.model = parts.view.table;
  }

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

  private async recall({ key, idempotencyKey, budget }: Keyed): Promise<WriteResult | undefined> {
    const { link } = this.writer;
    const [partition] = partitionsOfKeys(link, this.model, [key]);
    const plain = await link.write<WriteResult | Remembered>(partition, [TRANSACT.recall], budget, idempotencyKey);
    if (typeof plain === 'object' && 'id' in plain) return decode(plain.result!) as WriteResult;
    return plain === 0 ? (await this.writer.recall<WriteResult>(idempotencyKey!, budget))?.result : plain;
  }

  private keyOf(mutation: Mutation): Cells {
    if (mutation[0] === MUTATE.update || mutation[0] === MUTATE.delete) return mutation[2].key!;
    if (mutation[0] === MUTATE.upsert) return pickCells(mutation[2], this.model.key);
    return pickCells((mutation[0] === MUTATE.put ? mutation[1] : mutation[1][0])[1][0], this.model.key);
  }
}
