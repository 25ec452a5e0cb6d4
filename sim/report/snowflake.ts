import { counted, formatBytes, percent } from '../../src/base/format.ts';
import type { Findings, TableFindings } from '../study/findings.ts';
import { formatNumber, most, share } from './figures.ts';
import { BOX, layOut, type Place, type Route } from './layout.ts';
import { type Content, type Markup, markup, named } from './markup.ts';
import { badge, barred, figure, folded, legend, type Section, table } from './parts.ts';

/** The picture shrinks this far with the window, and then scrolls. */
const SMALLEST_SCALE = 0.75;

export function snowflakeSection({ tables }: Findings): Section {
  const { width, height, places, routes } = layOut(tables);
  const key = legend([
    { label: 'Fact', tone: 'blue' },
    { label: 'Dimension rows that some fact reaches', tone: 'amber' },
  ]);
  const parts = legend([
    { label: 'Rows, backups and indexes', tone: 'blue' },
    { label: 'Copies', tone: 'amber' },
  ]);
  const picture = markup`<div class="scrolls" tabindex="0"><svg class="snowflake" viewBox="0 0 ${width} ${height}" style="max-width:${width}px;min-width:${width * SMALLEST_SCALE}px" role="img" aria-label="The tables and their references">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto-start-reverse"><path class="grey" d="M0,0L8,4L0,8z"/></marker>${routes.map(drawRoute)}${places.map(drawBox)}</svg></div>`;
  const body = markup`<p>Facts are spread over the nodes. Each node copies only the dimension rows that its own facts reach along these arrows, so every join finishes on one node. A dashed arrow closes a cycle, and ↻ marks a table that refers to itself.</p>
${figure('Tables and references', ['computed'], [key, picture])}
${figure('What each table takes, over all nodes', [], [parts, costs(tables), folded('Keys and references', keys(tables))])}`;
  return { id: 'snowflake', title: 'The snowflake', body };
}

function drawRoute({ places, closesCycle }: Route): Markup {
  // Off the middle, so that it does not hide a reference that runs the other way.
  const shift = closesCycle ? 4 : 0;
  const steps = places.slice(1).map(({ x, y, table: box }, at) => {
    const middle = (places[at].x + BOX.width + x) / 2;
    const onward = box === undefined ? markup`h${BOX.width}` : [];
    return markup`C${middle},${places[at].y + shift} ${middle - 6},${y + shift} ${x - 6},${y + shift}h6${onward}`;
  });
  return markup`<path class="${closesCycle ? 'route cycle' : 'route'}" d="M${places[0].x + BOX.width},${places[0].y + shift}${steps}"/>`;
}

function drawBox({ table: box, x, y }: Place): Content {
  if (box === undefined) return [];
  const { name, kind, rows, connectedRows, references } = box;
  const loop = references.some(({ to }) => to === name) ? ' ↻' : '';
  return markup`<foreignObject x="${x}" y="${y - BOX.height / 2}" width="${BOX.width}" height="${BOX.height}"><div class="box ${kind}" title="${name}"><b>${named(name)}</b><small>${counted(rows, 'row')}${loop}</small>${kind === 'fact' ? [] : markup`<i><i style="width:${100 * share(connectedRows, rows)}%"></i></i>`}</div></foreignObject>\n`;
}

function costs(tables: readonly TableFindings[]): Markup {
  const largest = most(tables.map(({ bytes }) => bytes));
  return table(
    ['Table', 'Kind', 'Rows', ['Reached ', badge('computed')], ['Copies ', badge('run')], ['Memory ', badge('run')]],
    tables.map(({ name, kind, rows, connectedRows, copies, bytes, copyBytes }) => [
      named(name),
      kind,
      formatNumber(rows),
      kind === 'fact' ? '' : percent(connectedRows, rows),
      kind === 'fact' ? '' : formatNumber(copies),
      barred(formatBytes(bytes), largest, [bytes - copyBytes, 'blue'], [copyBytes, 'amber']),
    ]),
    2,
  );
}

function keys(tables: readonly TableFindings[]): Markup {
  return table(
    ['Table', 'Key', 'Partitioned by', 'References'],
    tables.map(({ name, key, partitionBy, references }) => [
      named(name),
      named(key.join(', ')),
      named(partitionBy.join(', ')),
      references.map((reference) => markup`<div>${named(reference.name)} → ${named(reference.to)}</div>`),
    ]),
    4,
  );
}
