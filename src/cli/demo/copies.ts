import type { ShopData } from '../../../schema/shop-data.ts';
import shop from '../../../schema/shop.ts';
import { formatBytes, percent, tabulate } from '../../base/format.ts';
import { total } from '../../client/totals.ts';
import { openGrid } from '../../embed/open-grid.ts';
import { DIMENSIONS, load, say, type Shop } from './stage.ts';

export async function showCopies(grid: Shop, data: ShopData): Promise<void> {
  const { nodes } = await grid.status();
  const dimensionRows = total(nodes, 'led', DIMENSIONS);
  const rows = nodes.map((node) => {
    const copies = total([node], 'copies');
    return [
      node.url,
      total([node], 'led', ['order', 'line']),
      copies,
      percent(copies, dimensionRows),
      formatBytes(total([node], 'copyBytes')),
    ];
  });
  say(...tabulate([['node', 'facts', 'copies', 'of all dimension rows', 'memory of copies'], ...rows]));

  const full = (await replicaBytes(data)) * nodes.length;
  const compared = (bytes: number): string =>
    `${formatBytes(bytes)}, ${percent(Math.abs(full - bytes), full)} ${bytes <= full ? 'saved' : 'more'}`;
  say(
    `Full replication, measured on one whole set of dimensions and counted for each node: ${formatBytes(full)}.`,
    `The copies: ${compared(total(nodes, 'copyBytes'))}.`,
    `With each dimension row's partitioned home and backup too: ${compared(total(nodes, 'bytes', DIMENSIONS))}.`,
    "The saving grows with the number of nodes and with skew; these orders follow Zipf's law.",
  );
}

/** What the dimensions take in one node's storage, unpartitioned and with no backup. */
async function replicaBytes(data: ShopData): Promise<number> {
  const replica = await openGrid({ schema: shop, partitions: 1 });
  try {
    await load(replica, data, DIMENSIONS);
    return total((await replica.status()).nodes, 'bytes', DIMENSIONS);
  } finally {
    await replica.close();
  }
}
