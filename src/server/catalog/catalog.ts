import { loadModule } from 'libpg-query';
import type { Grid } from '../../client/api.ts';
import { type Extension, SYSTEM_SCHEMA, USER_SCHEMA } from '../../sql/binder/names.ts';
import { Database } from '../../sql/database.ts';
import { type Condition, fail, quoted } from '../../sql/errors.ts';
import { type Implementation, type Parameter, type SqlFunction, sqlFunction } from '../../sql/functions/function.ts';
import { arrayOf } from '../../sql/values/arrays.ts';
import { BOOL, INT4, NAME, OID, TEXT } from '../../sql/values/types.ts';
import type { SqlType } from '../../sql/values/value.ts';
import { constantSetting, SERVER_VERSION } from '../sessions/settings.ts';
import { identifier, typeName } from './definitions.ts';
import { informationSchema } from './information-schema.ts';
import { oidOf, SchemaObjects } from './objects.ts';
import { CATALOG_TYPES, NAMESPACES, pgCatalog } from './pg-catalog.ts';
import { DATABASE } from './relation.ts';
import { type Standby, standbyFunctions } from './standby.ts';

/** The grid's database, in which statements can also read its schema as PostgreSQL's tools do. */
export async function databaseWithCatalog(grid: Grid, standby?: Standby): Promise<Database> {
  await loadModule();
  return Database.of(grid, () => catalogOf(new SchemaObjects(grid.schema.model), standby));
}

function catalogOf(objects: SchemaObjects, standby: Standby | undefined): Extension {
  const classes = [...objects.tables.map((table) => ({ oid: oidOf(table), name: table.name })), ...objects.indexes];
  const regclass = aliasType(
    'regclass',
    2205,
    'undefinedTable',
    classes.map(({ oid, name }) => [oid, identifier(name)]),
  );
  const regtype = aliasType(
    'regtype',
    2206,
    'undefinedObject',
    CATALOG_TYPES.flatMap(
      ({ oid, name, title }) =>
        [
          [oid, name],
          [oid, title],
        ] as const,
    ),
  );
  const regnamespace = aliasType('regnamespace', 4089, 'undefinedObject', [...NAMESPACES]);
  return {
    relations: [...pgCatalog(objects), ...informationSchema(objects)],
    types: [regclass, regtype, regnamespace],
    functions: [
      ...sessionFunctions(),
      ...standbyFunctions(standby),
      ...definitionFunctions(objects),
      sqlFunction(
        '||',
        [arrayOf(TEXT), arrayOf(TEXT)],
        arrayOf(TEXT),
        (left: string[] | null, right: string[] | null) => (left && right ? [...left, ...right] : (left ?? right)),
        { takesNull: true },
      ),
      sqlFunction('pg_partition_ancestors', [OID], regclass, () => [], { returnsSet: true }),
    ],
  };
}

/** An oid that is written as a name. Of an oid's names, the last is the one shown. */
function aliasType(
  name: string,
  oid: number,
  missing: Condition,
  names: readonly (readonly [number, string])[],
): SqlType {
  const shown = new Map(names);
  const oids = new Map(names.map(([each, spelled]) => [spelled.replaceAll('"', ''), each]));
  const parse = (text: string): number => {
    if (/^\d+$/.test(text)) return OID.parse(text) as number;
    const bare = text.replace(/^"?(public|pg_catalog)"?\./i, '');
    return (
      oids.get(bare.includes('"') ? bare.replaceAll('"', '') : bare.toLowerCase()) ??
      fail(missing, `${quoted(text)} does not exist`)
    );
  };
  return {
    ...OID,
    name,
    title: name,
    oid,
    arrayOid: 0,
    parse,
    format: (value: number) => shown.get(value) ?? String(value),
  };
}

function sessionFunctions(): SqlFunction[] {
  const constant = (name: string, value: string): SqlFunction => sqlFunction(name, [], NAME, () => value);
  return [
    ...['current_user', 'session_user', 'current_role', 'user', 'current_database', 'current_catalog'].map((name) =>
      constant(name, DATABASE),
    ),
    constant('current_schema', USER_SCHEMA),
    sqlFunction('current_schemas', [BOOL], arrayOf(NAME), (all: boolean) =>
      all ? [SYSTEM_SCHEMA, USER_SCHEMA] : [USER_SCHEMA],
    ),
    sqlFunction('version', [], TEXT, () => `PostgreSQL ${SERVER_VERSION} (firngrid)`),
    sqlFunction('current_setting', [TEXT], TEXT, constantSetting),
    sqlFunction('pg_get_userbyid', [OID], NAME, () => DATABASE),
    sqlFunction('pg_encoding_to_char', [INT4], NAME, () => 'UTF8'),

    sqlFunction('pg_table_is_visible', [OID], BOOL, () => true),
    sqlFunction('pg_type_is_visible', [OID], BOOL, () => true),
    sqlFunction('pg_relation_is_publishable', [OID], BOOL, () => false),
    sqlFunction('quote_ident', [TEXT], TEXT, identifier),
  ];
}

function definitionFunctions({ indexes, constraints }: SchemaObjects): SqlFunction[] {
  const types = new Map(CATALOG_TYPES.map((type) => [type.oid, type]));
  const definitions = new Map([...indexes, ...constraints].map(({ oid, definition }) => [oid, definition]));
  const definitionOf = (oid: number): string | null => definitions.get(oid) ?? null;
  const overloads = (name: string, run: Implementation, ...lists: Parameter[][]): SqlFunction[] =>
    lists.map((parameters) => sqlFunction(name, parameters, TEXT, run));
  const formatType = (oid: number | null, modifier: number | null): string | null =>
    oid === null ? null : types.has(oid) ? typeName(types.get(oid)!, modifier) : '???';
  const indexPart = (oid: number, position: number = 0): string | null => {
    if (position === 0) return definitionOf(oid);
    const index = indexes.find((each) => each.oid === oid);
    const column = index?.table.columns[index.columns[position - 1]];
    return column === undefined ? null : identifier(column.name);
  };
  return [
    sqlFunction('format_type', [OID, INT4], TEXT, formatType, { takesNull: true }),
    ...overloads('pg_get_constraintdef', definitionOf, [OID], [OID, BOOL]),
    ...overloads('pg_get_indexdef', indexPart, [OID], [OID, INT4, BOOL]),
    ...overloads('pg_get_expr', (expression: string) => expression, [TEXT, OID], [TEXT, OID, BOOL]),
    ...overloads('pg_get_statisticsobjdef_columns', () => null, [OID]),
    ...overloads('pg_get_triggerdef', () => null, [OID], [OID, BOOL]),
    ...overloads('obj_description', () => null, [OID], [OID, NAME]),
    ...overloads('col_description', () => null, [OID, INT4]),
  ];
}
