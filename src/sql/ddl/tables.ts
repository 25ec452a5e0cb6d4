import type { IndexStmt } from 'libpg-query';
import { sameList } from '../../schema/build-references.ts';
import type { CheckJSON, ColumnJSON, TableJSON, UniqueJSON } from '../../schema/json.ts';
import type { ColumnType } from '../../schema/model.ts';
import { readName, refuse } from '../../schema/reading.ts';
import { describeValue } from '../../schema/values.ts';
import { lastName } from '../parse-tree.ts';
import { constrainedColumns, type SqlColumn, type SqlConstraint, type SqlTable } from './catalog.ts';
import { checkFilter } from './checks.ts';
import { columnType, type Enums, isStandIn } from './column-types.ts';
import { constantOf, isNow } from './constants.ts';
import type { Losses } from './losses.ts';
import { freeName } from './references.ts';

/** One table's own parts: all but its kind and its references. */
export class TableConverter {
  private readonly table: SqlTable;
  private readonly enums: Enums;
  private readonly losses: Losses;
  private readonly types: Map<string, ColumnType> = new Map();
  /** The columns whose values compare as they do in PostgreSQL. */
  private readonly faithful: Map<string, ColumnType> = new Map();
  private readonly required: Set<string>;
  private readonly key: string[];
  private readonly indexes: string[][] = [];
  private readonly uniques: UniqueJSON[] = [];
  private readonly checks: CheckJSON[] = [];

  constructor(table: SqlTable, enums: Enums, losses: Losses) {
    this.table = table;
    this.enums = enums;
    this.losses = losses;
    readName('tables', table.name);
    for (const { name, typeName } of table.columns.values()) {
      const place = `${table.name}.${readName(`${table.name}.columns`, name)}`;
      this.types.set(name, columnType(place, typeName, enums, losses));
      if (!isStandIn(typeName, enums)) this.faithful.set(name, this.types.get(name)!);
    }
    this.required = requiredColumns(table);
    this.key = keyOf(table)!;
  }

  convert(): Omit<TableJSON, 'kind'> {
    const { table, key, indexes, uniques, checks } = this;
    for (const name of [...this.required, ...key]) {
      if (!this.types.has(name)) refuse(table.name, `a constraint names the unknown column ${describeValue(name)}`);
    }
    for (const name of key.filter((each) => this.types.get(each)!.kind === 'timestamp')) {
      this.losses.differs(`${table.name}.${name}`, 'a timestamp in a key may be no finer than a millisecond');
    }
    const columns = [...table.columns.values()].map((column) => this.column(column));
    for (const constraint of table.constraints) this.addConstraint(constraint);
    for (const index of table.indexes) this.addIndexStatement(index);
    return { name: table.name, columns, key, indexes, unique: uniques, checks };
  }

  private column(column: SqlColumn): ColumnJSON {
    const { name } = column;
    const type = this.types.get(name)!;
    const { kind, ...parameters } = type;
    const nullable = !this.required.has(name) && !this.key.includes(name);
    return { name, type: kind, ...parameters, nullable, ...this.defaultOf(column, type, nullable) };
  }

  private defaultOf(
    column: SqlColumn,
    type: ColumnType,
    nullable: boolean,
  ): Pick<ColumnJSON, 'default' | 'defaultNow'> {
    const expression = column.default;
    if (expression === undefined) return {};
    if (expression !== 'sequence' && this.faithful.has(column.name)) {
      if (type.kind === 'timestamp' && isNow(expression)) return { defaultNow: true };
      const value = constantOf(expression, type, this.enums);
      if (value !== undefined) return value === null ? {} : { default: value };
    }
    const place = `${this.table.name}.${column.name}`;
    // Leaving out a required column is an error, but a nullable one would quietly be null.
    if (nullable) this.losses.drops(place, 'its DEFAULT');
    else this.losses.differs(place, 'sequences and computed defaults are not kept, so inserts must give a value');
    return {};
  }

  private addConstraint(constraint: SqlConstraint): void {
    const { contype, conname, nulls_not_distinct, without_overlaps } = constraint;
    const { name } = this.table;
    if (contype === 'CONSTR_EXCLUSION' || without_overlaps)
      this.losses.drops(name, `the exclusion ${conname ?? 'constraint'}`);
    else if (contype === 'CONSTR_UNIQUE') this.addUnique(constrainedColumns(constraint), nulls_not_distinct);
    else if (contype === 'CONSTR_CHECK') this.addCheck(constraint);
  }

  /** It is named after its columns, which is what `getBy` then takes. As in PostgreSQL, it is an ordered index too. */
  private addUnique(columns: string[], nullsCollide: boolean = false): void {
    const { uniques, table, losses } = this;
    const rule = `(${columns.join(', ')})`;
    if (columns.length === 0 || columns.some((name) => this.types.get(name)?.kind === 'json')) {
      return losses.drops(table.name, `UNIQUE ${columns.length === 0 ? 'USING INDEX' : `on json ${rule}`}`);
    }
    this.addIndex(columns);
    if (this.key.every((name) => columns.includes(name))) return;
    if (nullsCollide && !columns.every((name) => this.required.has(name) || this.key.includes(name))) {
      losses.drops(table.name, `NULLS NOT DISTINCT of UNIQUE ${rule}`);
    }
    if (uniques.some((other) => sameList(other.columns, columns))) return;
    uniques.push({
      name: freeName(columns.join('_'), (name) => uniques.some((other) => other.name === name)),
      columns,
    });
  }

  private addCheck({ conname, column, ofDomain, raw_expr, is_enforced }: SqlConstraint): void {
    const { table, faithful: types, enums, checks, losses } = this;
    const wanted = conname ?? [table.name, column, 'check'].filter(Boolean).join('_');
    const name = freeName(wanted, (other) => checks.some((check) => check.name === other));
    const where = checkFilter(raw_expr!, { types, enums, value: ofDomain ? column : undefined });
    if (!is_enforced) losses.differs(`${table.name}.${name}`, 'NOT ENFORCED constraints are left out');
    else if (where === undefined)
      losses.drops(table.name, `the CHECK ${name}, which does more than compare columns with constants,`);
    else checks.push({ name, where });
  }

  private addIndexStatement(index: IndexStmt): void {
    const { idxname = 'with no name', indexParams = [], unique, nulls_not_distinct, whereClause, accessMethod } = index;
    const columns = indexedColumns(index);
    const isPlain = columns.length === indexParams.length && (accessMethod === 'btree' || accessMethod === 'hash');
    if (unique && isPlain && !whereClause) this.addUnique(columns, nulls_not_distinct);
    else if (unique) this.losses.drops(this.table.name, `the UNIQUE INDEX ${idxname}`);
    else if (isPlain) this.addIndex(columns);
    else this.skipIndex();
  }

  private addIndex(columns: string[]): void {
    if (columns.some((name) => this.types.get(name)?.kind === 'json')) this.skipIndex();
    else if (![this.key, ...this.indexes].some((other) => sameList(other, columns))) this.indexes.push(columns);
  }

  private skipIndex(): void {
    this.losses.differs(
      this.table.name,
      'indexes on expressions or json, and those that are not btree or hash, are left out',
    );
  }
}

/** The primary key, or else a UNIQUE constraint or index over required columns. */
export function keyOf(table: SqlTable): string[] | undefined {
  const primary = columnsOf(table, 'CONSTR_PRIMARY');
  if (primary.length > 1) refuse(table.name, 'it has more than one PRIMARY KEY');
  const required = requiredColumns(table);
  const indexed = table.indexes
    .filter((index) => index.unique && !index.whereClause && indexedColumns(index).length === index.indexParams!.length)
    .map(indexedColumns);
  const isRequired = (columns: string[]): boolean => columns.length > 0 && columns.every((name) => required.has(name));
  return primary.at(0) ?? [...columnsOf(table, 'CONSTR_UNIQUE'), ...indexed].find(isRequired);
}

/** Without its expressions. */
export function indexedColumns({ indexParams = [] }: IndexStmt): string[] {
  return indexParams.flatMap((node) => {
    if (!('IndexElem' in node)) return [];
    const { name, expr } = node.IndexElem;
    return name ?? (expr && 'ColumnRef' in expr ? lastName(expr.ColumnRef.fields) : []);
  });
}

function requiredColumns(table: SqlTable): Set<string> {
  const notNull = [...table.columns.values()].filter((column) => column.notNull).map(({ name }) => name);
  return new Set([...notNull, ...columnsOf(table, 'CONSTR_NOTNULL').flat()]);
}

function columnsOf({ constraints }: SqlTable, type: SqlConstraint['contype']): string[][] {
  return constraints.filter(({ contype }) => contype === type).map(constrainedColumns);
}
