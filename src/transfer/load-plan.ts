import { GridError } from '../base/errors.ts';
import type { ReferenceModel } from '../schema/model.ts';
import { parentsFirst } from './parents-first.ts';
import { orderRows, type RowOrder } from './row-order.ts';
import type { TableFile } from './table-file.ts';

export interface LoadStep {
  readonly file: TableFile;
  /** References to tables that are loaded later. */
  readonly deferred: readonly ReferenceModel[];
  readonly rows: RowOrder;
}

/** Orders the files so that parents come first, or refuses a cycle that no order can load. */
export async function planLoad(files: readonly TableFile[]): Promise<LoadStep[]> {
  const positions = new Map(files.map(({ table }, position) => [table, position]));
  const dependencies = files.flatMap(({ table }, child) =>
    table.references.flatMap((reference) => {
      const parent = positions.get(reference.to) ?? child;
      return parent === child ? [] : [{ child, parent, reference, nullable: reference.nullable }];
    }),
  );
  const { order, deferred, cycle } = parentsFirst(files.length, dependencies);
  if (cycle.length > 0) {
    const links = cycle.map(({ reference: { from, name, to } }) => `${from.name}.${name} refers to ${to.name}`);
    const cause = 'none of these is nullable, so no table can be loaded first; make one nullable';
    throw new GridError('MISSING_REFERENCE', `${links.join(' and ')}: ${cause}`);
  }

  const steps: LoadStep[] = [];
  for (const [turn, position] of order.entries()) {
    const early = [...deferred].filter(({ child, parent }) => child === position && order.indexOf(parent) > turn);
    const file = files[position];
    steps.push({ file, deferred: early.map(({ reference }) => reference), rows: await orderRows(file) });
  }
  return steps;
}
