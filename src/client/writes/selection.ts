import { conjunctsOf, ownColumnOf } from '../../plan/filters.ts';
import type { OrderedRows } from '../../plan/ordering.ts';
import { positionsIn } from '../../plan/pins.ts';
import type { RowsPlan } from '../../plan/plan.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { Budget, ClusterLink, Statement, WriteFilter } from '../cluster-link.ts';
import { recordReader } from '../reads/records.ts';

/** The rows that a `where` selects, and the partitions that can have any; null for all. */
export interface Selection {
  readonly filter: WriteFilter;
  readonly partitions: readonly number[] | null;
}

/** The partitions to write to, and the filter to send to each. */
export type Targets = ReadonlyMap<number, WriteFilter>;

const listings: WeakMap<Statement, { readonly plan: RowsPlan }> = new WeakMap();

/** Where a list in the filter decides the partition, each gets only its own part of the list. */
export function targetsOf(link: ClusterLink, table: TableModel, { filter, partitions }: Selection): Targets {
  const { statement, params } = filter;
  const all = partitions ?? [...link.map.partitions.keys()];
  for (const term of conjunctsOf(statement.plan.where)) {
    const positions = term.kind === 'in' && positionsIn(term.of.map(ownColumnOf), table.partitionBy);
    if (!positions) continue;
    const list = params[term.param] as Cells;
    const parts = new Map(all.map((partition): [number, Cell[]] => [partition, []]));
    for (let at = 0; at < list.length; at += term.of.length) {
      const tuple = list.slice(at, at + term.of.length);
      parts.get(partitionOf(tuple, positions, link.map.partitions.length))?.push(...tuple);
    }
    const used = [...parts].filter(([, part]) => part.length > 0);
    return new Map(used.map(([partition, part]) => [partition, { statement, params: params.with(term.param, part) }]));
  }
  return new Map(all.map((partition) => [partition, filter]));
}

/**
 * The partitions in which some row passes the filter now. It costs one request a node and can use an index, where a
 * write costs one a partition. Null if the rows are so many that most partitions will have some.
 */
export async function occupiedPartitions(
  link: ClusterLink,
  table: TableModel,
  { statement, params }: WriteFilter,
  budget: Budget,
): Promise<number[] | null> {
  const count = link.map.partitions.length;
  let listing = listings.get(statement);
  if (listing === undefined) {
    const { where } = statement.plan;
    const fields = [{ kind: 'cells', name: 'cells', columns: table.partitionBy }] as const;
    listing = { plan: { kind: 'rows', table: table.index, where, orderBy: [], limit: params.length, fields } };
    listings.set(statement, listing);
  }
  const read = recordReader<OrderedRows<{ cells: Cells }>>(listing.plan.fields);
  const answers = await link.read(listing, null, [...params, count], read, budget);
  if (answers.some(([rows]) => rows.length === count)) return null;
  const positions = [...table.partitionBy.keys()];
  return answers.flatMap(([rows]) => rows.map(({ cells }) => partitionOf(cells, positions, count)));
}
