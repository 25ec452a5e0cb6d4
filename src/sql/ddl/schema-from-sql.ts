import { type Schema, schemaFromJSON } from '../../schema/define.ts';
import { type ReferenceJSON, SCHEMA_FORMAT, type TableJSON } from '../../schema/json.ts';
import { mistaken, readFlag, readList, readOptions, refuse, SCHEMA_LIMITS } from '../../schema/reading.ts';
import { describeValue } from '../../schema/values.ts';
import { Catalog } from './catalog.ts';
import { chooseTables } from './chosen-tables.ts';
import { type Loss, Losses } from './losses.ts';
import { parseStatements } from './parse.ts';
import { type ForeignKey, foreignKeysOf, referencesOf } from './references.ts';
import { TableConverter } from './tables.ts';

export interface SqlSchemaOptions {
  /** The tables that are facts. By default, those that nothing refers to. */
  readonly facts?: readonly string[] | undefined;
  /** Goes on without the rules that cannot be kept, such as triggers, and lists them in `warnings`. */
  readonly allowUnenforced?: boolean | undefined;
}

export interface SqlSchema extends Schema {
  /** Each way in which the grid will differ from PostgreSQL with this DDL. */
  readonly warnings: readonly string[];
  /** The same, with an entry for every place, where `warnings` names only the first few. */
  readonly losses: readonly Loss[];
}

const MAX_DDL_LENGTH = 8 * 1024 * 1024;

/** Reads PostgreSQL DDL, keeping its table and column names. Throws INVALID_SCHEMA. */
export async function schemaFromSql(ddl: string, options: SqlSchemaOptions = {}): Promise<SqlSchema> {
  readOptions('schemaFromSql', options, ['facts', 'allowUnenforced']);
  if (typeof ddl !== 'string') refuse('SQL', `expected text, got ${describeValue(ddl)}`);
  if (ddl.length > MAX_DDL_LENGTH)
    refuse('SQL', `the text is longer than ${MAX_DDL_LENGTH} characters; leave the data out`);
  const losses = new Losses();
  const catalog = new Catalog(losses);
  for (const statement of await parseStatements(ddl)) catalog.apply(statement);

  const chosen = chooseTables(catalog.tables, losses);
  const converted = new Map(
    chosen.map((table) => [table, new TableConverter(table, catalog.types.enums, losses).convert()]),
  );
  const tables = [...converted.values()];
  const keys = chosen.flatMap((table) => foreignKeysOf(table, converted, catalog, losses));
  const facts = chooseFacts(
    tables.map(({ name }) => name),
    keys,
    options.facts,
  );
  const references = new Map(tables.map((table) => [table, [] as ReferenceJSON[]]));
  referencesOf(keys, losses).forEach((reference, at) => references.get(keys[at].from)!.push(reference));

  const warnings = losses.warnings(readFlag('allowUnenforced', options.allowUnenforced));
  const placed = tables.map((table): TableJSON => ({
    ...table,
    kind: facts.has(table.name) ? 'fact' : 'dimension',
    references: references.get(table),
  }));
  return { ...schemaFromJSON({ format: SCHEMA_FORMAT, tables: placed }), warnings, losses: losses.all };
}

function chooseFacts(names: readonly string[], keys: readonly ForeignKey[], chosen: unknown): Set<string> {
  if (chosen === undefined) {
    const targets = new Set(keys.map(({ to }) => to.name));
    return new Set(names.filter((name) => !targets.has(name)));
  }
  return new Set(
    readList('facts', chosen, SCHEMA_LIMITS.tables).map(
      (fact) => names.find((name) => name === fact) ?? refuse('facts', `no table ${mistaken(fact, names)}`),
    ),
  );
}
