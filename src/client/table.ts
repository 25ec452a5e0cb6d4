import type { TransactionTable, UntypedTable } from './api.ts';
import { watchingCalls } from './live/calls.ts';
import { locateValue } from './reads/unique-values.ts';
import { escapeError } from './transactions/guard.ts';
import { SessionChannel } from './transactions/session-channel.ts';
import { SessionReader } from './transactions/session-reader.ts';
import type { Session } from './transactions/session.ts';
import type { Transactor } from './transactions/transactor.ts';
import type { Channel } from './writes/channel.ts';
import { upsertOptions } from './writes/options.ts';
import { refuseDropped } from './writes/outdated.ts';
import { PlainChannel } from './writes/plain-channel.ts';
import { ReroutedChannel } from './writes/rerouted-channel.ts';
import type { TableParts } from './writes/table-parts.ts';

// A table's calls need no `this`, so they can be passed around.

type Writing =
  'insert' | 'insertMany' | 'put' | 'putMany' | 'upsert' | 'update' | 'updateMany' | 'delete' | 'deleteMany';

/** Makes a call's promise, and turns a throw into a rejection without the second promise that `async` would cost. */
type Caller = <T>(call: () => Promise<T>) => Promise<T>;

/** What one table's calls go through. A migration puts others in their place, so the table that an app holds stays good. */
export interface Wiring {
  parts: TableParts;
  channel: Channel;
}

export function plainWiring(transactor: Transactor, parts: TableParts): Wiring {
  const { wasRerouted, locator } = parts.view.table;
  return {
    parts,
    channel: new (wasRerouted && locator === undefined ? ReroutedChannel : PlainChannel)(transactor, parts),
  };
}

export function plainTable(transactor: Transactor, wiring: Wiring): UntypedTable {
  const { guard, link } = transactor;
  const admit = (): void => {
    if (!guard.isInside) return;
    const { name } = wiring.parts.view.table;
    throw escapeError(`grid.tables.${name}`, `use tx.tables.${name}`);
  };
  const writing: Caller = (call) => (link.version === 0 ? calling : unlessDropped(wiring.parts, calling))(call);
  const calling: Caller = (call) => {
    try {
      admit();
      return call();
    } catch (error) {
      return Promise.reject(error);
    }
  };
  return {
    ...writesOf(wiring, writing),
    ...watchingCalls(transactor, () => wiring.parts.view, admit),
    get: (key, options) =>
      guard.isInside ? calling(() => wiring.parts.reader.get(key, options)) : wiring.parts.reader.get(key, options),
    getMany: (keys, options) => calling(() => wiring.parts.reader.getMany(keys, options)),
    getBy: (name, value, options) =>
      calling(async () => {
        const wanted = wiring.parts.readUnique(name, value, options);
        const rows = await wiring.parts.reader.getLocated(
          async (reads, budget) => [await locateValue(reads, wiring.parts.view.table, wanted, budget)],
          options,
        );
        return rows[0];
      }),
    find: (query) => calling(() => wiring.parts.reader.find(query)),
    page: (query) => calling(() => wiring.parts.reader.page(query)),
    scan(query) {
      admit();
      return wiring.parts.reader.scan(query);
    },
    count: (query) => calling(() => wiring.parts.reader.count(query)),
    aggregate: (query) => calling(() => wiring.parts.reader.aggregate(query)),
    history: (key, options) => calling(() => wiring.parts.reader.history(key, options)),
    explain: (query) => calling(() => wiring.parts.reader.explain(query)),
  };
}

export function sessionTable(session: Session, parts: TableParts): TransactionTable {
  const calling = session.attempt.version === 0 ? rejecting : unlessDropped(parts, rejecting);
  const reads = new SessionReader(session, parts);
  const writes = writesOf({ parts, channel: new SessionChannel(session, parts) }, calling);
  // One literal: a spread is slow, and V8 puts functions that are assigned to properties in the old generation, where
  // they would keep each transaction alive.
  return {
    insert: writes.insert,
    insertMany: writes.insertMany,
    put: writes.put,
    putMany: writes.putMany,
    upsert: writes.upsert,
    update: writes.update,
    updateMany: writes.updateMany,
    delete: writes.delete,
    deleteMany: writes.deleteMany,
    get: (key, options) => calling(() => reads.get(key, options)),
    getMany: (keys, options) => calling(() => reads.getMany(keys, options)),
    getBy: (name, value, options) => calling(() => reads.getBy(name, value, options)),
    find: (query) => calling(() => reads.query((reader) => reader.find(query))),
    page: (query) => calling(() => reads.query((reader) => reader.page(query))),
    scan: (query) => reads.scan(query),
    count: (query) => calling(() => reads.query((reader) => reader.count(query))),
    aggregate: (query) => calling(() => reads.query((reader) => reader.aggregate(query))),
    history: (key, options) => calling(() => reads.query((reader) => reader.history(key, options))),
    explain: (query) => calling(() => reads.query((reader) => reader.explain(query))),
  };
}

function unlessDropped({ view }: TableParts, calling: Caller): Caller {
  return (call) =>
    calling(() => {
      refuseDropped(view.table);
      return call();
    });
}

function writesOf(wiring: Wiring, calling: Caller): Pick<UntypedTable, Writing> {
  return {
    insert: (row, options) => calling(() => wiring.parts.writer.insert(wiring.channel, row, options)),
    insertMany: (rows, options) => calling(() => wiring.parts.writer.insertMany(wiring.channel, rows, options)),
    put: (row, options) => calling(() => wiring.parts.writer.put(wiring.channel, row, options)),
    putMany: (rows, options) => calling(() => wiring.parts.writer.putMany(wiring.channel, rows, options)),
    upsert: (row, options) =>
      calling(() => wiring.parts.writer.upsert(wiring.channel, row, upsertOptions(wiring.parts.view, row, options))),
    update: (key, change, options) => calling(() => wiring.parts.changer.update(wiring.channel, key, change, options)),
    updateMany: (options) => calling(() => wiring.parts.changer.updateMany(wiring.channel, options)),
    delete: (key, options) => calling(() => wiring.parts.changer.delete(wiring.channel, key, options)),
    deleteMany: (options) => calling(() => wiring.parts.changer.deleteMany(wiring.channel, options)),
  };
}

function rejecting<T>(call: () => Promise<T>): Promise<T> {
  try {
    return call();
  } catch (error) {
    return Promise.reject(error);
  }
}
