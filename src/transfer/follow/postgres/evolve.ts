import { readType } from '../../../schema/build-columns.ts';
import type { ColumnJSON, SchemaJSON, TableJSON } from '../../../schema/json.ts';
import type { TableModel } from '../../../schema/model.ts';
import { toPortable } from '../../../schema/portable.ts';
import { type FollowedTable, mismatch } from './binding.ts';
import type { SourceColumn, SourceTable } from './catalog.ts';
import { olderRowsCell } from './cells.ts';

/** A followed table that the cluster has already. */
export interface Match {
  readonly before: FollowedTable;
  readonly now: SourceTable;
  readonly table: TableModel;
}

/** Works out what the source's changes make of the cluster's schema. Doing so twice changes nothing more. */
export class Evolution {
  readonly renames: Record<string, string> = {};
  private tables: TableJSON[];
  private readonly format: SchemaJSON['format'];

  constructor({ format, tables }: SchemaJSON) {
    this.format = format;
    this.tables = [...tables];
  }

  get schema(): SchemaJSON {
    const renamed = (name: string): string => (Object.hasOwn(this.renames, name) ? this.renames[name] : name);
    const tables = this.tables.map((table) => ({
      ...table,
      name: renamed(table.name),
      ...(table.references && { references: table.references.map((each) => ({ ...each, to: renamed(each.to) })) }),
    }));
    return { format: this.format, tables };
  }

  add(table: TableJSON): void {
    this.tables.push(table);
  }

  /** `derived` has the table's new columns, among others. */
  addColumns(match: Match, derived: readonly ColumnJSON[]): void {
    const { name, columnByName } = match.table;
    const added = addedColumns(match).flatMap((source) => {
      const column = derived.find((each) => each.name === source.name);
      return column === undefined || columnByName.has(source.name) ? [] : withOlderRows(column, source);
    });
    this.tables = this.tables.map((each) =>
      each.name === name ? { ...each, columns: [...each.columns, ...added] } : each,
    );
  }

  /** Renames, and lets columns take the nulls and enum values that the source's now do. */
  alter({ before, now, table }: Match): void {
    if (table.name === before.name && now.name !== before.name) this.renames[table.name] = now.name;
    const names = new Map<string, string>();
    const held = this.tables.find(({ name }) => name === table.name)!;
    const columns = held.columns.map((column) => {
      const { index } = table.columnByName.get(column.name)!;
      const source = now.columns.find(({ number }) => before.places[number] === index);
      if (source === undefined) return column;
      const wasNamed = before.columns.find(({ number }) => number === source.number)!.name;
      const name = column.name === wasNamed ? source.name : column.name;
      if (name !== column.name) {
        names.set(column.name, name);
        this.renames[`${table.name}.${column.name}`] = name;
      }
      return { ...loosened(column, source, table), name };
    });

    const altered = { ...withNames(held, names), columns };
    this.tables = this.tables.map((each) => (each === held ? altered : each));
  }
}

export function addedColumns({ before, now }: Match): SourceColumn[] {
  return now.columns.filter(({ number }) => !before.columns.some((column) => column.number === number));
}

/** The grid's column must take whatever the source's now does. */
function loosened(column: ColumnJSON, source: SourceColumn, table: TableModel): ColumnJSON {
  const { values } = source;
  if (values !== null && column.values?.some((value, at) => values[at] !== value)) {
    const cure = 'the grid can only add values at the end; give it a schema that has the column as text';
    throw mismatch(`the enum of ${table.name}.${column.name} was reordered or renamed at the source; ${cure}`);
  }
  return { ...column, ...(!source.isRequired && { nullable: true }), ...(column.values && values && { values }) };
}

/** It may have been null for a time that the log has yet to tell. */
function withOlderRows(column: ColumnJSON, source: SourceColumn): ColumnJSON {
  if (source.olderRows === null) return { ...column, nullable: true };
  const type = readType(column.name, { ...column });
  return { ...column, nullable: true, default: toPortable(type, olderRowsCell(source, type)) };
}

function withNames(json: TableJSON, names: ReadonlyMap<string, string>): TableJSON {
  const renamed = (columns: readonly string[]): string[] => columns.map((name) => names.get(name) ?? name);
  return {
    ...json,
    key: renamed(json.key),
    partitionBy: json.partitionBy && renamed(json.partitionBy),
    indexes: json.indexes?.map(renamed),
    unique: json.unique?.map((each) => ({ ...each, columns: renamed(each.columns) })),
    references: json.references?.map((each) => ({ ...each, by: renamed(each.by) })),
  };
}
