import { counted, formatBytes, percent, tabulate } from '../../base/format.ts';
import { sum } from '../../base/sum.ts';
import type { AnalyticsStatus, NodeStatus, Status } from '../../client/api.ts';
import { total } from '../../client/totals.ts';
import type { TableModel } from '../../schema/model.ts';
import { withAdmin, type ClientOptions } from '../session.ts';
import { print, printJson } from '../terminal.ts';

export function runStatus(options: ClientOptions & { readonly json?: boolean }): Promise<void> {
  return withAdmin(options, async (admin) => {
    const status = await admin.status();
    if (options.json) return printJson(status);
    const schema = await admin.schema();
    const tables = schema === undefined ? ['no schema yet'] : tableLines(schema.model.tables, status.nodes);
    print(
      ...summaryLines(status),
      '',
      ...memberLines(status.nodes),
      '',
      ...analyticsLines(status.analytics),
      ...tables,
    );
  });
}

function summaryLines({ healthy, epoch, partitions, backups, nodes, datasets }: Status): string[] {
  const leaderless = partitions - sum(nodes.map(({ leads }) => leads));
  const shape = `${counted(nodes.length, 'node')}, ${counted(partitions, 'partition')}, ${counted(backups, 'backup')} wanted for each`;
  const partitionSkew = skew(nodes.map(({ leads }) => leads));
  const rowSkew = skew(nodes.map((node) => total([node], 'led')));
  return [
    `${healthy ? 'healthy' : 'not healthy'}: ${shape}, epoch ${epoch}`,
    ...(leaderless > 0 ? [`unavailable: ${counted(leaderless, 'partition')} with no leader`] : []),
    `skew (the fullest node over the mean): ${partitionSkew} in partitions, ${rowSkew} in rows`,
    ...datasets.map(({ name, version, tables }) => `published: version ${version} of ${name} (${tables.join(', ')})`),
  ];
}

function skew(loads: readonly number[]): string {
  return (sum(loads) === 0 ? 1 : (Math.max(...loads) * loads.length) / sum(loads)).toFixed(2);
}

function memberLines(nodes: readonly NodeStatus[]): string[] {
  const rows = nodes.map((node) => [
    node.id,
    node.url,
    node.zone ?? '-',
    node.reachable ? node.state : `${node.state}, silent`,
    String(node.pid),
    node.leads,
    node.backs,
    ...(node.reachable ? [total([node], 'led'), total([node], 'copies'), formatBytes(node.rssBytes)] : ['?', '?', '?']),
  ]);
  return tabulate([['node', 'url', 'zone', 'state', 'pid', 'leads', 'backs', 'rows', 'copies', 'memory'], ...rows], 4);
}

function analyticsLines(nodes: readonly AnalyticsStatus[]): string[] {
  if (nodes.length === 0) return [];
  const rows = nodes.map(({ id, url, zone, state, pid, partitions, lagMs, rssBytes }) => [
    id,
    url,
    zone ?? '-',
    state,
    String(pid),
    partitions,
    ...(lagMs === null ? ['?', '?'] : [`${lagMs} ms`, formatBytes(rssBytes)]),
  ]);
  return [...tabulate([['analytics', 'url', 'zone', 'state', 'pid', 'partitions', 'lag', 'memory'], ...rows], 4), ''];
}

function tableLines(tables: readonly TableModel[], nodes: readonly NodeStatus[]): string[] {
  const rows = tables.map(({ name, kind }) => {
    const [led, backedUp, copies, bytes] = (['led', 'backedUp', 'copies', 'bytes'] as const).map((figure) =>
      total(nodes, figure, [name]),
    );
    const copied = kind === 'fact' ? ['-', '-'] : [copies, percent(copies, led * nodes.length)];
    return [name, kind, led, backedUp, ...copied, formatBytes(bytes)];
  });
  return tabulate([['table', 'kind', 'rows', 'backed up', 'copies', 'of full replication', 'memory'], ...rows], 2);
}
