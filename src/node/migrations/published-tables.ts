import { GridError } from '../../base/errors.ts';
import { datasetOf } from '../../commit/loads/published.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { Store } from '../../storage/store.ts';
import { needsSurvey } from './survey.ts';

/** A dataset's rows are stored and checked as they were built, and its record names their tables and columns. */
export function refusePublished(store: Store, partition: number, { layout }: SchemaJSON): void {
  for (const table of store.schema.stored) {
    const dataset = table.standing === undefined ? datasetOf(store, partition, table) : undefined;
    if (dataset === undefined) continue;
    const [before, after] = [layout!, layout!.pending!.positions].map(({ tables }) => {
      const { name, columns } = tables[table.index];
      return JSON.stringify([name, columns.map((column) => column.name)]);
    });
    if (before === after && !needsSurvey(table)) continue;
    const { name } = table.origin?.table ?? table;
    const cause = `it is published from the dataset ${dataset}, so its columns and constraints are fixed; unpublish it first`;
    throw new GridError('READ_ONLY', `${name} is read-only: ${cause}`);
  }
}
