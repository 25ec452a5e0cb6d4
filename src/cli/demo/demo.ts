import { counted } from '../../base/format.ts';
import shop from '../../../schema/shop.ts';
import { generateShop } from '../../../schema/shop-data.ts';
import { connect } from '../../embed/connect.ts';
import { ProcessCluster } from '../process-cluster.ts';
import { print } from '../terminal.ts';
import { showCopies } from './copies.ts';
import { showFailover } from './failover.ts';
import { showJoins } from './joins.ts';
import { DIMENSIONS, duration, heading, load, say, timed } from './stage.ts';

const NODES = 5;
const PARTITIONS = 64;
const SIZE = { users: 25_000, products: 25_000, orders: 10_000 };

export async function runDemo(): Promise<void> {
  const cluster = new ProcessCluster();
  try {
    print(`1. Start ${NODES} nodes, each a process, with one backup of every partition`);
    const ports = Array.from({ length: NODES }, () => 0);
    const variables = { FIRNGRID_PARTITIONS: String(PARTITIONS) };
    const [nodes, startMs] = await timed(() => cluster.start({ ports, variables }));
    say(...nodes.map(({ url, pid }) => `${url}  pid ${pid}`), `Healthy after ${duration(startMs)}.`);

    const grid = await connect(
      nodes.map(({ url }) => url),
      { schema: shop },
    );
    try {
      heading('2. Load a generated shop');
      const data = generateShop(SIZE);
      const [, loadMs] = await timed(() => load(grid, data, [...DIMENSIONS, 'order', 'line']));
      say(
        `Dimensions: ${counted(data.user.length, 'user')}, ${counted(data.product.length, 'product')}, ${counted(data.supplier.length, 'supplier')}, categories and countries.`,
        `Facts: ${counted(data.order.length, 'order')} and ${counted(data.line.length, 'line')}, partitioned by user.`,
        `Stored in ${duration(loadMs)}, with every foreign key checked.`,
      );

      heading('3. Join');
      await showJoins(grid, data);
      heading('4. Each node copies only the dimension rows that its own facts reach');
      await showCopies(grid, data);
      heading('5. Kill a node under writes');
      await showFailover(grid, data, nodes);
    } finally {
      await grid.close();
    }
  } finally {
    await cluster.stop();
  }
  print('', 'The cluster is stopped and cleaned up. To run one of your own: firngrid dev');
}
