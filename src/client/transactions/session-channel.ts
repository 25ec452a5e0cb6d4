import type { WriteResult } from '../../wire/requests.ts';
import type { DeleteManyOptions, WriteOptions } from '../api.ts';
import type { Budget } from '../cluster-link.ts';
import { BulkError } from '../writes/bulk-error.ts';
import type { Channel, Keyed, LoadKind, Revision, RowSource, WhereMutation, Write } from '../writes/channel.ts';
import type { Generated } from '../writes/generated.ts';
import type { UserRow } from '../writes/row-encoder.ts';
import { Share } from '../writes/shares.ts';
import type { TableParts } from '../writes/table-parts.ts';
import { loadFor, mutate, mutateWhere, revise } from './mutations.ts';
import { checkSize } from './row-cache.ts';
import type { Session } from './session.ts';

/** Puts one table's writes into a transaction. */
export class SessionChannel implements Channel {
  private readonly session: Session;
  private readonly parts: TableParts;

  constructor(session: Session, parts: TableParts) {
    this.session = session;
    this.parts = parts;
  }

  budget(options: WriteOptions | undefined): Budget {
    this.session.checkOpen();
    return this.session.budget(options);
  }

  write<T>(write: Write, finish: (result: WriteResult) => T): Promise<T> {
    const { session } = this;
    if (session.isBusy) readAhead(loadFor(session.attempt, write.mutation, write.budget));
    return session.change(() => {
      const result = mutate(session.attempt, write);
      return result instanceof Promise ? result.then(finish) : finish(result);
    });
  }

  revise(write: Keyed, revision: Revision): Promise<WriteResult> {
    const { session, parts } = this;
    const { table } = parts.view;
    if (session.isBusy) readAhead(session.attempt.reads.load(table, [write.key], write.budget));
    return session.change(() => revise(session.attempt, table, write, (cells) => revision(parts.decode(cells))));
  }

  load(kind: LoadKind, rows: RowSource, generated: Generated, options: WriteOptions | undefined): Promise<number> {
    const { session } = this;
    const budget = this.budget(options);
    const share = new Share(kind.level);
    const refusal = (cause: unknown, row: number | undefined): BulkError => {
      const progress = { stored: 0, row, unstored: share.positions, inDoubt: [] };
      return new BulkError(cause, `${kind.level.view.table.name}.${kind.method}`, 'stored', progress, 0);
    };
    let converting: number | undefined;
    const add = (row: unknown): void => {
      converting = share.positions.push(share.positions.length) - 1;
      kind.level.flatten(row as UserRow, kind.encode(row, generated), share.rows, generated);
      converting = undefined;
      checkSize(share.positions.length, share.rows.bytes);
    };
    const store = async (): Promise<number> => {
      try {
        await mutate(session.attempt, {
          mutation: kind.mutation(share.rows),
          budget,
          idempotencyKey: undefined,
          filter: undefined,
        });
      } catch (error) {
        throw refusal(error, share.blame(error));
      }
      return share.positions.length;
    };
    const gather = async (source: AsyncIterable<unknown>): Promise<void> => {
      try {
        for await (const row of source) add(row);
      } catch (error) {
        throw refusal(error, converting);
      }
    };
    if (Symbol.asyncIterator in rows) return session.changeAfter(gather(rows), store);
    try {
      for (const row of rows) add(row);
    } catch (error) {
      throw refusal(error, converting);
    }
    return session.change(store);
  }

  writeWhere(mutation: WhereMutation, options: DeleteManyOptions<unknown>): Promise<number> {
    const { session, parts } = this;
    const { attempt } = session;
    const budget = this.budget(options);
    return session.change(async () => {
      const selection = await parts.reader
        .in(session.readsAt(attempt.cache.version))
        .writeFilter(options.where, budget);
      return mutateWhere(attempt, mutation, selection, budget);
    });
  }
}

/** Calls that wait for their turns still fetch their rows together. If that fails, each tries again in its turn. */
function readAhead(loading: Promise<unknown> | undefined): void {
  loading?.catch(() => undefined);
}
