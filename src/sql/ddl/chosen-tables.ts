import { refuse } from '../../schema/reading.ts';
import { constrainedColumns, type SqlConstraint, type SqlTable } from './catalog.ts';
import type { Losses } from './losses.ts';
import { DEFAULT_SCHEMA, type QualifiedName } from './namespace.ts';
import { freeName } from './references.ts';
import { indexedColumns, keyOf } from './tables.ts';

/** The tables that the grid can hold, each with its name there. Partitions are rows of the table that they divide. */
export function chooseTables(all: readonly SqlTable[], losses: Losses): SqlTable[] {
  const wholes = all.filter(({ partitionOf }) => partitionOf === undefined);
  const chosen = wholes.filter((table) => keyOf(table) !== undefined);
  if (wholes.length > 0 && chosen.length === 0) refuse(wholes[0].name, 'every table needs a key; add a PRIMARY KEY');
  tableNames(chosen).forEach((name, at) => {
    const table = chosen[at];
    if (name !== table.name) losses.differs(name, 'a table whose name another schema has too is prefixed with its own');
    table.name = name;
  });
  for (const table of all) {
    if (table.partitionOf !== undefined) reportPartition(table, losses);
    else if (keyOf(table) === undefined) {
      losses.differs(table.name, 'tables with no primary key, and no UNIQUE over NOT NULL columns, are left out');
    }
  }
  return chosen;
}

/** Tables keep their bare names. Where those clash, the ones outside `public` begin with their schema's. */
export function tableNames(tables: readonly QualifiedName[]): string[] {
  const counts = new Map<string, number>();
  for (const { name } of tables) counts.set(name, (counts.get(name) ?? 0) + 1);
  const taken = new Set(counts.keys());
  return tables.map(({ schema = DEFAULT_SCHEMA, name }) => {
    if (counts.get(name) === 1 || schema === DEFAULT_SCHEMA) return name;
    const prefixed = freeName(`${schema}_${name}`, (other) => taken.has(other));
    taken.add(prefixed);
    return prefixed;
  });
}

/** pg_dump repeats the whole table's rules on each partition. Only the others are lost. */
function reportPartition(partition: SqlTable, losses: Losses): void {
  const shared = new Set(rulesOf(partition.partitionOf!));
  losses.differs(partition.name, 'partitions are not tables of their own; their rows belong in the partitioned table');
  for (const rule of rulesOf(partition)) {
    if (!shared.has(rule)) losses.drops(partition.name, `${rule}, which only this partition has,`);
  }
}

function rulesOf({ constraints, indexes }: SqlTable): string[] {
  const describe = (constraint: SqlConstraint): string => {
    const kind = constraint.contype!.replace('CONSTR_', '');
    if (kind === 'CHECK') return `the CHECK ${constraint.conname ?? ''}`;
    return `the ${kind} constraint (${constrainedColumns(constraint).join(', ')})`;
  };
  return [
    ...constraints.filter(({ ofDomain, contype }) => !ofDomain && contype !== 'CONSTR_NOTNULL').map(describe),
    ...indexes.filter(({ unique }) => unique).map((index) => `the UNIQUE INDEX (${indexedColumns(index).join(', ')})`),
  ];
}
