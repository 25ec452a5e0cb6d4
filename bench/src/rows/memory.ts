import type { MemoryUse } from '../firngrid/probe.ts';
import { figure, timesTheCost, type Figure } from '../measure/figure.ts';
import { checkJoined } from './reads.ts';
import { row, type Row } from './row.ts';

export const memory: Row = row(['oneNode', 'valkey'], async ({ oneNode, valkey }, { options, workload }) => {
  // Reading first counts anything that a node builds only when it is needed.
  await checkJoined(oneNode.client, workload);
  await oneNode.client.latest(workload.customers.idAt(0));
  const node = await oneNode.nodes[0].ask('memory');
  const peer = await valkey.memory();
  // Below the base size, fixed costs outweigh the rows.
  const target = options.scale >= 1 ? 0.5 : undefined;

  return (['allocated', 'resident'] as const).map((kind) => {
    const perRow = (name: string, loaded: MemoryUse, empty: MemoryUse): Figure =>
      figure(name, [(loaded[kind] - empty[kind]) / workload.rowCount], 'B');
    return timesTheCost(
      `memory a row, ${kind}`,
      perRow('firngrid', node, oneNode.empty),
      perRow('Valkey', peer, valkey.empty),
      target,
    );
  });
});
