import type { WriteContext } from './context.ts';
import { rowError } from '../wire/key-failure.ts';
import { checkRoom } from './room.ts';
import type { Staged } from './staged.ts';

/** Throws unless the staged rows fit, and pass their tables' checks. */
export function checkRows({ store, checkers }: WriteContext, staged: Staged): void {
  checkRoom(store, staged);
  for (const { table, rows } of staged.tables) {
    const checker = checkers[table.index];
    if (checker === undefined) continue;
    for (const row of rows) {
      const broken = checker(row);
      if (broken !== undefined) throw rowError('CHECK_FAILED', table, row, `the row breaks the check ${broken}`);
    }
  }
}
