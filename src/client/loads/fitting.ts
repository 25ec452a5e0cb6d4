import { GridError } from '../../base/errors.ts';
import { buildModel } from '../../schema/build-model.ts';
import { compareCells } from '../../schema/cell.ts';
import { checkFilterToJSON } from '../../schema/check-filter.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { TableModel } from '../../schema/model.ts';
import { columnNames } from '../../schema/reading.ts';
import { isLive, takesNull } from '../../schema/standing.ts';
import type { Budget } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { inheritPast } from '../migrate.ts';

/** What some segments were made for. */
export interface Layout {
  readonly schema: SchemaJSON;
  readonly partitions: number;
  /** The stored tables that they hold whole. */
  readonly tables: readonly string[];
}

/**
 * Gives a cluster with no schema this one. Throws unless it stores these tables as they were made, and asks nothing of
 * their rows that was not checked. Indexes, defaults and other tables may differ.
 */
export async function fitCluster(link: Link, layout: Layout, subject: string, budget: Budget): Promise<void> {
  const { length } = link.map.partitions;
  if (layout.partitions !== length) {
    const remedy = `start it with --partitions ${layout.partitions}`;
    throw mismatch(`${subject} has ${layout.partitions} partitions and the cluster has ${length}; ${remedy}`);
  }
  const ours = buildModel(layout.schema);
  const cluster = buildModel(link.map.schema ?? (await link.proposeSchema(layout.schema, budget)).schema!);
  for (const name of layout.tables) {
    const [made, served] = [ours, cluster].map(({ stored }) =>
      stored.find((table) => isLive(table) && table.name === name),
    );
    if (made === undefined || served === undefined) throw mismatch(`${subject} has ${name}, which the cluster lacks`);
    const checked = claimsOf(made);
    for (const [claim, detail] of claimsOf(served)) {
      if (checked.get(claim) !== detail) throw mismatch(`${subject} differs from the cluster in ${name}'s ${claim}`);
    }
  }
  // The schema may have changed in other ways too while that went on.
  if (await inheritPast(link, layout.schema, { signal: budget.signal }))
    return fitCluster(link, layout, subject, budget);
  // A grid's link has them already, and its transactions know them by identity.
  if (link.tables.length === 0) link.tables = cluster.stored;
}

/** By name, since a migration leaves columns in another order than the schema declares them. */
function claimsOf(table: TableModel): Map<string, string> {
  const { kind, columns, key, partitionBy, references, uniques, checks, ttlColumn, origin } = table;
  const named = (positions: readonly number[]): string[] => columnNames(table, positions);
  const live = columns.filter(isLive).toSorted((left, right) => compareCells(left.name, right.name));
  const claims: (readonly [string, unknown])[] = [
    ['kind', kind],
    // Which columns of a hidden table take nulls follows from its origin, and from that one's past.
    ['columns', live.map((column) => [column.name, column.type, origin !== undefined || takesNull(column)])],
    ['key', named(key)],
    ['partitionBy', named(partitionBy)],
    ['ttl', named(ttlColumn === undefined ? [] : [ttlColumn])],

    ...references
      .filter(isLive)
      .map((each) => [`reference ${each.name}`, [each.to.name, named(each.columns)]] as const),
    ...uniques.map((each) => [`unique constraint ${each.name}`, named(each.columns)] as const),
    ...checks.map((check) => [`check ${check.name}`, checkFilterToJSON(check.over ?? table, check.where)] as const),
  ];
  return new Map(claims.map(([claim, detail]) => [claim, JSON.stringify(detail)]));
}

function mismatch(message: string): GridError {
  return new GridError('SCHEMA_MISMATCH', message);
}
