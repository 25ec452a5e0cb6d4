import { sum } from '../../base/sum.ts';
import { mean, most } from './numbers.ts';

export const BOX = { width: 140, height: 54 } as const;
const COLUMN_GAP = 60;
const BOX_PITCH = BOX.height + 14;
const LANE_PITCH = 16;

export interface DrawnTable {
  readonly name: string;
  readonly kind: 'fact' | 'dimension';
  readonly references: readonly { readonly to: string }[];
  readonly rows: number;
  /** The rows that a dimension's bar stands for. */
  readonly markedRows: number;
}

/** A table's box, or a lane that carries references past a column. `y` is its middle. */
export interface Place {
  readonly table: DrawnTable | undefined;
  readonly column: number;
  readonly x: number;
  y: number;
  readonly before: Place[];
}

/** From left to right. A reference that closes a cycle points the other way. */
export interface Route {
  readonly places: readonly Place[];
  readonly closesCycle: boolean;
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly places: readonly Place[];
  readonly routes: readonly Route[];
}

interface Edge {
  readonly left: string;
  readonly right: string;
  readonly closesCycle: boolean;
}

/** Sets each table to the right of all that refer to it, so that no line crosses a box. */
export function layOut(tables: readonly DrawnTable[]): Layout {
  const { order, edges } = walk(tables);
  const places = new Map<string, Place>();
  const placeOf = (id: string, column: number, table?: DrawnTable): Place => {
    if (!places.has(id)) places.set(id, { table, column, x: column * (BOX.width + COLUMN_GAP), y: 0, before: [] });
    return places.get(id)!;
  };
  const boxOf = (name: string): Place => places.get(`box ${name}`)!;
  for (const table of order) {
    const referrers = edges.filter(({ right }) => right === table.name);
    placeOf(`box ${table.name}`, most(referrers.map(({ left }) => boxOf(left).column + 1)), table);
  }
  const routes = edges.map(({ left, right, closesCycle }): Route => {
    const route = [boxOf(left)];
    for (let column = route[0].column + 1; column < boxOf(right).column; column++)
      route.push(placeOf(`lane ${column} ${closesCycle} ${right}`, column));
    route.push(boxOf(right));
    route.slice(1).forEach((place, at) => place.before.push(route[at]));
    return { places: route, closesCycle };
  });
  const all = [...places.values()];
  return { width: most(all.map(({ x }) => x + BOX.width)), height: stack(all), places: all, routes };
}

/** Depth first from the facts. In `order`, every edge runs forwards. */
function walk(tables: readonly DrawnTable[]): { order: DrawnTable[]; edges: Edge[] } {
  const byName = new Map(tables.map((table) => [table.name, table]));
  const states = new Map<string, 'open' | 'done'>();
  const order: DrawnTable[] = [];
  const edges: Edge[] = [];
  const visit = (table: DrawnTable): void => {
    const { name } = table;
    if (states.has(name)) return;
    states.set(name, 'open');
    for (const to of new Set(table.references.map((reference) => reference.to))) {
      if (to === name) continue;
      const closesCycle = states.get(to) === 'open';
      edges.push(closesCycle ? { left: to, right: name, closesCycle } : { left: name, right: to, closesCycle });
      visit(byName.get(to)!);
    }
    states.set(name, 'done');
    order.unshift(table);
  };
  for (const table of [...tables.filter(({ kind }) => kind === 'fact'), ...tables]) visit(table);
  return { order, edges };
}

/** Orders each column by where its lines come from, centres it, and returns the height of the tallest. */
function stack(places: readonly Place[]): number {
  const pitchOf = ({ table }: Place): number => (table === undefined ? LANE_PITCH : BOX_PITCH);
  const pullOf = ({ before }: Place): number => mean(before.map(({ y }) => y));
  const columns = Array.from({ length: most(places.map(({ column }) => column + 1)) }, (_, at) =>
    places.filter(({ column }) => column === at),
  );
  const heights = columns.map((column) => sum(column.map(pitchOf)));
  columns.forEach((column, at) => {
    let top = (most(heights) - heights[at]) / 2;
    for (const place of column.sort((a, b) => pullOf(a) - pullOf(b))) {
      place.y = top + pitchOf(place) / 2;
      top += pitchOf(place);
    }
  });
  return most(heights);
}
