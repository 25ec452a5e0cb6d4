import type { Schema } from '../../../schema/define.ts';
import { nameProblem, SCHEMA_LIMITS } from '../../../schema/reading.ts';
import { schemaFromSql } from '../../../sql/ddl/schema-from-sql.ts';
import { columnOf, keyOf, type SourceColumn, type SourceReference, type SourceTable } from './catalog.ts';
import type { Note } from './choice.ts';
import { type Connection, quoteName, quoteText } from './connection.ts';

const KEPT_TYPES = /^(?:int[248]|float[48]|bool|date|uuid|bytea)$/;
const TEXT_TYPES = /^(?:text|varchar|bpchar)$/;
/** Of a `numeric` that declares neither. */
const WHOLE_DIGITS = 28;
const FEWEST_PLACES = 10;

/**
 * The schema for these tables, by way of DDL. It has their keys, references, unique constraints and indexes. Checks and
 * defaults are the source's business, since every row comes from there.
 */
export async function deriveSchema(
  connection: Connection,
  tables: ReadonlyMap<string, SourceTable>,
  facts: readonly string[] | undefined,
  note: Note,
): Promise<Schema> {
  const statements: string[] = [];
  const named = new Map([...tables].map(([name, table]) => [table.oid, { name, table }]));
  for (const [name, table] of tables) {
    const list = (numbers: readonly number[], of: SourceTable = table): string =>
      [...new Set(numbers)].map((number) => quoteName(columnOf(of, number).name)).join();
    const kept = table.columns.filter((column) => nameProblem(column.name) === undefined);
    const areKept = (numbers: readonly number[]): boolean =>
      numbers.every((each) => kept.includes(columnOf(table, each)));
    const references = table.references.filter((reference) => {
      const flaw = areKept(reference.columns)
        ? flawOf(reference, table, named.get(reference.to)?.table)
        : 'a column is';
      if (flaw !== undefined) note(`a foreign key of ${table.path} is left out, as ${flaw}`);
      return flaw === undefined;
    });
    const identifying = [keyOf(table)!, ...references.map(({ columns }) => columns)].flat();
    const parts = [`primary key (${list(keyOf(table)!)})`];
    for (const column of kept) {
      let type = await typeOf(connection, table, column, identifying.includes(column.number), note);
      if (column.values !== null) {
        type = `enum_${statements.length}`;
        statements.push(`create type ${type} as enum (${column.values.map(quoteText).join()})`);
      }
      parts.push(`${quoteName(column.name)} ${type}${column.isRequired ? ' not null' : ''}`);
    }
    for (const { columns, to, targets, cascades } of references) {
      const target = `${quoteName(named.get(to)!.name)} (${list(targets, named.get(to)!.table)})`;
      parts.push(`foreign key (${list(columns)}) references ${target}${cascades ? ' on delete cascade' : ''}`);
    }
    statements.push(`create table ${quoteName(name)} (${parts.join()})`);
    const indexes = table.indexes.filter(({ columns }) => areKept(columns)).slice(0, SCHEMA_LIMITS.indexes);
    for (const { columns, isUnique } of indexes) {
      statements.push(`create ${isUnique ? 'unique' : ''} index on ${quoteName(name)} (${list(columns)})`);
    }
  }
  const schema = await schemaFromSql(statements.join(';\n'), { facts, allowUnenforced: true });
  for (const warning of schema.warnings) if (warning.endsWith('cannot be kept')) note(warning);
  return schema;
}

async function typeOf(
  connection: Connection,
  table: SourceTable,
  { name, type, declared, element, values }: SourceColumn,
  isIdentifying: boolean,
  note: Note,
): Promise<string> {
  if (KEPT_TYPES.test(type)) return type;
  if (declared === 'numeric') {
    const [[found]] = await connection.rows(`select max(min_scale(${quoteName(name)})) from ${table.path}`);
    const places = Math.max(FEWEST_PLACES, Number(found));
    note(`${table.path}.${name} declares no precision, and becomes decimal(${WHOLE_DIGITS + places}, ${places})`);
    return `numeric(${WHOLE_DIGITS + places}, ${places})`;
  }
  if (type === 'numeric') return declared;
  if ((element !== null || /^jsonb?$/.test(type)) && !isIdentifying) return 'json';
  // A key of the grid's has no microseconds. PostgreSQL's text for a timestamp sorts as the timestamp does.
  if (/^timestamp(?:tz)?$/.test(type) && (!isIdentifying || /\([0-3]\)/.test(declared))) return 'timestamp';
  if (!TEXT_TYPES.test(type) && values === null) {
    note(`${table.path}.${name} is ${declared}${isIdentifying ? ' in a key' : ''}, and becomes text`);
  }
  return 'text';
}

function flawOf(reference: SourceReference, from: SourceTable, to: SourceTable | undefined): string | undefined {
  if (to === undefined) return 'its target is not followed';
  if (!reference.isValid) return 'PostgreSQL has not validated it';
  if (!reference.targets.every((number) => keyOf(to)!.includes(number))) return `it is not to the key of ${to.path}`;
  const families = (table: SourceTable, numbers: readonly number[]): (string | undefined)[] =>
    numbers.map((number) => familyOf(columnOf(table, number)));
  const targets = families(to, reference.targets);
  const isAlike = families(from, reference.columns).every((family, at) => family && family === targets[at]);
  return isAlike ? undefined : 'its values may be spelled otherwise than its target spells them';
}

/** Within a family, equal values have equal text. An extension's type, such as citext, promises no such thing. */
function familyOf({ type, declared, values }: SourceColumn): string | undefined {
  if (/^int[248]$/.test(type)) return 'integer';
  if (type === 'text' || type === 'varchar') return 'text';
  if (type === 'bpchar') return declared;
  return values === null && /^\d/.test(type) ? undefined : type;
}
