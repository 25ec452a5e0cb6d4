import { counted } from '../../base/format.ts';
import { BOX, type DrawnTable, layOut, type Place, type Route } from './layout.ts';
import { type Content, type Markup, markup, named } from './markup.ts';
import { share } from './numbers.ts';
import { legend } from './parts.ts';

/** The picture shrinks this far with the window, and then scrolls. */
const SMALLEST_SCALE = 0.75;

export const SNOWFLAKE_EXPLAINED: string =
  'Facts are spread over the nodes. Each node copies only the dimension rows that its own facts reach along these arrows, so every join finishes on one node. A dashed arrow closes a cycle, and ↻ marks a table that refers to itself.';

export const MEMORY_LEGEND: Markup = legend([
  { label: 'Rows, backups and indexes', tone: 'blue' },
  { label: 'Copies', tone: 'amber' },
]);

/** `marked` says what the dimensions' bars stand for. */
export function drawSnowflake(tables: readonly DrawnTable[], marked: string): Content {
  const { width, height, places, routes } = layOut(tables);
  const key = legend([
    { label: 'Fact', tone: 'blue' },
    { label: marked, tone: 'amber' },
  ]);
  const picture = markup`<div class="scrolls" tabindex="0"><svg class="snowflake" viewBox="0 0 ${width} ${height}" style="max-width:${width}px;min-width:${width * SMALLEST_SCALE}px" role="img" aria-label="The tables and their references">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto-start-reverse"><path class="grey" d="M0,0L8,4L0,8z"/></marker>${routes.map(drawRoute)}${places.map(drawBox)}</svg></div>`;
  return [key, picture];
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
  const { name, kind, rows, markedRows, references } = box;
  const loop = references.some(({ to }) => to === name) ? ' ↻' : '';
  return markup`<foreignObject x="${x}" y="${y - BOX.height / 2}" width="${BOX.width}" height="${BOX.height}"><div class="box ${kind}" title="${name}"><b>${named(name)}</b><small>${counted(rows, 'row')}${loop}</small>${kind === 'fact' ? [] : markup`<i><i style="width:${100 * share(markedRows, rows)}%"></i></i>`}</div></foreignObject>\n`;
}
