import type { Column } from './world.ts';

export type Typed = Pick<Column, 'type' | 'precision' | 'scale' | 'values'>;

const SQL_TYPES = {
  int: 'int8',
  bigint: 'int8',
  float: 'float8',
  decimal: 'numeric',
  text: 'text',
  id: 'text',
  uuid: 'uuid',
  boolean: 'boolean',
  enum: 'choice',
  date: 'date',
  timestamp: 'timestamptz',
  json: 'json',
  bytes: 'bytea',
};

export const quoted = (name: string) => `"${name}"`;
export const listed = (names: readonly string[]) => names.map(quoted).join(', ');
export const text = (value: string) => `'${value.replaceAll("'", "''")}'`;

export function declaredType({ type, precision, scale }: Typed): string {
  if (type === 'decimal') return `numeric(${precision}, ${scale})`;
  return SQL_TYPES[type] === 'text' ? 'text collate "C"' : SQL_TYPES[type];
}

export function literal({ type }: Typed, value: any): string {
  if (value === undefined) throw new Error('a value is missing');
  if (value === null) return `null::${SQL_TYPES[type]}`;
  let written = Object.is(value, -0) ? '-0' : String(value);
  if (type === 'json') written = JSON.stringify(value);
  else if (value instanceof Date) written = value.toISOString();
  else if (value instanceof Uint8Array) written = `\\x${Buffer.from(value).toString('hex')}`;
  return `${text(written)}::${SQL_TYPES[type]}`;
}

/** An expression as text that `parse` reads. */
export function asText({ type }: Typed, sql: string): string {
  return type === 'timestamp' ? `floor(extract(epoch from ${sql}) * 1000)::text` : `(${sql})::text`;
}

export function parse({ type }: Typed, written: string | null): unknown {
  if (written === null) return null;
  switch (type) {
    case 'int':
    case 'float':
      return Number(written);
    case 'bigint':
      return BigInt(written);
    case 'boolean':
      return written === 'true';
    case 'timestamp':
      return new Date(Number(written));
    case 'json':
      return JSON.parse(written);
    case 'bytes':
      return new Uint8Array(Buffer.from(written.slice(2), 'hex'));
    default:
      return written;
  }
}
