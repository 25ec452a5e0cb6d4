import { MAX_PRECISION } from './decimal.ts';
import type { ColumnDraft } from './draft.ts';
import type { ColumnModel, ColumnType, TableModel } from './model.ts';
import { fromPortable } from './portable.ts';
import {
  mistaken,
  readFlag,
  readList,
  readName,
  readObject,
  readOptions,
  readValue,
  refuse,
  refuseRepeats,
  SCHEMA_LIMITS,
} from './reading.ts';
import { cellWriter, describeValue } from './values.ts';

const TYPE_OPTIONS: Readonly<Record<ColumnType['kind'], readonly string[]>> = {
  int: [],
  bigint: [],
  float: [],
  decimal: ['precision', 'scale'],
  text: [],
  enum: ['values'],
  uuid: [],
  boolean: [],
  date: [],
  timestamp: ['defaultNow'],
  json: [],
  bytes: [],
  id: [],
};

/** Leaves `identifying` and `fallback` for later, since they depend on the table's key and references. */
export function buildColumn(table: string, input: unknown, index: number): ColumnDraft {
  const options = readObject(`${table}.columns`, input);
  const name = readName(`${table}.columns`, options.name);
  const place = `${table}.${name}`;
  const type = readType(place, options);
  readOptions(place, options, ['name', 'type', 'nullable', 'default', ...TYPE_OPTIONS[type.kind]]);
  const nullable = readFlag(`${place}.nullable`, options.nullable);
  return { name, index, type, nullable, identifying: false, fallback: undefined };
}

export function buildFallback(table: TableModel, column: ColumnModel, input: unknown): ColumnModel['fallback'] {
  const place = `${table.name}.${column.name}`;
  const options = readObject(place, input);
  const hasDefault = Object.hasOwn(options, 'default');
  if (readFlag(`${place}.defaultNow`, options.defaultNow)) {
    return hasDefault ? refuse(place, 'give default or defaultNow, not both') : { kind: 'now' };
  }
  if (hasDefault) {
    const value = fromPortable(column.type, options.default);
    return { kind: 'cell', cell: readValue(`${place}.default`, () => cellWriter(column)(value)) };
  }
  if (column.type.kind === 'id' && !namesAnotherRow(table, column)) return { kind: 'id' };
  return column.nullable ? { kind: 'cell', cell: null } : undefined;
}

/** A fresh id in such a column could only be a missing reference. */
function namesAnotherRow(table: TableModel, column: ColumnModel): boolean {
  return table.references.some(
    ({ columns, nullable }) => columns.includes(column.index) && (column.nullable || !nullable),
  );
}

export function readType(place: string, options: Record<string, unknown>): ColumnType {
  if (typeof options.type !== 'string' || !Object.hasOwn(TYPE_OPTIONS, options.type)) {
    refuse(place, `unknown type ${mistaken(options.type, Object.keys(TYPE_OPTIONS))}`);
  }
  const kind = options.type as ColumnType['kind'];
  if (kind === 'enum') return { kind, values: readEnumValues(`${place}.values`, options.values) };
  if (kind !== 'decimal') return { kind };
  const precision = readInteger(`${place}.precision`, options.precision, 1, MAX_PRECISION);
  return { kind, precision, scale: readInteger(`${place}.scale`, options.scale, 0, precision) };
}

function readInteger(place: string, input: unknown, least: number, most: number): number {
  if (typeof input === 'number' && Number.isInteger(input) && input >= least && input <= most) return input + 0;
  return refuse(place, `expected an integer from ${least} to ${most}, got ${describeValue(input)}`);
}

function readEnumValues(place: string, input: unknown): string[] {
  const write = cellWriter({ type: { kind: 'text' }, nullable: false, identifying: false });
  const values = readValue(place, () => readList(place, input, SCHEMA_LIMITS.enumValues).map(write) as string[]);
  if (values.length === 0) refuse(place, 'an enum needs at least one value');
  refuseRepeats(place, values);
  return values;
}
