import type { Connection } from './connection.ts';

export interface SourceColumn {
  /** It outlasts a change of name. */
  readonly number: number;
  readonly name: string;
  /** Under any domain: the name of a built-in type, or else the type's oid. */
  readonly type: string;
  /** As in `numeric(5,2)`. */
  readonly declared: string;
  /** Of an array. */
  readonly element: string | null;
  /** Of an enum. */
  readonly values: readonly string[] | null;
  readonly isRequired: boolean;
  readonly generated: '' | 's' | 'v';
  /** What the rows that are older than the column read as, written as an array of one. */
  readonly olderRows: string | null;
  /** It changes whenever the column is altered. */
  readonly version: string;
  readonly defaultId: string | null;
}

export interface SourceIndex {
  readonly columns: readonly number[];
  readonly isUnique: boolean;
}

export interface SourceReference {
  readonly columns: readonly number[];
  readonly to: number;
  readonly targets: readonly number[];
  readonly cascades: boolean;
  readonly isValid: boolean;
}

/** What holds a table's rows: its partitions, or itself. */
export interface Leaf {
  readonly oid: number;
  readonly name: string;
  /** It changes whenever the rows are all written anew. */
  readonly file: number;
  readonly isLogged: boolean;
  /** The columns that the log gives for an old row; null for all. */
  readonly identity: readonly string[] | null;
}

export interface SourceTable {
  readonly oid: number;
  readonly schema: string;
  readonly name: string;
  /** Quoted, for SQL. */
  readonly path: string;
  readonly isInherited: boolean;
  readonly isReadable: boolean;
  readonly columns: readonly SourceColumn[];
  /** Those that are on plain columns and cover every row. */
  readonly indexes: readonly SourceIndex[];
  readonly references: readonly SourceReference[];
  readonly leaves: readonly Leaf[];
}

const TYPES = `with recursive bases(oid, base, modifier) as (
    select oid, oid, -1 from pg_type where typtype <> 'd' union all
    select d.oid, base, coalesce(nullif(d.typtypmod, -1), modifier) from pg_type d join bases on d.typbasetype = bases.oid),
  types as materialized (
    select bases.*, typelem, typinput = 'array_in'::regproc and typdelim = ',' as is_array,
      case when typnamespace = 'pg_catalog'::regnamespace then typname::text else base::text end as name
    from bases join pg_type t on t.oid = base)`;

const LEAF_OIDS = "select relid from pg_partition_tree(c.oid) where isleaf union select c.oid where c.relkind = 'r'";
const KEY_COLUMNS = '(indkey::int2[])[:indnkeyatts - 1]';

const COLUMNS = `select attnum as number, attname as name, t.name as type, e.name as element,
    format_type(t.base, coalesce(nullif(atttypmod, -1), t.modifier)) as declared,
    (select json_agg(enumlabel order by enumsortorder) from pg_enum where enumtypid = t.base) as values,
    attnotnull and not exists(
      select from pg_constraint where conrelid = c.oid and contype = 'n' and conkey[1] = attnum and not convalidated
    ) as "isRequired",
    attgenerated as generated, a.xmin::text as version,
    (select oid::text from pg_attrdef where adrelid = c.oid and adnum = attnum) as "defaultId",
    (select max(attmissingval::text) from pg_attribute l
      where l.attrelid = any(leaves.oids) and l.attname = a.attname and l.atthasmissing) as "olderRows"
  from pg_attribute a join types t on t.oid = atttypid left join types e on t.is_array and e.oid = t.typelem
  where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum`;

const INDEXES = `select ${KEY_COLUMNS} as columns, indisunique as "isUnique"
  from pg_index join pg_class i on i.oid = indexrelid join pg_am on pg_am.oid = i.relam
  where indrelid = c.oid and indisvalid and indexprs is null and indpred is null and amname in ('btree', 'hash')
  order by not indisprimary, not indisreplident, i.relname`;

const REFERENCES = `select conkey as columns, confrelid::int8 as to, confkey as targets, confdeltype = 'c' as cascades,
    convalidated as "isValid"
  from pg_constraint where conrelid = c.oid and contype = 'f' and conparentid = 0 order by conname`;

const LEAVES = `select l.oid::int8, l.oid::regclass::text as name, l.relfilenode::int8 as file,
    l.relpersistence = 'p' and l.relkind = 'r' as "isLogged",
    case when l.relreplident <> 'f' then array(
      select attname from pg_index join pg_attribute on attrelid = indrelid and attnum = any(${KEY_COLUMNS})
      where indrelid = l.oid and indimmediate
        and case l.relreplident when 'd' then indisprimary when 'i' then indisreplident else false end
    ) end as identity
  from pg_class l where l.oid = any(leaves.oids) order by l.oid`;

const listOf = (query: string): string => `(select coalesce(json_agg(each), '[]') from (${query}) each)`;

/** The users' tables, or only those with these oids. A partition is not one. */
export async function readTables(connection: Connection, oids?: readonly number[]): Promise<SourceTable[]> {
  const tables = `select c.oid::int8, nspname as schema, relname as name, c.oid::regclass::text as path,
      has_table_privilege(c.oid, 'select') as "isReadable",
      relkind = 'r' and exists(select from pg_inherits where inhparent = c.oid) as "isInherited",
      ${listOf(COLUMNS)} as columns, ${listOf(INDEXES)} as indexes, ${listOf(REFERENCES)} as references,
      ${listOf(LEAVES)} as leaves
    from pg_class c join pg_namespace n on n.oid = relnamespace, lateral (select array(${LEAF_OIDS})::oid[] as oids) leaves
    where relkind in ('r', 'p') and not relispartition and nspname !~ '^pg_|^information_schema$'
      and not exists(select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
      ${oids === undefined ? '' : `and c.oid = any('{${oids.join()}}')`}
    order by nspname, relname`;
  return (await connection.json<SourceTable[]>(`${TYPES} select ${listOf(tables)}`))!;
}

/** The primary key, or else a unique index over required columns. */
export function keyOf({ indexes, columns }: SourceTable): readonly number[] | undefined {
  const isRequired = (number: number): boolean => columns.some((each) => each.number === number && each.isRequired);
  return indexes.find((index) => index.isUnique && index.columns.every(isRequired))?.columns;
}

export function columnOf(table: SourceTable, number: number): SourceColumn {
  return table.columns.find((column) => column.number === number)!;
}
