import { counted, formatBytes } from '../../src/base/format.ts';
import { ASSUMPTIONS } from '../../src/forecast/strategies.ts';
import { lineChart, roundUpBytes, type Series, spaced } from '../../src/server/drawing/charts.ts';
import { type Content, type Markup, markup, named } from '../../src/server/drawing/markup.ts';
import { formatNumber, most } from '../../src/server/drawing/numbers.ts';
import { barred, figure, folded, type Section, table, type Tone } from '../../src/server/drawing/parts.ts';
import type { Findings, SizeFindings, StrategyFindings, StrategyName } from '../study/findings.ts';
import { formatSaving, STRATEGY_LABELS, strategyOf } from './figures.ts';
import { studiedSize } from './verdict.ts';

const MEANINGS: Readonly<Record<StrategyName, string>> = {
  denormalised: 'Each fact carries all that it reaches.',
  partitioned: 'No copies: a join asks other nodes.',
  replicated: 'Every dimension row on every node.',
  odc: 'Rows that any fact reaches, on every node.',
  connected: 'Rows that a node’s own facts reach.',
};

/** With fewer than this for each node, the ring leaves many nodes without one. */
const FEW_PARTITIONS = 4;

const COPIERS: readonly (readonly [StrategyName, Tone])[] = [
  ['replicated', 'grey'],
  ['odc', 'violet'],
  ['connected', 'amber'],
];

function copyBytesPerNode(size: SizeFindings, name: StrategyName): number {
  return strategyOf(size, name).copyBytes / size.nodes;
}

function sizeLabel({ nodes }: SizeFindings, { setup }: Findings): Content {
  return nodes === setup.nodes ? markup`<mark>${counted(nodes, 'node')}</mark>` : counted(nodes, 'node');
}

export function copiesSection(findings: Findings): Section {
  const { sizes } = findings;
  const positions = sizes.map((_, at) => (100 * (at + 0.5)) / sizes.length);
  const series = COPIERS.map(([name, tone]): Series => ({
    label: STRATEGY_LABELS[name],
    tone,
    values: sizes.map((size) => copyBytesPerNode(size, name)),
  }));
  const ticks = sizes.map(({ nodes }, at) => ({ at: positions[at], label: formatNumber(nodes) }));
  const top = roundUpBytes(most(series.flatMap(({ values }) => values)));
  const chart = lineChart({ series, ticks: spaced(ticks, 12), format: formatBytes, top }, positions);
  const body = markup`<p>The more nodes there are, the fewer facts each has, and the fewer dimension rows those reach. ODC’s rule, from the trade store that introduced connected replication, copies a row to every node once any fact reaches it, so it gains nothing from more nodes.</p>
${figure('Memory for copies on the mean node, by number of nodes', ['computed'], [chart, savings(findings), idleNote(findings)])}
${figure('Rows that the mean node copies from each table, with their share of it', ['computed'], copiesByTable(findings))}`;
  return { id: 'copies', title: 'Copies against cluster size', body };
}

function idleNote({ sizes, setup }: Findings): Content {
  const sparse = sizes.find(({ nodes }) => setup.partitions < FEW_PARTITIONS * nodes && nodes > 1);
  if (sparse === undefined) return [];
  return markup`<small>With ${counted(setup.partitions, 'partition')} for ${counted(sparse.nodes, 'node')} or more, some nodes may lead none. They have no copies, which flatters firngrid’s mean.</small>`;
}

function savings(findings: Findings): Markup {
  return table(
    [
      'Cluster',
      ...COPIERS.map(([name]) => STRATEGY_LABELS[name]),
      'ODC’s rule against full',
      'firngrid against ODC’s rule',
      'firngrid against full',
    ],
    findings.sizes.map((size) => {
      const [full, odc, ours] = COPIERS.map(([name]) => copyBytesPerNode(size, name));
      const factors = [formatSaving(odc, full), formatSaving(ours, odc), formatSaving(ours, full)];
      return [sizeLabel(size, findings), ...[full, odc, ours].map(formatBytes), ...factors];
    }),
  );
}

function copiesByTable(findings: Findings): Markup {
  const { tables, sizes } = findings;
  const dimensions = tables.filter(({ kind }) => kind === 'dimension');
  if (dimensions.length === 0) return markup`<p>The schema has no dimensions.</p>`;
  const counts = sizes.map((size) => new Map(Object.entries(strategyOf(size, 'connected').copies)));
  return table(
    ['Dimension', 'Rows', ...sizes.map((size) => sizeLabel(size, findings))],
    dimensions.map(({ name, rows }) => [
      named(name),
      formatNumber(rows),
      ...sizes.map(({ nodes }, at) => {
        const copies = (counts[at].get(name) ?? 0) / nodes;
        return barred(formatNumber(copies), rows, [copies, 'amber']);
      }),
    ]),
  );
}

export function strategiesSection(findings: Findings): Section {
  const { strategies, nodes } = studiedSize(findings);
  const column = (
    strategy: StrategyFindings,
    field: 'meanNodeBytes' | 'messagesPerJoin' | 'writesPerDimensionUpdate',
    format: (value: number) => string,
  ): Markup =>
    barred(format(strategy[field]), most(strategies.map((other) => other[field])), [
      strategy[field],
      strategy.name === 'connected' ? 'amber' : 'grey',
    ]);
  const comparison = table(
    ['Strategy', 'Memory on the mean node', 'Messages for a join', 'Copies to update'],
    strategies.map((strategy) => [
      markup`<b>${STRATEGY_LABELS[strategy.name]}</b><small>${MEANINGS[strategy.name]}</small>`,
      column(strategy, 'meanNodeBytes', formatBytes),
      column(strategy, 'messagesPerJoin', formatNumber),
      column(strategy, 'writesPerDimensionUpdate', formatNumber),
    ]),
  );
  const assumptions = strategies.map(
    ({ name }) => markup`<p><b>${STRATEGY_LABELS[name]}.</b> ${ASSUMPTIONS[name]}</p>`,
  );
  const bySize = table(
    ['Cluster', ...strategies.map(({ name }) => STRATEGY_LABELS[name])],
    findings.sizes.map((size) => [
      sizeLabel(size, findings),
      ...size.strategies.map(({ meanNodeBytes }) => formatBytes(meanNodeBytes)),
    ]),
  );
  const body = markup`<p>Five ways to hold the same rows and answer the same join. Less is better in every column: memory, the messages between nodes to read one fact with all that it reaches, and the copies to update when the mean dimension row changes. Only firngrid’s was run; so that they compare fairly, all five are computed here in the same way.</p>
${figure(`On ${counted(nodes, 'node')}`, ['computed'], [comparison, folded('What each model assumes', assumptions)])}
${figure('Memory for all rows on the mean node', ['computed'], bySize)}`;
  return { id: 'strategies', title: 'Five strategies', body };
}
