import { GridError } from '../base/errors.ts';
import { type TableView, tableViews } from '../plan/view.ts';
import { describeValue } from '../schema/value-error.ts';
import { backupsOf } from '../wire/cluster-map.ts';
import { keyError } from '../wire/key-failure.ts';
import type { Grid, Location, Transaction, TransactionOptions, UntypedTable } from './api.ts';
import type { ClientSchema } from './client-schema.ts';
import type { CallOptions } from './cluster-link.ts';
import { locateKey } from './reads/unique-values.ts';
import { GridSql, type SqlLoader } from './sql.ts';
import { plainTable, plainWiring, type Wiring } from './table.ts';
import { openTransaction, type PartsByName, runTransaction } from './transactions/transaction.ts';
import type { Transactor } from './transactions/transactor.ts';
import { TableParts } from './writes/table-parts.ts';

/** A grid's tables, and the calls that reach across them. */
export class GridTables {
  readonly transactor: Transactor;
  readonly sql: GridSql;
  /** These three are made anew whenever the schema changes. */
  views!: ReadonlyMap<string, TableView>;
  parts!: PartsByName;
  tables!: Grid['tables'];
  private readonly schema: ClientSchema;
  /** By the table's position. */
  private readonly opened: Map<number, { readonly wiring: Wiring; readonly table: UntypedTable }> = new Map();

  constructor(schema: ClientSchema, loadSql?: SqlLoader) {
    this.schema = schema;
    this.transactor = schema.transactor;
    this.sql = new GridSql(this, loadSql);
    this.bind();
    schema.onChange = () => this.bind();
  }

  transaction<T>(work: (tx: Transaction) => T | PromiseLike<T>, options: TransactionOptions | undefined): Promise<T> {
    if (typeof work !== 'function') {
      return Promise.reject(
        new GridError('INVALID_QUERY', `transaction: expected a function, got ${describeValue(work)}`),
      );
    }
    return runTransaction(
      this.transactor,
      (session) => work(openTransaction(session, this.parts, this.sql.in(session))),
      options,
    );
  }

  async locate(name: string, given: unknown, options: CallOptions | undefined): Promise<Location> {
    const { link } = this.transactor;
    const parts = this.parts[name];
    if (parts === undefined) throw new GridError('INVALID_QUERY', `locate: there is no table ${describeValue(name)}`);
    const { table } = parts.view;
    const key = parts.shapes.readKey(given);
    const budget = link.budget(options);
    const address = await link.moments.run(parts, budget, (reads) => locateKey(reads, table, key, budget));
    if (address === undefined) {
      throw keyError('NOT_FOUND', table, key, 'there is no such row, and its key alone does not decide its partition');
    }
    const [partition] = address;
    const entry = (await link.refreshMap(budget)).partitions[partition];
    return { partition, leader: entry.leader, backups: backupsOf(entry) };
  }

  private bind(): void {
    const { transactor, schema } = this;
    this.views = tableViews(schema.declared.model, schema.model);
    const parts = Array.from(this.views, ([name, view]) => [name, new TableParts(transactor.link, view)] as const);
    this.parts = byName(parts);
    this.tables = Object.freeze(byName(parts.map(([name, each]) => [name, this.open(each)])));
  }

  private open(parts: TableParts): UntypedTable {
    const wiring = plainWiring(this.transactor, parts);
    const { index } = parts.view.table;
    const known = this.opened.get(index);
    if (known === undefined) this.opened.set(index, { wiring, table: plainTable(this.transactor, wiring) });
    else Object.assign(known.wiring, wiring);
    return this.opened.get(index)!.table;
  }
}

function byName<T>(entries: readonly (readonly [string, T])[]): Record<string, T> {
  return Object.setPrototypeOf(Object.fromEntries(entries), null);
}
