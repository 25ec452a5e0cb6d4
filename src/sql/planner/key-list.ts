import { anyOf } from '../../plan/filters.ts';
import type { Filter } from '../../plan/plan.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cell } from '../../schema/cell.ts';
import type { Expr } from '../expression.ts';
import type { Run } from '../stages/run.ts';
import type { Row } from '../values/value.ts';
import { isMissing } from './slots.ts';
import type { Translator } from './translator.ts';

/** The keys of rows that nothing has thinned out probably match most of the table, so only a few are worth sending. */
const FEW_KEYS = 1024;
const MOST_KEYS = 200_000;

/** Sends the nodes the join keys of the rows so far, so that they answer only with rows that match. */
export interface KeyList {
  readonly sides: readonly Expr[];
  readonly slot: number;
  readonly filter: Filter;
  /** Undefined if they are too many to send. */
  cellsOf(rows: readonly Row[], keysOf: (row: Row) => Row, run: Run): Promise<Cell[] | undefined>;
}

/** `sides` are a tree's sides of a join's equalities. Undefined if none of them is a column. */
export function keyListFor(sides: readonly Expr[], isNarrow: boolean, translator: Translator): KeyList | undefined {
  const parts = sides.flatMap((side, at) => {
    const operand = translator.operand(side);
    return operand?.expression.kind === 'column' ? [{ at, operand }] : [];
  });
  if (parts.length === 0) return undefined;
  const slot = translator.setting.slots.add(undefined, () => undefined);
  const most = isNarrow ? MOST_KEYS : FEW_KEYS;
  return {
    sides: parts.map(({ at }) => sides[at]),
    slot,
    filter: anyOf([isMissing(slot), { kind: 'in', of: parts.map(({ operand }) => operand.expression), param: slot }]),
    async cellsOf(rows, keysOf, run) {
      const seen = new Set<unknown>();
      const listed: Cell[] = [];
      await run.each(rows, (row) => {
        if (seen.size > most) return;
        const key = keysOf(row);
        const cells = parts.map(({ at, operand }) => operand.cellFor(key[at]));
        if (!cells.every((cell) => cell !== undefined)) return;
        if (seen.size < seen.add(tupleKey(cells, 0, cells.length)).size) listed.push(...cells);
      });
      return seen.size > most ? undefined : listed;
    },
  };
}
