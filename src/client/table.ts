import type { TableView } from '../plan/view.ts';
import type { UntypedTable } from './api.ts';
import type { Link } from './link/link.ts';
import { TableReader } from './reads/table-reader.ts';
import { upsertOptions } from './writes/options.ts';
import { RowChanger } from './writes/row-changer.ts';
import { RowWriter } from './writes/row-writer.ts';

/** A table's calls. They need no `this`, so they can be passed around. */
export function openTable(link: Link, view: TableView): UntypedTable {
  const reader = new TableReader(link, view);
  // Writers compile code, which a table that is only read can do without.
  let rowWriter: RowWriter | undefined;
  let rowChanger: RowChanger | undefined;
  const writer = (): RowWriter => (rowWriter ??= new RowWriter(link, view));
  const changer = (): RowChanger => (rowChanger ??= new RowChanger(link, view, reader, writer().readRow));
  return {
    insert: (row, options) => rejecting(() => writer().insert(row, options)),
    insertMany: (rows, options) => rejecting(() => writer().insertMany(rows, options)),
    put: (row, options) => rejecting(() => writer().put(row, options)),
    putMany: (rows, options) => rejecting(() => writer().putMany(rows, options)),
    upsert: (row, options) => rejecting(() => writer().upsert(row, upsertOptions(view, row, options))),
    update: (key, change, options) => rejecting(() => changer().update(key, change, options)),
    updateMany: (options) => changer().updateMany(options),
    delete: (key, options) => rejecting(() => changer().delete(key, options)),
    deleteMany: (options) => changer().deleteMany(options),
    get: reader.get.bind(reader),
    getMany: reader.getMany.bind(reader),
    find: reader.find.bind(reader),
    page: reader.page.bind(reader),
    scan: reader.scan.bind(reader),
    count: reader.count.bind(reader),
    aggregate: reader.aggregate.bind(reader),
    explain: reader.explain.bind(reader),
  };
}

/** Turns a throw into a rejection, without the second promise that `async` would cost. */
function rejecting<T>(call: () => Promise<T>): Promise<T> {
  try {
    return call();
  } catch (error) {
    return Promise.reject(error);
  }
}
