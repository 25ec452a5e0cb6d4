import { type MemoryRelation, SYSTEM_SCHEMA, USER_SCHEMA } from '../../sql/binder/names.ts';
import { arrayOf } from '../../sql/values/arrays.ts';
import { modifierOfColumn, typeOfColumn } from '../../sql/values/cells.ts';
import { TYPES } from '../../sql/values/types.ts';
import type { Family, SqlType } from '../../sql/values/value.ts';
import { defaultOf } from './definitions.ts';
import { oidOf, type SchemaObjects } from './objects.ts';
import { DATABASE, type Entry, relation } from './relation.ts';

// The tables of pg_catalog that psql and drivers read, with the columns that they use.

export const NAMESPACES: ReadonlyMap<number, string> = new Map([
  [11, SYSTEM_SCHEMA],
  [2200, USER_SCHEMA],
  [13_000, 'information_schema'],
]);

export const CATALOG_TYPES: readonly SqlType[] = TYPES.flatMap((type) => [type, arrayOf(type)]);

const CATEGORIES: Partial<Record<Family, string>> = {
  array: 'A',
  boolean: 'B',
  date: 'D',
  timestamp: 'D',
  integer: 'N',
  numeric: 'N',
  float: 'N',
  text: 'S',
  interval: 'T',
};

/** For things that a grid never has. */
const EMPTY: Readonly<Record<string, string>> = {
  pg_collation: 'oid:oid collname:name collnamespace:oid',
  pg_description: 'objoid:oid classoid:oid objsubid:int4 description:text',
  pg_enum: 'oid:oid enumtypid:oid enumsortorder:float8 enumlabel:name',
  pg_inherits: 'inhrelid:oid inhparent:oid inhseqno:int4 inhdetachpending:bool',
  pg_policy:
    'oid:oid polname:name polrelid:oid polcmd:char polpermissive:bool polroles:oid[] polqual:text polwithcheck:text',
  pg_publication: 'oid:oid pubname:name puballtables:bool',
  pg_publication_namespace: 'oid:oid pnpubid:oid pnnspid:oid',
  pg_publication_rel: 'oid:oid prpubid:oid prrelid:oid prqual:text prattrs:int2[]',
  pg_statistic_ext: 'oid:oid stxrelid:oid stxname:name stxnamespace:oid stxstattarget:int2 stxkind:char[]',
  pg_trigger: 'oid:oid tgrelid:oid tgparentid:oid tgname:name tgenabled:char tgisinternal:bool tgconstraint:oid',
  pg_views: 'schemaname:name viewname:name viewowner:name definition:text',
};

export function pgCatalog(objects: SchemaObjects): MemoryRelation[] {
  return [...fixedTables(), classes(objects), ...columnTables(objects), ...keyTables(objects)];
}

function table(name: string, columns: string, entries?: readonly Entry[]): MemoryRelation {
  return relation(SYSTEM_SCHEMA, name, columns, entries);
}

function numbered(positions: readonly number[]): number[] {
  return positions.map((position) => position + 1);
}

function fixedTables(): MemoryRelation[] {
  return [
    ...Object.entries(EMPTY).map(([name, columns]) => table(name, columns)),
    table('pg_am', 'oid:oid amname:name amtype:char'),
    table('pg_roles', `oid:oid=10 rolname:name=${DATABASE} rolsuper:bool rolcanlogin:bool=t`, [{}]),
    table(
      'pg_database',
      `oid:oid=5 datname:name=${DATABASE} datdba:oid=10 encoding:int4=6 datlocprovider:char=c datistemplate:bool
       datallowconn:bool=t datcollate:text=C datctype:text=C datlocale:text daticulocale:text
       daticurules:text datacl:text[]`,
      [{}],
    ),
    table(
      'pg_namespace',
      'oid:oid nspname:name nspowner:oid=10 nspacl:text[]',
      Array.from(NAMESPACES, ([oid, nspname]) => ({ oid, nspname })),
    ),
    table(
      'pg_type',
      `oid:oid typname:name typnamespace:oid=11 typowner:oid=10 typlen:int2 typtype:char=b typcategory:char
       typisdefined:bool=t typdelim:char=, typrelid:oid typelem:oid typarray:oid typnotnull:bool typbasetype:oid
       typtypmod:int4=-1 typndims:int4 typcollation:oid typdefault:text`,
      CATALOG_TYPES.map(({ oid, name, length, family, element, arrayOid }) => ({
        oid,
        typname: name,
        typlen: length,
        typcategory: CATEGORIES[family] ?? 'U',
        typelem: element?.oid ?? 0,
        typarray: arrayOid,
      })),
    ),
  ];
}

function classes({ tables, indexes, constraints }: SchemaObjects): MemoryRelation {
  return table(
    'pg_class',
    `oid:oid relname:name relnamespace:oid=2200 reltype:oid reloftype:oid relowner:oid=10 relam:oid reltablespace:oid
     reltuples:float8=-1 reltoastrelid:oid relhasindex:bool relpersistence:char=p relkind:char=r relnatts:int2
     relchecks:int2 relhasrules:bool relhastriggers:bool relhassubclass:bool relrowsecurity:bool
     relforcerowsecurity:bool relreplident:char=d relispartition:bool relacl:text[] reloptions:text[] relpartbound:text`,
    [
      ...tables.map((each) => ({
        oid: oidOf(each),
        relname: each.name,
        relhasindex: true,
        relnatts: each.columns.length,
        relchecks: each.checks.length,
        // An older psql looks for foreign keys only where PostgreSQL would have their triggers.
        relhastriggers: constraints.some(({ reference }) => reference?.from === each || reference?.to === each),
      })),
      ...indexes.map(({ oid, name, columns }) => ({ oid, relname: name, relkind: 'i', relnatts: columns.length })),
    ],
  );
}

function columnTables({ tables }: SchemaObjects): MemoryRelation[] {
  const columns = tables.flatMap((each) =>
    each.columns.map((column) => ({ of: oidOf(each), column, fallback: defaultOf(column) })),
  );
  return [
    table(
      'pg_attribute',
      `attrelid:oid attname:name atttypid:oid attlen:int2 attnum:int2 atttypmod:int4 attndims:int2 attnotnull:bool
       atthasdef:bool attidentity:char= attgenerated:char= attisdropped:bool attislocal:bool=t attinhcount:int2
       attcollation:oid attstorage:char=p attcompression:char= attstattarget:int2=-1 attacl:text[]`,
      columns.map(({ of, column, fallback }) => ({
        attrelid: of,
        attname: column.name,
        atttypid: typeOfColumn(column).oid,
        attlen: typeOfColumn(column).length,
        attnum: column.index + 1,
        atttypmod: modifierOfColumn(column),
        attnotnull: !column.nullable,
        atthasdef: fallback !== null,
      })),
    ),
    table(
      'pg_attrdef',
      'adrelid:oid adnum:int2 adbin:text',
      columns.flatMap(({ of, column, fallback }) =>
        fallback === null ? [] : [{ adrelid: of, adnum: column.index + 1, adbin: fallback }],
      ),
    ),
    table(
      'pg_tables',
      `schemaname:name=public tablename:name tableowner:name=${DATABASE} tablespace:name hasindexes:bool=t`,
      tables.map(({ name }) => ({ tablename: name })),
    ),
  ];
}

function keyTables({ indexes, constraints }: SchemaObjects): MemoryRelation[] {
  return [
    table(
      'pg_index',
      `indexrelid:oid indrelid:oid indnatts:int2 indnkeyatts:int2 indisunique:bool indisprimary:bool indisclustered:bool
       indisvalid:bool=t indisreplident:bool indkey:int2[] indexprs:text indpred:text`,
      indexes.map((index) => ({
        indexrelid: index.oid,
        indrelid: oidOf(index.table),
        indnatts: index.columns.length,
        indnkeyatts: index.columns.length,
        indisunique: index.kind !== 'plain',
        indisprimary: index.kind === 'primary',
        indkey: numbered(index.columns),
      })),
    ),
    table(
      'pg_indexes',
      'schemaname:name=public tablename:name indexname:name tablespace:name indexdef:text',
      indexes.map((index) => ({ tablename: index.table.name, indexname: index.name, indexdef: index.definition })),
    ),
    table(
      'pg_constraint',
      `oid:oid conname:name connamespace:oid=2200 contype:char condeferrable:bool condeferred:bool convalidated:bool=t
       conrelid:oid conindid:oid conparentid:oid confrelid:oid confupdtype:char=a confdeltype:char confmatchtype:char=s
       conislocal:bool=t coninhcount:int2 connoinherit:bool conperiod:bool conkey:int2[] confkey:int2[]`,
      constraints.map(({ oid, name, kind, table: of, columns, index, reference }) => ({
        oid,
        conname: name,
        contype: kind[0].toLowerCase(),
        conrelid: oidOf(of),
        conindid: index?.oid ?? 0,
        confrelid: reference === undefined ? 0 : oidOf(reference.to),
        confdeltype: reference?.onDelete === 'cascade' ? 'c' : 'a',
        conkey: numbered(columns),
        confkey: reference === undefined ? null : numbered(reference.to.key),
      })),
    ),
  ];
}
