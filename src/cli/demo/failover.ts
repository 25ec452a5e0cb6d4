import { setTimeout as sleep } from 'node:timers/promises';
import { counted } from '../../base/format.ts';
import type { ShopData } from '../../../schema/shop-data.ts';
import { untilHealthy, type NodeProcess } from '../process-cluster.ts';
import { duration, say, timed, type Shop } from './stage.ts';

type Line = ShopData['line'][number];

const WRITERS = 16;
const WRITING_BEFORE_KILL_MS = 500;
const KEYS_AT_ONCE = 5000;

export async function showFailover(
  grid: Shop,
  data: ShopData,
  [victim, ...survivors]: readonly NodeProcess[],
): Promise<void> {
  const written: Line[] = [];
  const stop = new AbortController();
  let lastOrderId = data.order.length;
  let longestMs = 0;

  // The update would show if it were applied twice, as a retry after the kill might.
  const placeOrder = async (id: number): Promise<void> => {
    const { userId, productId, price } = data.line[id % data.line.length];
    await grid.tables.order.insert({ userId, id, lines: [{ no: 1, productId, qty: 1, price }] });
    await grid.tables.line.update({ userId, orderId: id, no: 1 }, { qty: { increment: 1 } });
    written.push({ userId, orderId: id, no: 1, productId, qty: 2, price });
  };
  const writer = async (): Promise<void> => {
    while (!stop.signal.aborted) {
      const [, ms] = await timed(() => placeOrder(++lastOrderId));
      longestMs = Math.max(longestMs, ms);
    }
  };
  const killer = async (): Promise<void> => {
    await sleep(WRITING_BEFORE_KILL_MS);
    process.kill(victim.pid, 'SIGKILL');
    say(`${WRITERS} writers insert orders and increment quantities. kill -9 ${victim.pid}`);
    const [, healMs] = await timed(() => untilHealthy(survivors));
    say(
      `After ${duration(healMs)}, ${counted(survivors.length, 'node')} serve every partition, each with a backup again.`,
    );
  };
  await Promise.all([killer().finally(() => stop.abort()), ...Array.from({ length: WRITERS }, writer)]);
  say(`${counted(written.length, 'order')} were placed and none failed. The longest wait was ${duration(longestMs)}.`);

  const expected = [...data.line, ...written];
  await verify(grid, data, expected);
  say(
    `Read back all ${counted(expected.length, 'line')}, old and new, each joined to its order, user and product:`,
    'nothing was lost, and nothing was applied twice.',
  );
}

async function verify(grid: Shop, data: ShopData, expected: readonly Line[]): Promise<void> {
  for (let start = 0; start < expected.length; start += KEYS_AT_ONCE) {
    const lines = expected.slice(start, start + KEYS_AT_ONCE);
    const keys = lines.map(({ userId, orderId, no }) => ({ userId, orderId, no }));
    const found = await grid.tables.line.getMany(keys, { with: { product: true, order: { with: { user: true } } } });
    for (const [index, { userId, productId, qty, price }] of lines.entries()) {
      const row = found[index];
      const intact =
        row?.qty === qty &&
        row.price === price &&
        row.product.name === data.product[productId - 1].name &&
        row.order.user.email === data.user[userId - 1].email;
      if (!intact) throw new Error(`line ${JSON.stringify(keys[index])} is lost or wrong: ${JSON.stringify(row)}`);
    }
  }
  const counts = { line: expected.length, user: data.user.length, product: data.product.length };
  for (const table of ['line', 'user', 'product'] as const) {
    const count = await grid.tables[table].count();
    if (count !== counts[table]) throw new Error(`${table} has ${count} rows, but ${counts[table]} were written`);
  }
}
