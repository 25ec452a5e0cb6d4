import { counted, formatBytes, percent } from '../../src/base/format.ts';
import { columnChart, roundUpBytes, type Series } from '../../src/server/drawing/charts.ts';
import { type Markup, markup, named } from '../../src/server/drawing/markup.ts';
import { formatNumber, mean, most } from '../../src/server/drawing/numbers.ts';
import { barred, figure, folded, legend, type Section, table } from '../../src/server/drawing/parts.ts';
import { drawSkew, FULLEST_FIRST } from '../../src/server/drawing/skew.ts';
import type { Findings, NodeFindings } from '../study/findings.ts';
import { bytesOf } from './figures.ts';

/** Up to this many nodes, a row for each says more than a chart. */
const MOST_LISTED_NODES = 8;

export function memorySection({ nodes }: Findings): Section {
  const sorted = nodes.toSorted((a, b) => bytesOf(b) - bytesOf(a));
  const series: Series[] = [
    { label: 'Rows it leads, with indexes', tone: 'blue', values: sorted.map(({ ledBytes }) => ledBytes) },
    { label: 'Backups', tone: 'sky', values: sorted.map(({ backupBytes }) => backupBytes) },
    { label: 'Copies', tone: 'amber', values: sorted.map(({ copyBytes }) => copyBytes) },
  ];
  const bytes = sorted.map(bytesOf);
  const picture =
    nodes.length <= MOST_LISTED_NODES
      ? [legend(series), listNodes(nodes)]
      : [
          columnChart({ series, ticks: FULLEST_FIRST, format: formatBytes, top: roundUpBytes(bytes[0]) }),
          folded(`All ${counted(nodes.length, 'node')}`, listNodes(nodes)),
        ];
  const body = markup`<p>Once loaded, the mean node holds ${formatBytes(mean(bytes))}, the fullest ${formatBytes(bytes[0])} and the emptiest ${formatBytes(bytes.at(-1)!)}. This counts rows and their indexes. A real process needs room for Node.js and its buffers besides.</p>
${figure('Memory for rows on each node', ['run'], picture)}`;
  return { id: 'memory', title: 'Memory per node', body };
}

function listNodes(nodes: readonly NodeFindings[]): Markup {
  const fullest = most(nodes.map(bytesOf));
  return table(
    ['Node', 'Rows led', 'Backups', 'Copies', 'Memory'],
    nodes.map((node) => [
      named(node.name),
      ...[node.ledRows, node.backupRows, node.copies].map(formatNumber),
      barred(
        formatBytes(bytesOf(node)),
        fullest,
        [node.ledBytes, 'blue'],
        [node.backupBytes, 'sky'],
        [node.copyBytes, 'amber'],
      ),
    ]),
  );
}

export function skewSection({ partitions, hotRows, nodes }: Findings): Section {
  const hot = table(
    ['Table', 'Key', 'Rows that refer to it', 'Nodes with a copy'],
    hotRows.map((row) => [
      named(row.table),
      named(row.key),
      formatNumber(row.referrers),
      barred(`${formatNumber(row.nodes)} (${percent(row.nodes, nodes.length)})`, nodes.length, [row.nodes, 'amber']),
    ]),
    2,
  );
  const body = markup`${drawSkew(
    partitions.map(({ rows }) => rows),
    ['run'],
  )}
<p>${hotRows.length === 0 ? 'No node copies any dimension row.' : 'A change to a dimension row waits for every node that has a copy of it. Joins to it cost nothing extra.'}</p>
${hotRows.length === 0 ? [] : figure('The dimension rows that most nodes copy', ['computed'], hot)}`;
  return { id: 'skew', title: 'Skew and hot keys', body };
}
