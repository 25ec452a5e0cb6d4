import type { TransactionTable, UntypedTable } from './api.ts';
import { watchingCalls } from './live/calls.ts';
import { locateValue } from './reads/unique-values.ts';
import { escapeError } from './transactions/guard.ts';
import type { Session } from './transactions/session.ts';
import { SessionChannel } from './transactions/session-channel.ts';
import { SessionReader } from './transactions/session-reader.ts';
import type { Transactor } from './transactions/transactor.ts';
import type { Channel } from './writes/channel.ts';
import { upsertOptions } from './writes/options.ts';
import { PlainChannel } from './writes/plain-channel.ts';
import type { TableParts } from './writes/table-parts.ts';

// A table's calls need no `this`, so they can be passed around.

type Writing =
  'insert' | 'insertMany' | 'put' | 'putMany' | 'upsert' | 'update' | 'updateMany' | 'delete' | 'deleteMany';

/** Makes a call's promise, and turns a throw into a rejection without the second promise that `async` would cost. */
type Caller = <T>(call: () => Promise<T>) => Promise<T>;

export function plainTable(transactor: Transactor, parts: TableParts): UntypedTable {
  const { guard } = transactor;
  const { reader, view } = parts;
  const admit = (): void => {
    if (guard.isInside) throw escapeError(`grid.tables.${view.table.name}`, `use tx.tables.${view.table.name}`);
  };
  const calling: Caller = (call) => {
    try {
      admit();
      return call();
    } catch (error) {
      return Promise.reject(error);
    }
  };
  return {
    ...writesOf(parts, new PlainChannel(transactor, parts), calling),
    ...watchingCalls(transactor, view, admit),
    get: (key, options) => (guard.isInside ? calling(() => reader.get(key, options)) : reader.get(key, options)),
    getMany: (keys, options) => calling(() => reader.getMany(keys, options)),
    getBy: (name, value, options) =>
      calling(async () => {
        const wanted = parts.readUnique(name, value, options);
        const rows = await reader.getLocated(
          async (reads, budget) => [await locateValue(reads, view.table, wanted, budget)],
          options,
        );
        return rows[0];
      }),
    find: (query) => calling(() => reader.find(query)),
    page: (query) => calling(() => reader.page(query)),
    scan(query) {
      admit();
      return reader.scan(query);
    },
    count: (query) => calling(() => reader.count(query)),
    aggregate: (query) => calling(() => reader.aggregate(query)),
    history: (key, options) => calling(() => reader.history(key, options)),
    explain: (query) => calling(() => reader.explain(query)),
  };
}

export function sessionTable(session: Session, parts: TableParts): TransactionTable {
  const reads = new SessionReader(session, parts);
  const table = writesOf(parts, new SessionChannel(session, parts), rejecting) as {
    -readonly [Name in keyof TransactionTable]: TransactionTable[Name];
  };
  table.get = (key, options) => rejecting(() => reads.get(key, options));
  table.getMany = (keys, options) => rejecting(() => reads.getMany(keys, options));
  table.getBy = (name, value, options) => rejecting(() => reads.getBy(name, value, options));
  table.find = (query) => rejecting(() => reads.query((reader) => reader.find(query)));
  table.page = (query) => rejecting(() => reads.query((reader) => reader.page(query)));
  table.scan = (query) => reads.scan(query);
  table.count = (query) => rejecting(() => reads.query((reader) => reader.count(query)));
  table.aggregate = (query) => rejecting(() => reads.query((reader) => reader.aggregate(query)));
  table.history = (key, options) => rejecting(() => reads.query((reader) => reader.history(key, options)));
  table.explain = (query) => rejecting(() => reads.query((reader) => reader.explain(query)));
  return table;
}

function writesOf(parts: TableParts, channel: Channel, calling: Caller): Pick<UntypedTable, Writing> {
  return {
    insert: (row, options) => calling(() => parts.writer.insert(channel, row, options)),
    insertMany: (rows, options) => calling(() => parts.writer.insertMany(channel, rows, options)),
    put: (row, options) => calling(() => parts.writer.put(channel, row, options)),
    putMany: (rows, options) => calling(() => parts.writer.putMany(channel, rows, options)),
    upsert: (row, options) => calling(() => parts.writer.upsert(channel, row, upsertOptions(parts.view, row, options))),
    update: (key, change, options) => calling(() => parts.changer.update(channel, key, change, options)),
    updateMany: (options) => calling(() => parts.changer.updateMany(channel, options)),
    delete: (key, options) => calling(() => parts.changer.delete(channel, key, options)),
    deleteMany: (options) => calling(() => parts.changer.deleteMany(channel, options)),
  };
}

function rejecting<T>(call: () => Promise<T>): Promise<T> {
  try {
    return call();
  } catch (error) {
    return Promise.reject(error);
  }
}
