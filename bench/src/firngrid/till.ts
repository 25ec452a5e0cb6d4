import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Grid } from 'firngrid';
import { freePort, scratchDirectory } from '../processes/child.ts';
import { type Basket, OPENING_CENTS, priceOf, type Receipt, type Till } from '../workload/checkout.ts';
import { CLI_PATH, firngrid } from './build.ts';
import { NodeProcess } from './cluster.ts';

const EXAMPLE = join(CLI_PATH, '../../../../examples/checkout');

/** One node, in memory, that has loaded the example's own module. */
export class FirngridTill implements Till {
  readonly node: NodeProcess;
  private readonly grid: Grid;
  private readonly call: (customerId: number, items: Basket['items']) => Promise<Receipt>;

  private constructor(node: NodeProcess, grid: Grid) {
    this.node = node;
    this.grid = grid;
    this.call = grid.module().procedures.checkout;
  }

  static async open(orders: readonly Basket[]): Promise<FirngridTill> {
    const flags = ['--coordinator', scratchDirectory(), '--backups', '0', '--memory'];
    const node = new NodeProcess(await freePort(), [...flags, '--module', join(EXAMPLE, 'code.ts')]);
    await node.printed(/ready/);
    execFileSync(process.execPath, [CLI_PATH, 'schema', 'push', 'schema.ts', '--url', node.url], { cwd: EXAMPLE });
    const grid = await firngrid.connect(node.url);
    const ids = orders.map(({ customerId }) => customerId);
    await grid.tables.product.insertMany(
      ids.map((id) => ({ id, name: `product ${id}`, price: priceOf(id), grams: 500 })),
    );
    await grid.tables.account.insertMany(
      ids.map((customerId) => ({ customerId, balance: OPENING_CENTS, orderCount: 1 })),
    );
    await grid.tables.order.insertMany(
      orders.map(({ customerId, items }) => {
        const lines = items.map((item, at) => ({ no: at + 1, ...item, price: priceOf(item.productId) }));
        return { customerId, no: 1, total: 0, lines };
      }),
    );
    return new FirngridTill(node, grid);
  }

  checkout({ customerId, items }: Basket): Promise<Receipt> {
    return this.call(customerId, items);
  }

  async lines(customerId: number, orderNo: number): Promise<number[][]> {
    const lines = await this.grid.tables.line.find({ where: { customerId, orderNo } });
    return lines.map(({ productId, qty, price }) => [productId, qty, price]);
  }

  async close(): Promise<void> {
    await this.grid.close();
    await this.node.stop();
  }
}
