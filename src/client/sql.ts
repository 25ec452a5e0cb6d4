import { GridError } from '../base/errors.ts';
import type { UntypedRow } from '../schema/rows.ts';
import type { CallOptions } from './cluster-link.ts';
import { escapeError } from './transactions/guard.ts';
import type { Session } from './transactions/session.ts';
import type { PartsByName } from './transactions/transaction.ts';
import type { Transactor } from './transactions/transactor.ts';

/** `count`, which is not enumerable, is the number of rows that were read or written. */
export type SqlRows<Row = UntypedRow> = Row[] & { readonly count: number };

/** Runs one statement of PostgreSQL's SQL. `parameters` are the values of `$1`, `$2` and so on. */
export type SqlCall = <Row = UntypedRow>(
  text: string,
  parameters?: readonly unknown[],
  options?: CallOptions,
) => Promise<SqlRows<Row>>;

/** What SQL needs of a grid. */
export interface SqlAccess {
  readonly transactor: Transactor;
  readonly parts: PartsByName;
}

export type SqlRunner = (
  text: unknown,
  parameters: unknown,
  options: CallOptions | undefined,
  session?: Session,
) => Promise<SqlRows>;

/** SQL is a later layer, and loads on demand, so whoever opens a grid hands this in. */
export type SqlLoader = (access: SqlAccess) => Promise<SqlRunner>;

const accesses = new WeakMap<SqlCall, SqlAccess>();

/** For those who run statements other than through `grid.sql`. */
export function accessBehind({ sql }: { readonly sql: SqlCall }): SqlAccess {
  return accesses.get(sql)!;
}

/** For a `sql` that stands in for a grid's own. */
export function shareAccess(sql: SqlCall, grid: { readonly sql: SqlCall }): void {
  accesses.set(sql, accessBehind(grid));
}

/** A grid's `sql`, and that of its transactions. */
export class GridSql {
  readonly call: SqlCall;
  private readonly access: SqlAccess;
  private readonly loader: SqlLoader | undefined;
  private loading: Promise<SqlRunner> | undefined = undefined;
  private runner: SqlRunner | undefined = undefined;

  constructor(access: SqlAccess, loader: SqlLoader | undefined) {
    const { guard } = access.transactor;
    const call: SqlRunner = (text, parameters, options) => {
      if (guard.isInside) return Promise.reject(escapeError('grid.sql', 'use tx.sql'));
      return this.runner?.(text, parameters, options) ?? this.loadAndRun(text, copied(parameters), options);
    };
    this.access = access;
    this.loader = loader;
    this.call = call as SqlCall;
    accesses.set(this.call, access);
  }

  /** A call keeps its place among the transaction's others while SQL loads. */
  in(session: Session): SqlCall {
    const call: SqlRunner = async (text, given, options) => {
      if (this.runner !== undefined) return this.runner(text, given, options, session);
      const parameters = copied(given);
      return session.atomically((inner) => this.loadAndRun(text, parameters, options, inner));
    };
    return call as SqlCall;
  }

  private async loadAndRun(...call: Parameters<SqlRunner>): Promise<SqlRows> {
    if (this.loader === undefined)
      throw new GridError('INVALID_QUERY', 'this client has no SQL; use connect from "firngrid"');
    this.runner = await (this.loading ??= this.loader(this.access));
    return this.runner(...call);
  }
}

function copied(parameters: unknown): unknown {
  return Array.isArray(parameters) ? [...parameters] : parameters;
}
