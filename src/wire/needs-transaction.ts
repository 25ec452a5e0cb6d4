import { deleteNeedsTransaction } from '../schema/cascades.ts';
import { isInEntries } from '../schema/entries.ts';
import type { TableModel } from '../schema/model.ts';
import { MUTATE, type Mutation } from './requests.ts';

/** Hidden rows, and the rows that they stand for, must change together. */
export function needsTransaction(tables: readonly TableModel[], mutation: Mutation): boolean {
  switch (mutation[0]) {
    case MUTATE.insert:
      return mutation[1].some(([index]) => isEntangled(tables[index]));
    case MUTATE.put:
      return isEntangled(tables[mutation[1][0]]);
    case MUTATE.upsert:
      return isEntangled(tables[mutation[1]]);
    case MUTATE.update: {
      const table = tables[mutation[1]];
      return isEntangled(table) && (table.origin !== undefined || mutation[3].some(([at]) => isInEntries(table, at)));
    }
    case MUTATE.delete:
      return tables[mutation[1]].origin !== undefined || deleteNeedsTransaction(tables[mutation[1]]);
  }
}

function isEntangled({ origin, entryTables }: TableModel): boolean {
  return origin !== undefined || entryTables.length > 0;
}
