import { type Cell, type Cells, integerCell, type IntegerCell, NEGATIVE_ZERO } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { takesNull } from '../schema/standing.ts';
import { cellValidator } from '../schema/values.ts';
import { rowError } from './key-failure.ts';
import type { Edit } from './requests.ts';

/** Changes `row`, which must be the caller's own. */
export function applyEdits(table: TableModel, row: Cell[], edits: readonly Edit[]): Cells {
  for (const [position, how, cell] of edits) {
    if (how === 'set') {
      row[position] = cell;
    } else if (row[position] !== null) {
      const column = table.columns[position];
      const add = column.type.kind === 'float' ? addFloats : addIntegers;
      const sum = add(row[position], cell);
      if (sum === undefined || !cellValidator(column)(sum)) {
        throw rowError('INVALID_ROW', table, row, `the increment takes ${column.name} beyond what its type can hold`);
      }
      row[position] = sum;
    }
  }
  return row;
}

function addIntegers(value: Cell, step: Cell): Cell {
  if (typeof value === 'number' && typeof step === 'number' && Number.isSafeInteger(value + step)) return value + step;
  return integerCell(BigInt(value as IntegerCell) + BigInt(step as IntegerCell));
}

function addFloats(value: Cell, step: Cell): Cell | undefined {
  const before = value === NEGATIVE_ZERO ? 0 : (value as number);
  const sum = before + (step as number);
  return Number.isFinite(before) && Number.isFinite(step) && !Number.isFinite(sum) ? undefined : sum;
}

/** Refuses a new row that has nothing in a required column. `unknown` lists those that its client does not know. */
export function checkComplete(table: TableModel, row: Cells, unknown: readonly number[]): void {
  const lacking = unknown.find((at) => row[at] === null && !takesNull(table.columns[at]));
  if (lacking === undefined) return;
  const cause = `a new row needs ${table.columns[lacking].name}, which this client's schema lacks`;
  throw rowError('INVALID_ROW', table, row, cause);
}
