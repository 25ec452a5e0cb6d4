import { GridError } from '../../base/errors.ts';
import { orderingsOf } from '../../plan/ordering.ts';
import type { Params } from '../../plan/plan.ts';
import type { RowQuery } from '../../plan/row-query.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import { cellValidator } from '../../schema/values.ts';
import { decode, encode } from '../../wire/codec.ts';
import { finishHash, HASH_SEED, mixCell } from '../../wire/hash.ts';

/** Writes and reads the cursors of one shape of query: a row's exact sort cells, and a hash of the filter and order. */
export class CursorCodec {
  private readonly query: RowQuery;
  private readonly shapeHash: number;
  private readonly validators: readonly ((cell: unknown) => boolean)[];

  constructor(query: RowQuery) {
    const { table, where, order, bindings, whereSlots } = query;
    const joins = [...bindings.semiJoins].filter(([slot]) => slot < whereSlots);
    const joined = joins.map(([, join]) => [join.relation.reference.referrerIndex, join.where]);
    this.query = query;
    this.shapeHash = mixCell(HASH_SEED, JSON.stringify([table.name, where, joined, orderingsOf(order)]));
    this.validators = order.map(({ column }) => cellValidator(column));
  }

  /** Take it before any semi-join has run, since their answers change with the data. */
  fingerprint(bound: Params): number {
    let hash = this.shapeHash;
    for (const param of bound.slice(0, this.query.whereSlots)) {
      hash = Array.isArray(param) ? param.reduce(mixCell, mixCell(hash, param.length)) : mixCell(hash, param as Cell);
    }
    return finishHash(hash);
  }

  write(fingerprint: number, cells: Cells): string {
    const binary = Array.from(encode([fingerprint, ...cells]), (byte) => String.fromCharCode(byte)).join('');
    return btoa(binary).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
  }

  read(fingerprint: number, cursor: unknown): Cells {
    const [written, ...cells] = partsOf(cursor);
    if (typeof written !== 'number') throw this.refusal('is not a cursor; pass the `next` of the page before');
    if (written !== fingerprint) throw this.refusal('belongs to a query with another table, where or orderBy');
    const { validators } = this;
    if (cells.length !== validators.length || !validators.every((accepts, at) => accepts(cells[at]))) {
      throw this.refusal('is a damaged cursor');
    }
    return cells as Cells;
  }

  private refusal(cause: string): GridError {
    return new GridError('INVALID_QUERY', `${this.query.table.name}.after: ${cause}`);
  }
}

function partsOf(cursor: unknown): unknown[] {
  if (typeof cursor !== 'string') return [];
  try {
    const binary = atob(cursor.replaceAll('-', '+').replaceAll('_', '/'));
    const parts = decode(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
    return Array.isArray(parts) ? parts : [];
  } catch {
    return [];
  }
}
