import type { TableModel } from '../../schema/model.ts';
import type { Body, Row } from './program.ts';

/** An array with a number for each copy of a dimension, which spares working that number out for each fact. */
export interface MemoSite {
  readonly table: TableModel;
  /** The filter whose answers it holds, or the position of the group key whose codes it holds. */
  readonly of: object | number;
  /** The name of a function of `(copies, context, memo, from, to, groups)` that fills those slots. */
  readonly fill: string;
}

/** The memos of one program. A memo comes after those that it reads. */
export class MemoSites {
  readonly sites: MemoSite[] = [];
  private readonly tables: ReadonlySet<TableModel>;

  constructor(tables: ReadonlySet<TableModel>) {
    this.tables = tables;
  }

  covers(table: TableModel): boolean {
    return this.tables.has(table);
  }

  /**
   * Source that looks `compute` up for a copy, and gives 0 for slot 0. It is computed for every slot, also for those
   * that are free, stale or hold only a key, so it must not throw.
   */
  lookUp(body: Body, copy: Row, of: MemoSite['of'], compute: (body: Body, row: Row) => string): string {
    const fill = body.program.define(
      'fill',
      copy.table,
      'memo, from, to, groups',
      (inner, row) => `for (let slot = from; slot < to; slot++) memo[slot] = ${compute(inner, row)};`,
    );
    this.sites.push({ table: copy.table, of, fill });
    return `${body.bind(`context.memos[${this.sites.length - 1}]`)}[${copy.slot}]`;
  }
}

export const NO_MEMOS: MemoSites = new MemoSites(new Set());
