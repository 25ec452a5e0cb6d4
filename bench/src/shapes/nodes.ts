import type { Grid, Schema } from 'firngrid';
import { firngrid } from '../firngrid/build.ts';
import { NodeProcess } from '../firngrid/cluster.ts';
import { freePort, scratchDirectory, waitUntil } from '../processes/child.ts';

export const TIMEOUT_MS = 120_000;

export interface Nodes {
  readonly servers: readonly NodeProcess[];
  readonly grid: Grid;
  readonly pgPort: number;
  close(): Promise<void>;
}

/** In memory and with no backups, as the peers are. */
export async function startNodes(count: number, schema: Schema): Promise<Nodes> {
  const flags = ['--coordinator', scratchDirectory(), '--backups', '0', '--memory'];
  const pgPort = await freePort();
  const servers: NodeProcess[] = [];
  while (servers.length < count) {
    servers.push(new NodeProcess(await freePort(), servers.length ? flags : [...flags, '--pg-port', String(pgPort)]));
    await servers.at(-1)!.printed(/ready/);
  }
  const grid = await firngrid.connect(servers[0].url, { schema, timeoutMs: TIMEOUT_MS });
  await waitUntil('the cluster to be healthy', 60, async () => {
    const { healthy, nodes } = await grid.status();
    return healthy && nodes.filter(({ leads }) => leads > 0).length === count;
  });
  return {
    servers,
    grid,
    pgPort,
    async close() {
      await grid.close();
      await Promise.all(servers.map((node) => node.stop()));
    },
  };
}
