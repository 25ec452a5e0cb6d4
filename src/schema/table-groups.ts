import { parentsFirst } from '../base/parents-first.ts';
import type { ReferenceModel, TableModel } from './model.ts';

/** The tables, parents first, with those on one cycle together. Only the references that `counts` are followed. */
export function tableGroups(
  tables: readonly TableModel[],
  counts: (reference: ReferenceModel) => boolean = () => true,
): TableModel[][] {
  const positions = new Map(tables.map((table, position) => [table, position]));
  const parentsOf = (position: number): number[] =>
    tables[position].references.filter(counts).flatMap(({ to }) => positions.get(to) ?? []);
  return parentsFirst(tables.length, parentsOf).map((group) => group.map((position) => tables[position]));
}

/** Whether following references from a row can lead back to its table. */
export function liesOnCycle(table: TableModel): boolean {
  const reached = new Set(table.references.map(({ to }) => to));
  for (const { references } of reached) for (const { to } of references) reached.add(to);
  return reached.has(table);
}

/** Whether a row can refer to another of its own table in another partition. */
export function refersAcrossPartitions({ kind, references }: TableModel): boolean {
  return kind === 'dimension' && references.some(({ from, to }) => from === to);
}
