import { GridError } from '../base/errors.ts';
import { sameList, shareCells } from './build-references.ts';
import { checkFilterToJSON } from './check-filter.ts';
import { formatDuration } from './duration.ts';
import type { ColumnModel, ColumnType, ReferenceModel, SchemaModel, TableModel } from './model.ts';
import { toPortable } from './portable.ts';
import { columnNames, describeColumns } from './reading.ts';
import { findColumn, findTable, takesNull } from './standing.ts';
import { describeType } from './values.ts';

const SHOWN = 10;

/** What the client declares, and what the cluster has in its place. */
type Claim = readonly [place: string, ours: string, theirs: string | undefined];

/**
 * A client may leave out tables, columns outside the key, references, inverses, indexes, unique constraints, checks,
 * defaults, history and a ttl. Whatever it does declare must be so in the cluster, or have been so before a migration
 * that left its tables and columns in place. Throws SCHEMA_MISMATCH.
 */
export function checkSubset(client: SchemaModel, cluster: SchemaModel): void {
  const differences = client.tables
    .flatMap((table) => unmetClaims(table, findTable(cluster, table.name)))
    .map(([place, ours, theirs]) => `${place} is ${ours} here but ${theirs ?? 'absent'} in the cluster`);
  if (differences.length === 0) return;
  const rest = differences.length > SHOWN ? `; and ${differences.length - SHOWN} more` : '';
  throw new GridError(
    'SCHEMA_MISMATCH',
    `the schema is not a subset of the cluster's: ${differences.slice(0, SHOWN).join('; ')}${rest}`,
  );
}

/** What a client of `before` would say of a table that is now `after`, and that no longer holds. */
export function lapsedClaims(before: TableModel, after: TableModel): string[] {
  return tableClaims(before, after)
    .filter(isUnmet)
    .map((claim) => claimText(before, claim));
}

/** Whether every value of `earlier` is a value of `later`, with the same cell and the same meaning. */
export function widens(earlier: ColumnType, later: ColumnType): boolean {
  if (earlier.kind === 'enum' && later.kind === 'enum')
    return sameList(earlier.values, later.values.slice(0, earlier.values.length));
  if (earlier.kind === 'decimal' && later.kind === 'decimal')
    return earlier.scale === later.scale && earlier.precision <= later.precision;
  return earlier.kind === later.kind;
}

function unmetClaims(ours: TableModel, theirs: TableModel | undefined): Claim[] {
  const unmet = tableClaims(ours, theirs).filter(isUnmet);
  if (theirs === undefined || theirs.formerClaims.length === 0) return unmet;
  const isGone = ({ name, type }: ColumnModel): boolean => {
    const column = findColumn(theirs, name);
    return column === undefined || !widens(type, column.type);
  };
  const gone = new Set(ours.columns.filter(isGone).map(({ name }) => `${ours.name}.${name}`));
  return unmet.filter((claim) => gone.has(claim[0]) || !theirs.formerClaims.includes(claimText(ours, claim)));
}

function isUnmet([, ours, theirs]: Claim): boolean {
  return ours !== theirs;
}

/** Without the table's name, which may change too. */
function claimText({ name }: TableModel, [place, ours]: Claim): string {
  return `${place.slice(name.length)} is ${ours}`;
}

function tableClaims(ours: TableModel, theirs: TableModel | undefined): Claim[] {
  const { name } = ours;
  if (ours.kind !== theirs?.kind) return [[name, `a ${ours.kind}`, theirs && `a ${theirs.kind}`]];
  const claims: Claim[] = [
    [`${name}.key`, describeColumns(ours, ours.key), describeColumns(theirs, theirs.key)],
    [`${name}.partitionBy`, describeColumns(ours, ours.partitionBy), describeColumns(theirs, theirs.partitionBy)],
  ];
  for (const column of ours.columns) {
    claims.push(...columnClaims(`${name}.${column.name}`, column, theirs.columnByName.get(column.name)));
  }
  for (const reference of ours.references) {
    const match = theirs.references.find((other) => other.name === reference.name);
    claims.push(...referenceClaims(`${name}.references.${reference.name}`, reference, match));
  }
  for (const index of ours.indexes) {
    const present = theirs.indexes.some((other) => sameList(columnNames(ours, index), columnNames(theirs, other)));
    if (!present) claims.push([`${name}'s index ${describeColumns(ours, index)}`, 'declared', undefined]);
  }
  for (const check of ours.checks) {
    claims.push([`${name}.checks.${check.name}`, describeCheck(ours, check.name)!, describeCheck(theirs, check.name)]);
  }
  for (const unique of ours.uniques) {
    const match = theirs.uniques.find((other) => other.name === unique.name);
    const place = `${name}.unique.${unique.name}`;
    claims.push([place, describeColumns(ours, unique.columns), match && describeColumns(theirs, match.columns)]);
  }
  if (ours.history) {
    const kept = theirs.history && formatDuration(theirs.history.keepMs);
    claims.push([`${name}.history`, formatDuration(ours.history.keepMs), kept]);
  }
  const ttl = describeTtl(ours);
  if (ttl !== undefined) claims.push([`${name}.ttl`, ttl, describeTtl(theirs)]);
  return claims;
}

function columnClaims(place: string, ours: ColumnModel, theirs: ColumnModel | undefined): Claim[] {
  const type = describeColumn(ours);
  if (theirs === undefined || type !== describeColumn(theirs)) return [[place, type, theirs && describeColumn(theirs)]];
  // The description of a long enum is cut short.
  if (!shareCells(ours.type, theirs.type)) return [[place, 'one enum', 'another']];
  const fallback = describeFallback(ours);
  return fallback === undefined ? [] : [[`${place}'s default`, fallback, describeFallback(theirs)]];
}

function referenceClaims(place: string, ours: ReferenceModel, theirs: ReferenceModel | undefined): Claim[] {
  const claims: Claim[] = [[place, describeReference(ours), theirs && describeReference(theirs)]];
  if (theirs && ours.inverse !== undefined) claims.push([`${place}.inverse`, ours.inverse, theirs.inverse]);
  return claims;
}

export function describeColumn(column: ColumnModel): string {
  return `${takesNull(column) ? 'nullable ' : ''}${describeType(column.type)}`;
}

export function describeFallback({ type, fallback }: ColumnModel): string | undefined {
  // Whether an id is generated follows from references, which the client may leave out.
  if (fallback?.kind !== 'cell') return fallback?.kind === 'now' ? 'now' : undefined;
  return fallback.cell === null ? undefined : JSON.stringify(toPortable(type, fallback.cell));
}

export function describeReference({ from, to, columns, onDelete }: ReferenceModel): string {
  return `to ${to.name} by ${describeColumns(from, columns)} (${onDelete})`;
}

function describeCheck(table: TableModel, name: string): string | undefined {
  const check = table.checks.find((other) => other.name === name);
  return check && JSON.stringify(checkFilterToJSON(table, check.where));
}

function describeTtl({ columns, ttlColumn }: TableModel): string | undefined {
  return ttlColumn === undefined ? undefined : columns[ttlColumn].name;
}
