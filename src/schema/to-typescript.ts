import type { Cell } from './cell.ts';
import type { Schema } from './define.ts';
import type { TableJSON } from './json.ts';
import type { ColumnModel, TableModel } from './model.ts';
import { fromPortable, toPortable } from './portable.ts';

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

/** A module whose default export is the same schema, with its types known to the compiler. */
export function toTypeScript(schema: Schema): string {
  const json = schema.toJSON().tables;
  const { tables } = schema.model;
  const kinds = [...new Set(tables.map(({ kind }) => kind))].sort();
  return [
    `import { ${['defineSchema', ...kinds, 't'].join(', ')} } from 'firngrid';`,
    '',
    'export default defineSchema({',
    ...indented(
      tables.flatMap((table) =>
        tableLines(
          table,
          json.find(({ name }) => name === table.name)!,
        ),
      ),
    ),
    '});',
    '',
  ].join('\n');
}

function tableLines(table: TableModel, json: TableJSON): string[] {
  const { key, partitionBy, references = [], unique = [], indexes, ttl, history } = json;
  const options = Object.entries({ key, partitionBy, indexes, ttl, history }).filter(
    ([, value]) => value !== undefined,
  );
  const body = [
    ...block(
      'columns',
      json.columns.map(({ name }) => [name, columnText(table.columnByName.get(name)!)]),
    ),
    ...options.map(([name, value]) => `${name}: ${literal(value)},`),
    ...block(
      'references',
      references.map(({ name, ...reference }) => [name, literal(reference)]),
    ),
    ...block(
      'unique',
      unique.map(({ name, columns }) => [name, literal(columns)]),
    ),
    ...block(
      'checks',
      table.checks.map(({ name, where }) => [name, literal(where)]),
    ),
  ];
  return [`${propertyName(table.name)}: ${table.kind}({`, ...indented(body), '}),'];
}

function columnText({ type, nullable, fallback }: ColumnModel): string {
  const parameters = type.kind === 'enum' ? [type.values] : type.kind === 'decimal' ? [type.precision, type.scale] : [];
  const declared = `t.${type.kind}(${parameters.map(literal).join(', ')})${nullable ? '.nullable()' : ''}`;
  if (fallback?.kind === 'now') return `${declared}.defaultNow()`;
  if (fallback?.kind !== 'cell' || (fallback.cell === null && type.kind !== 'id')) return declared;
  const valueOf = (cell: Cell): unknown => fromPortable(type, toPortable(type, cell));
  return `${declared}.default(${literal(valueOf(fallback.cell))})`;
}

function block(name: string, entries: readonly (readonly [name: string, text: string])[]): string[] {
  if (entries.length === 0) return [];
  return [`${name}: {`, ...indented(entries.map(([entry, text]) => `${propertyName(entry)}: ${text},`)), '},'];
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function propertyName(name: string): string {
  // Unless it is computed, this one would set the object's prototype.
  if (name === '__proto__') return `[${literal(name)}]`;
  return IDENTIFIER.test(name) ? name : literal(name);
}

function literal(value: unknown): string {
  if (typeof value === 'string') {
    return `'${JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
  }
  if (typeof value === 'bigint') return `${value}n`;
  if (value instanceof Uint8Array) return `new Uint8Array([${value.join(', ')}])`;
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : String(value);
  const entries = Object.entries(value).map(([name, item]) => `${propertyName(name)}: ${literal(item)}`);
  return entries.length === 0 ? '{}' : `{ ${entries.join(', ')} }`;
}
