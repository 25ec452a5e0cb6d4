import type { OrderedRows } from '../../plan/ordering.ts';
import { Keyset, RowQuery } from '../../plan/row-query.ts';
import { LIST_OPTIONS } from '../../plan/projection.ts';
import { Hole, Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';
import { CursorCodec } from './cursor.ts';
import type { Execution } from './execution.ts';
import { finishRows } from './finishing.ts';
import type { Row } from './records.ts';

export interface RowPage {
  rows: Row[];
  next: string | undefined;
}

/** Reads up to `limit` rows that follow the cursor, or the first rows. */
export function readAfter(
  execution: Execution,
  keyset: Keyset,
  cursor: Cells | undefined,
  limit: number,
  within?: readonly number[],
): Promise<OrderedRows<Row>> {
  execution.bound[keyset.limitSlot] = limit;
  cursor?.forEach((cell, at) => (execution.bound[keyset.cursorSlots[at]] = cell));
  return execution.rows(keyset.stepAfter(cursor), limit, within);
}

/** One shape of a call to `page`. */
export class Pager {
  readonly query: RowQuery;
  private readonly keyset: Keyset;
  private readonly cursors: CursorCodec;
  private readonly after: Hole | undefined;
  private readonly place: Place;

  constructor(view: TableView, template: unknown) {
    this.place = new Place(view.table.name);
    const options = this.place.options(template, [...LIST_OPTIONS, 'after']);
    const after = options.after ?? undefined;
    if (after !== undefined && !(after instanceof Hole)) throw this.place.at('after').expected('a cursor', after);
    if (options.limit === undefined) throw this.place.error('a page needs a limit');
    this.after = after;
    this.query = new RowQuery(view, options);
    this.keyset = new Keyset(this.query, this.query.projection.fields);
    this.cursors = new CursorCodec(this.query);
  }

  async read(execution: Execution, values: readonly unknown[]): Promise<RowPage> {
    const { query, cursors } = this;
    const limit = execution.bound[query.limitSlot!] as number;
    if (limit === 0) throw this.place.at('limit').error('a page needs a limit of 1 or more');
    const fingerprint = cursors.fingerprint(execution.bound);
    const cursor = this.after && cursors.read(fingerprint, values[this.after.index]);
    // One row more tells whether another page follows.
    const [found, order] = await readAfter(
      execution,
      this.keyset,
      cursor,
      Math.min(limit + 1, Number.MAX_SAFE_INTEGER),
    );
    const rows = found.slice(0, limit);
    await finishRows(execution, rows, query.projection);
    const last = order.slice((limit - 1) * query.order.length, limit * query.order.length);
    return { rows, next: found.length > limit ? cursors.write(fingerprint, last) : undefined };
  }
}
