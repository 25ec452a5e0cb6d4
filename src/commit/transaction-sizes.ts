import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { Prepared } from '../partition/ledger.ts';
import type { Part } from '../wire/transactions.ts';
import { leastBytes } from './room.ts';

interface Size {
  readonly rows: number;
  readonly bytes: number;
}

/** What each transaction has prepared at this node. Its client knows its whole size, but a node cannot rely on that. */
export class TransactionSizes {
  private readonly byId: Map<string, Map<Prepared, Size>> = new Map();

  /** Throws unless the transaction has room for a further part. */
  check(id: string, part: Part): void {
    const earlier = this.byId.get(id);
    if (earlier === undefined) return;
    let { rows, bytes } = sizeOf(part);
    for (const size of earlier.values()) {
      rows += size.rows;
      bytes += size.bytes;
    }
    if (rows <= LIMITS.transactionRows && bytes <= LIMITS.transactionBytes) return;
    const most = `${LIMITS.transactionRows} rows and ${LIMITS.transactionBytes} bytes`;
    throw new GridError('LIMIT_EXCEEDED', `a transaction may write ${most} at most`);
  }

  add(prepared: Prepared): void {
    // A load replaces whole tables, and has limits of its own.
    if (prepared.part[4] !== undefined) return;
    const parts = this.byId.get(prepared.id) ?? new Map<Prepared, Size>();
    this.byId.set(prepared.id, parts.set(prepared, sizeOf(prepared.part)));
  }

  remove(prepared: Prepared): void {
    const parts = this.byId.get(prepared.id);
    if (parts?.delete(prepared) === true && parts.size === 0) this.byId.delete(prepared.id);
  }
}

function sizeOf([changes]: Part): Size {
  let rows = 0;
  let bytes = 0;
  for (const [, puts, deletes] of changes) {
    rows += puts.length + deletes.length;
    for (const row of puts) bytes += leastBytes(row);
  }
  return { rows, bytes };
}
