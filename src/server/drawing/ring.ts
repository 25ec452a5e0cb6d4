import { counted } from '../../base/format.ts';
import { sum } from '../../base/sum.ts';
import { formatNumber, most } from './numbers.ts';
import { type Markup, markup, named } from './markup.ts';
import { type Badge, figure, table } from './parts.ts';

const OUTER_RADIUS = 150;
const LEADERS_WIDTH = 30;
const BACKUPS_WIDTH = 26;
/** More colours than this cannot be told apart, so larger clusters are coloured by zone. */
const MOST_COLOURS = 8;
const GOLDEN_ANGLE = 137.5;

export interface RingNode {
  readonly name: string;
  readonly zone: string | null;
  /** Partitions. */
  readonly leads: number;
  readonly backs: number;
}

interface Group {
  readonly name: string;
  readonly nodes: readonly RingNode[];
  readonly colour: string;
}

/** Each partition is given as the names of its holders, the leader first. One with none leaves a gap. */
export function drawRing(
  nodes: readonly RingNode[],
  partitions: readonly (readonly string[])[],
  badges: readonly Badge[],
): Markup {
  const byZone = nodes.length > MOST_COLOURS && nodes.some(({ zone }) => zone !== null);
  const groups = groupsOf(nodes, ({ name, zone }) => (byZone ? (zone ?? 'no zone') : name));
  const rank = new Map(groups.flatMap((group) => group.nodes).map(({ name }, at) => [name, at]));
  const rankAt = (names: readonly string[], band: number): number => rank.get(names[band]) ?? -1;
  const holders = partitions.toSorted((a, b) => rankAt(a, 0) - rankAt(b, 0) || rankAt(a, 1) - rankAt(b, 1));
  const backups = most(holders.map(({ length }) => length - 1));
  const bands = Array.from({ length: backups + 1 }, (_, band) => {
    const pitch = BACKUPS_WIDTH / backups;
    const radius = band === 0 ? OUTER_RADIUS - LEADERS_WIDTH / 2 : OUTER_RADIUS - LEADERS_WIDTH - (band - 0.4) * pitch;
    const names = holders.map((holder) => holder[band]);
    return groups.map((group) => drawArcs(group, names, radius, band === 0 ? LEADERS_WIDTH : 0.8 * pitch));
  });
  const picture = markup`<svg class="ring" viewBox="-150 -150 300 300" role="img" aria-label="Partitions by their leaders and backups">${bands}<text class="large" y="-2">${counted(nodes.length, 'node')}</text><text y="22">${counted(partitions.length, 'partition')}</text></svg>`;
  const zones = new Map(nodes.map(({ name, zone }) => [name, zone]));
  const exposed = holders.filter((names) => new Set(names.map((name) => zones.get(name) ?? name)).size <= 1).length;
  const unit = nodes.some(({ zone }) => zone !== null) ? 'zone' : 'node';
  return markup`<p>The partitions go round the ring, grouped by leader and coloured by ${byZone ? 'zone' : 'node'}: leaders on the outside, their backups within. ${exposed === 0 ? `Every partition would outlive the loss of any one ${unit}.` : markup`<strong>${counted(exposed, 'partition')} would not outlive the loss of one ${unit}.</strong>`}</p>
${figure('Who holds each partition', badges, markup`<div class="beside">${picture}${shares(groups, nodes, byZone)}</div>`)}`;
}

function groupsOf(nodes: readonly RingNode[], nameOf: (node: RingNode) => string): Group[] {
  return [...new Set(nodes.map(nameOf))].map((name, at) => ({
    name,
    nodes: nodes.filter((node) => nameOf(node) === name),
    colour: `oklch(${at % 2 === 0 ? 62 : 76}% 0.13 ${(255 + at * GOLDEN_ANGLE) % 360})`,
  }));
}

/** The slices of one band that a group holds, with a gap wherever the node changes. */
function drawArcs({ name, nodes, colour }: Group, holders: readonly string[], radius: number, width: number): Markup {
  const own = new Set(nodes.map((node) => node.name));
  const pointAt = (slice: number): Markup => {
    const angle = (2 * Math.PI * slice) / holders.length;
    return markup`${radius * Math.sin(angle)},${-radius * Math.cos(angle)}`;
  };
  const arcs: Markup[] = [];
  for (let first = 0, end = 1; first < holders.length; first = end++) {
    while (end < holders.length && holders[end] === holders[first]) end++;
    if (!own.has(holders[first])) continue;
    // In two halves, since one arc cannot draw a whole circle.
    const halves = [(first + end) / 2, end - 0.15].map((to) => markup`A${radius},${radius} 0 0 1 ${pointAt(to)}`);
    arcs.push(markup`M${pointAt(first)}${halves}`);
  }
  return markup`<path fill="none" stroke="${colour}" stroke-width="${width}" d="${arcs}"><title>${name}</title></path>`;
}

function shares(groups: readonly Group[], nodes: readonly RingNode[], byZone: boolean): Markup {
  if (groups.length > MOST_COLOURS) {
    const range = (counts: readonly number[]): string[] => [Math.min(...counts), most(counts)].map(formatNumber);
    return table(
      ['Partitions on a node', 'Fewest', 'Most'],
      [
        ['Led', ...range(nodes.map(({ leads }) => leads))],
        ['Backed up', ...range(nodes.map(({ backs }) => backs))],
      ],
    );
  }
  return table(
    [byZone ? 'Zone' : 'Node', byZone ? 'Nodes' : 'Zone', 'Leads', 'Backs up'],
    groups.map((group) => [
      markup`<i class="swatch" style="background:${group.colour}"></i>${named(group.name)}`,
      byZone ? formatNumber(group.nodes.length) : named(group.nodes[0].zone ?? 'none'),
      formatNumber(sum(group.nodes.map(({ leads }) => leads))),
      formatNumber(sum(group.nodes.map(({ backs }) => backs))),
    ]),
    byZone ? 1 : 2,
  );
}
