import { formatNumber, type Result } from './figure.ts';

const WIDTH = 900;
const LABELS_END = 470;
const PLOT_START = 480;
const PLOT_END = 850;
const TOP = 56;
const LINE = 24;
const TICKS = [0.25, 0.5, 1, 2, 4, 8, 16];
const OTHER_STORE = /^(Valkey|PostgreSQL|DuckDB|better-sqlite3)/;
const COLOURS = { met: '#1b7f5c', missed: '#c2570c', ink: '#222', grid: '#ddd' } as const;

function xOf(times: number): number {
  const [least, most] = [Math.log(TICKS[0]), Math.log(TICKS.at(-1)!)];
  const share = Math.min(Math.max((Math.log(times) - least) / (most - least), 0), 1);
  return Math.round(PLOT_START + share * (PLOT_END - PLOT_START));
}

function text(x: number, y: number, anchor: 'start' | 'middle' | 'end', content: string): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped}</text>`;
}

function bar({ operation, peer, lead, met }: Result, y: number): string {
  const [from, to] = [xOf(1), xOf(lead!.times)];
  const goal = xOf(lead!.target);
  const against = peer!.name.replace(/ \(.*/, '');
  return [
    text(LABELS_END, y + 4, 'end', `${operation.replace(/, [\d,]+ lines/, '')} · ${against}`),
    `<rect x="${Math.min(from, to)}" y="${y - 7}" width="${Math.abs(to - from)}" height="14" fill="${met ? COLOURS.met : COLOURS.missed}"/>`,
    `<path d="M${goal} ${y - 10}v20" stroke="${COLOURS.ink}" stroke-width="2"/>`,
    text(WIDTH - 6, y + 4, 'end', `${formatNumber(lead!.times)} ×`),
  ].join('');
}

/** A bar for each result that has a target against another store, on a logarithmic scale. */
export function chartOf(results: readonly Result[]): string {
  const charted = results.filter(({ lead, peer }) => lead !== undefined && OTHER_STORE.test(peer!.name));
  const bottom = TOP + charted.length * LINE;
  const title = 'Times better than the peer. A mark is the target; green meets it, and orange misses it.';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 8}" role="img" aria-label="${title}" font-family="sans-serif" font-size="11" fill="${COLOURS.ink}">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(WIDTH / 2, 18, 'middle', title),
    ...TICKS.map(
      (times) =>
        `<path d="M${xOf(times)} ${TOP - 12}V${bottom}" stroke="${times === 1 ? COLOURS.ink : COLOURS.grid}"/>` +
        text(xOf(times), TOP - 16, 'middle', `${times} ×`),
    ),
    ...charted.map((result, at) => bar(result, TOP + at * LINE + 4)),
    '</svg>\n',
  ].join('\n');
}
