import type { MemoryRelation } from '../../sql/binder/names.ts';
import { typeOfColumn } from '../../sql/values/cells.ts';
import { defaultOf } from './definitions.ts';
import { primaryKeyName, type SchemaObjects } from './objects.ts';
import { NAMESPACES } from './pg-catalog.ts';
import { DATABASE, type Entry, relation } from './relation.ts';

const TABLE = `table_catalog:name=${DATABASE} table_schema:name=public table_name:name`;
const CONSTRAINT = `constraint_catalog:name=${DATABASE} constraint_schema:name=public constraint_name:name`;
const BINARY_PRECISIONS: Readonly<Record<string, number>> = { int: 64, bigint: 64, float: 53 };

export function informationSchema(objects: SchemaObjects): MemoryRelation[] {
  return [
    view(
      'schemata',
      `catalog_name:name=${DATABASE} schema_name:name schema_owner:name=${DATABASE}`,
      Array.from(NAMESPACES.values(), (name) => ({ schema_name: name })),
    ),
    view(
      'tables',
      `${TABLE} table_type:varchar is_insertable_into:varchar=YES`,
      objects.tables.map(({ name }) => ({ table_name: name, table_type: 'BASE TABLE' })),
    ),
    view('views', `${TABLE} view_definition:varchar`, []),
    columnsView(objects),
    ...constraintViews(objects),
  ];
}

function view(name: string, columns: string, entries: readonly Entry[]): MemoryRelation {
  return relation('information_schema', name, columns, entries);
}

function columnsView({ tables }: SchemaObjects): MemoryRelation {
  const entries = tables.flatMap(({ name, columns }) =>
    columns.map((column): Entry => {
      const { type } = column;
      const precision = type.kind === 'decimal' ? type.precision : (BINARY_PRECISIONS[type.kind] ?? null);
      const shown = type.kind === 'enum' ? { title: 'text', name: 'text' } : typeOfColumn(column);
      return {
        table_name: name,
        column_name: column.name,
        ordinal_position: column.index + 1,
        column_default: defaultOf(column),
        is_nullable: column.nullable ? 'YES' : 'NO',
        data_type: shown.title,
        character_maximum_length: null,
        numeric_precision: precision,
        numeric_precision_radix: precision && (type.kind === 'decimal' ? 10 : 2),
        numeric_scale: type.kind === 'decimal' ? type.scale : precision === null || type.kind === 'float' ? null : 0,
        datetime_precision: type.kind === 'timestamp' ? 6 : type.kind === 'date' ? 0 : null,
        udt_name: shown.name,
      };
    }),
  );
  return view(
    'columns',
    `${TABLE} column_name:name ordinal_position:int4 column_default:varchar is_nullable:varchar data_type:varchar
     character_maximum_length:int4 numeric_precision:int4 numeric_precision_radix:int4 numeric_scale:int4
     datetime_precision:int4 collation_name:name udt_catalog:name=${DATABASE} udt_schema:name=pg_catalog udt_name:name
     is_identity:varchar=NO is_generated:varchar=NEVER is_updatable:varchar=YES`,
    entries,
  );
}

function constraintViews({ constraints }: SchemaObjects): MemoryRelation[] {
  return [
    view(
      'table_constraints',
      `${CONSTRAINT} ${TABLE} constraint_type:varchar`,
      constraints.map(({ name, table, kind }) => ({
        constraint_name: name,
        table_name: table.name,
        constraint_type: kind,
      })),
    ),
    view(
      'key_column_usage',
      `${CONSTRAINT} ${TABLE} column_name:name ordinal_position:int4 position_in_unique_constraint:int4`,
      constraints.flatMap(({ name, table, columns, reference }) =>
        columns.map((column, at) => ({
          constraint_name: name,
          table_name: table.name,
          column_name: table.columns[column].name,
          ordinal_position: at + 1,
          position_in_unique_constraint: reference === undefined ? null : at + 1,
        })),
      ),
    ),
    view(
      'constraint_column_usage',
      `${TABLE} column_name:name ${CONSTRAINT}`,
      constraints.flatMap(({ name, table, columns, reference }) => {
        const used = reference?.to ?? table;
        return (reference?.to.key ?? columns).map((column) => ({
          table_name: used.name,
          column_name: used.columns[column].name,
          constraint_name: name,
        }));
      }),
    ),
    view(
      'referential_constraints',
      `${CONSTRAINT} unique_constraint_catalog:name=${DATABASE} unique_constraint_schema:name=public
       unique_constraint_name:name match_option:varchar=NONE update_rule:varchar delete_rule:varchar`,
      constraints.flatMap(({ name, reference }) => {
        if (reference === undefined) return [];
        const rules = {
          update_rule: 'NO ACTION',
          delete_rule: reference.onDelete === 'cascade' ? 'CASCADE' : 'NO ACTION',
        };
        return [{ constraint_name: name, unique_constraint_name: primaryKeyName(reference.to), ...rules }];
      }),
    ),
  ];
}
