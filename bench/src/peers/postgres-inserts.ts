import pg from 'pg';
import type { Tuning } from '../measure/contest.ts';
import { cycle } from '../workload/random.ts';
import type { NewOrder, OrderWrites } from '../workload/shop.ts';
import { range } from '../workload/workload.ts';
import type { Postgres } from './postgres.ts';

/** A connection commits one transaction at a time, so more of them share more syncs, at more cost each. */
const POOL_SIZES = [4, 16, 64];
const ERROR_CODES: Readonly<Record<string, string>> = { 23503: 'MISSING_REFERENCE', 23505: 'DUPLICATE_KEY' };

/** One prepared statement, and so one round trip and one commit, for each number of lines. */
function insertText(lineCount: number): string {
  const lines = range(lineCount).map(
    (line) =>
      `($1, ${range(4)
        .map((column) => `$${5 + 4 * line + column}`)
        .join(', ')})`,
  );
  return `with placed as (insert into "order" values ($1, $2, $3, $4)) insert into line values ${lines.join(', ')}`;
}

/** Pipelined connections that insert orders, in pools of several sizes. */
export async function insertPools(
  postgres: Postgres,
): Promise<{ tunings: Tuning<OrderWrites>[]; close(): Promise<void> }> {
  const clients = range(Math.max(...POOL_SIZES)).map(() => new pg.Client({ ...postgres.address, pipeline: true }));
  await Promise.all(clients.map((client) => client.connect()));
  const texts: string[] = [];
  const tunings = POOL_SIZES.map((size): Tuning<OrderWrites> => {
    const nextClient = cycle(clients.slice(0, size));
    const insert = ({ id, customerId, status, placedAt, lines }: NewOrder): Promise<unknown> => {
      const values: unknown[] = [id, customerId, status, placedAt];
      for (const { no, productId, qty, price } of lines) values.push(no, productId, qty, price);
      const text = (texts[lines.length] ??= insertText(lines.length));
      return nextClient()
        .query({ name: `insert${lines.length}`, text, values })
        .catch(renamed);
    };
    return {
      name: `${size} connections`,
      client: { insert, joined: async (id) => postgres.tunings[0].client.joined(id) },
    };
  });
  const close = async (): Promise<void> => {
    await Promise.all(clients.map((client) => client.end()));
  };
  return { tunings, close };
}

function renamed(error: pg.DatabaseError): never {
  throw Object.assign(error, { code: ERROR_CODES[error.code ?? ''] ?? error.code });
}
