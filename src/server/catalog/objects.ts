import type { ReferenceModel, SchemaModel, TableModel } from '../../schema/model.ts';
import { columnList, conditionOf, identifier } from './definitions.ts';

/** PostgreSQL keeps lower ones for itself. */
const FIRST_OID = 16_384;

export interface Index {
  readonly oid: number;
  readonly name: string;
  readonly table: TableModel;
  readonly columns: readonly number[];
  readonly kind: 'primary' | 'unique' | 'plain';
  readonly definition: string;
}

export interface Constraint {
  readonly oid: number;
  readonly name: string;
  readonly table: TableModel;
  readonly columns: readonly number[];
  readonly kind: 'PRIMARY KEY' | 'UNIQUE' | 'FOREIGN KEY' | 'CHECK';
  readonly definition: string;
  readonly index?: Index;
  readonly reference?: ReferenceModel;
}

export function oidOf(table: TableModel): number {
  return FIRST_OID + table.index;
}

export function primaryKeyName({ name }: TableModel): string {
  return `${name}_pkey`;
}

/** A schema's tables, indexes and constraints, with the names and numbers that PostgreSQL would give them. */
export class SchemaObjects {
  readonly tables: readonly TableModel[];
  readonly indexes: Index[] = [];
  readonly constraints: Constraint[] = [];
  private nextOid: number;

  constructor({ tables }: SchemaModel) {
    this.tables = tables;
    this.nextOid = FIRST_OID + tables.length;
    for (const table of tables) {
      this.addKey(table, primaryKeyName(table), table.key, 'PRIMARY KEY');
      for (const { name, columns } of table.uniques) this.addKey(table, `${table.name}_${name}_key`, columns, 'UNIQUE');
      for (const columns of table.indexes) {
        const name = [table.name, ...columns.map((column) => table.columns[column].name), 'idx'].join('_');
        this.addIndex(table, name, columns, 'plain');
      }
      for (const reference of table.references) this.addReference(reference);
      for (const { name, where } of table.checks) {
        this.constraints.push({
          oid: this.nextOid++,
          name,
          table,
          columns: [],
          kind: 'CHECK',
          definition: `CHECK (${conditionOf(where)})`,
        });
      }
    }
  }

  private addIndex(table: TableModel, name: string, columns: readonly number[], kind: Index['kind']): Index {
    const on = `${identifier(name)} ON public.${identifier(table.name)} USING ${kind === 'plain' ? 'btree' : 'hash'}`;
    const definition = `CREATE ${kind === 'plain' ? '' : 'UNIQUE '}INDEX ${on} ${columnList(table, columns)}`;
    this.indexes.push({ oid: this.nextOid++, name, table, columns, kind, definition });
    return this.indexes.at(-1)!;
  }

  private addKey(table: TableModel, name: string, columns: readonly number[], kind: 'PRIMARY KEY' | 'UNIQUE'): void {
    const index = this.addIndex(table, name, columns, kind === 'UNIQUE' ? 'unique' : 'primary');
    const definition = `${kind} ${columnList(table, columns)}`;
    this.constraints.push({ oid: this.nextOid++, name, table, columns, kind, definition, index });
  }

  private addReference(reference: ReferenceModel): void {
    const { from: table, to, columns, onDelete } = reference;
    const target = `${identifier(to.name)}${columnList(to, to.key)}${onDelete === 'cascade' ? ' ON DELETE CASCADE' : ''}`;
    const definition = `FOREIGN KEY ${columnList(table, columns)} REFERENCES ${target}`;
    const name = `${table.name}_${reference.name}_fkey`;
    this.constraints.push({ oid: this.nextOid++, name, table, columns, kind: 'FOREIGN KEY', definition, reference });
  }
}
