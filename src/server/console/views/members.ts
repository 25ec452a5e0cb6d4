import { counted, formatBytes } from '../../../base/format.ts';
import { sum } from '../../../base/sum.ts';
import type { NodeStatus, Status } from '../../../client/api.ts';
import { total } from '../../../client/totals.ts';
import { backupsOf } from '../../../wire/cluster-map.ts';
import { type Content, markup, named } from '../../drawing/markup.ts';
import { formatDuration, formatNumber, most } from '../../drawing/numbers.ts';
import { barred, figure, headlines, table, warnings } from '../../drawing/parts.ts';
import { drawRing } from '../../drawing/ring.ts';
import { nodeName, type View, type Visit } from '../view.ts';

export const membersView: View = {
  id: 'members',
  title: 'Members',
  refreshMs: 2000,
  async draw(visit: Visit): Promise<Content> {
    const status = await visit.status();
    const { nodes, unavailable } = status;
    const isMember = (id: string): boolean => nodes.some((node) => node.id === id);
    const holders = visit.map.partitions.map((entry) =>
      entry.leader === null ? [] : [entry.leader, ...backupsOf(entry).filter(isMember)],
    );
    return [
      summary(status),
      warnings(
        unavailable.length === 0 ? [] : [`No node has the data of ${counted(unavailable.length, 'partition')}.`],
      ),
      figure('Members', [], list(visit, nodes)),
      status.analytics.length === 0 ? [] : figure('Analytics nodes', [], listAnalytics(visit, status)),
      drawRing(
        nodes.map((node) => ({ ...node, name: node.id })),
        holders,
        [],
      ),
    ];
  },
};

function summary({ healthy, epoch, nodes, partitions, backups }: Status): Content {
  return headlines([
    {
      label: 'Cluster',
      value: healthy ? markup`<span class="passed">Healthy</span>` : markup`<span class="failed">Not healthy</span>`,
      detail: healthy
        ? `Served, backed up and at rest, at epoch ${epoch}`
        : `Moving, or short of a node, at epoch ${epoch}`,
    },
    {
      label: 'Members',
      value: formatNumber(nodes.length),
      detail: `${counted(partitions, 'partition')}, ${counted(backups, 'backup')} wanted for each`,
    },
    {
      label: 'Rows',
      value: formatNumber(total(nodes, 'led')),
      detail: `and ${formatNumber(total(nodes, 'copies'))} copies`,
    },
    {
      label: 'Memory for rows',
      value: formatBytes(total(nodes, 'bytes')),
      detail: `in processes of ${formatBytes(sum(nodes.map(({ rssBytes }) => rssBytes)))} together`,
    },
  ]);
}

function list(visit: Visit, nodes: readonly NodeStatus[]): Content {
  const fullest = most(nodes.map((node) => total([node], 'bytes')));
  const figures = (node: NodeStatus): Content[] => [
    formatNumber(total([node], 'led')),
    formatNumber(total([node], 'copies')),
    barred(formatBytes(total([node], 'bytes')), fullest, [total([node], 'bytes'), 'blue']),
    formatBytes(node.rssBytes),
  ];
  return table(
    ['Node', 'State', 'Rows led', 'Copies', 'Memory for rows', 'Process'],
    nodes.map((node) => [
      markup`${nodeName(visit, node.id)}<small>${named(node.url)}</small>`,
      node.reachable
        ? [node.state, node.memory?.full ? markup`, <strong>full</strong>` : []]
        : markup`<strong>${node.state}, silent</strong>`,
      ...(node.reachable ? figures(node) : ['?', '?', '?', '?']),
    ]),
    2,
  );
}

function listAnalytics(visit: Visit, { analytics }: Status): Content {
  return table(
    ['Node', 'State', 'Partitions', 'Behind by', 'Process'],
    analytics.map(({ id, url, state, partitions, lagMs, rssBytes }) => [
      markup`${nodeName(visit, id)}<small>${named(url)}</small>`,
      state,
      formatNumber(partitions),
      lagMs === null ? '-' : formatDuration(lagMs),
      formatBytes(rssBytes),
    ]),
    2,
  );
}
