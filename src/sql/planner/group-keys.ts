import type { Expression } from '../../plan/plan.ts';
import type { Cell } from '../../schema/cell.ts';
import type { Column } from '../expression.ts';
import type { Filler } from '../stages/fetching.ts';
import type { PartialGroup } from '../stages/grouping.ts';
import { cellReader } from '../values/cells.ts';
import type { BlockContext } from './context.ts';
import { cellsFiller } from './fields.ts';
import type { Measures } from './partials.ts';
import { expressionAt } from './related.ts';
import { nearest, type Place, placeKey } from './tree.ts';

export interface GroupKeys {
  readonly groupBy: readonly Expression[];
  /** The one that each of those reads. */
  readonly columns: readonly Column[];
  /** For EXPLAIN. */
  readonly names: readonly string[];
  readonly fill: Filler<PartialGroup>;
}

/** Groups by the needed columns. One that the others decide is sent as its minimum, which costs less than a key. */
export function groupKeysFor(needed: readonly [Column, Place][], measures: Measures, context: BlockContext): GroupKeys {
  const { layout } = context;
  const exact = new Set(
    needed.filter(([column]) => context.periodOf(column) === undefined).map(([, place]) => placeKey(place)),
  );
  const isDecided = ({ path }: Place): boolean =>
    path.some(({ columns, from }, at) =>
      columns.every((position) =>
        exact.has(placeKey(nearest({ path: path.slice(0, at), column: from.columns[position] }))),
      ),
    );
  const keys = needed
    .filter(([, place]) => !isDecided(place))
    .map(([column, place]) => ({ column, place, unit: context.periodOf(column) }));
  const fillKeys = cellsFiller(
    keys.map(({ column, place }, from) => ({ from, slot: layout.slotOf(column), type: place.column.type })),
  );
  const decided = needed
    .filter(([, place]) => isDecided(place))
    .map(([column, place]) => ({
      slot: layout.slotOf(column),
      cellIn: measures.addDecided(expressionAt(place)),
      read: cellReader(place.column.type) ?? ((cell: Cell): Cell => cell),
    }));
  return {
    groupBy: keys.map(({ place, unit }) =>
      unit === undefined ? expressionAt(place) : { kind: 'trunc', unit, of: expressionAt(place) },
    ),
    columns: keys.map(({ column }) => column),
    names: keys.map(({ column, unit }) => (unit === undefined ? column.name : `the ${unit} of ${column.name}`)),
    fill(group, row) {
      fillKeys(group as Cell[], row);
      for (const { slot, cellIn, read } of decided) row[slot] = read(cellIn(group) as Cell);
    },
  };
}
