import type { TypeName } from 'libpg-query';
import { readType } from '../../schema/build-columns.ts';
import { MAX_PRECISION } from '../../schema/decimal.ts';
import type { ColumnType } from '../../schema/model.ts';
import { lastName } from '../parse-tree.ts';
import type { Losses } from './losses.ts';
import { nameInList, type Namespace } from './namespace.ts';

export type Enums = Pick<Namespace<readonly string[]>, 'get'>;

/** By the names that the parser gives. */
const KINDS = new Map<string, ColumnType['kind']>([
  ...named('int', 'int2 int4 smallserial serial serial2 serial4'),
  ...named('bigint', 'int8 bigserial serial8'),
  ...named('float', 'float4 float8'),
  ...named('decimal', 'numeric'),
  ...named('text', 'text varchar bpchar'),
  ...named('uuid', 'uuid'),
  ...named('boolean', 'bool'),
  ...named('date', 'date'),
  ...named('timestamp', 'timestamp timestamptz'),
  ...named('json', 'json jsonb'),
  ...named('bytes', 'bytea'),
]);

const BARE_NUMERIC = [38, 10];

export function kindOf({ names }: TypeName, enums: Enums): ColumnType['kind'] | undefined {
  return KINDS.get(lastName(names)) ?? (enums.get(nameInList(names))?.length ? 'enum' : undefined);
}

/** Whether the grid has no such type, and keeps the values as JSON or text, which compare otherwise. */
export function isStandIn(typeName: TypeName, enums: Enums): boolean {
  const kind = kindOf(typeName, enums);
  if (kind === undefined || typeName.arrayBounds !== undefined) return true;
  const [precision, scale = 0] = sizesOf(typeName) ?? BARE_NUMERIC;
  return kind === 'decimal' && (precision > MAX_PRECISION || scale < 0 || scale > precision);
}

export function columnType(place: string, typeName: TypeName, enums: Enums, losses: Losses): ColumnType {
  const name = lastName(typeName.names);
  if (isStandIn(typeName, enums)) {
    const isArray = typeName.arrayBounds !== undefined;
    losses.differs(place, isArray ? 'an array is json' : 'a type that the grid lacks is text, and compares as text');
    return { kind: isArray ? 'json' : 'text' };
  }
  const type = kindOf(typeName, enums)!;
  const sizes = sizesOf(typeName);
  const difference = differenceOf(name, type, sizes?.[0]);
  if (difference !== undefined) losses.differs(place, difference);
  const [precision, scale = 0] = sizes ?? BARE_NUMERIC;
  return readType(place, { type, precision, scale, values: enums.get(nameInList(typeName.names)) });
}

function sizesOf({ typmods }: TypeName): number[] | undefined {
  return typmods?.map((size) => ('A_Const' in size && size.A_Const.ival ? (size.A_Const.ival.ival ?? 0) : NaN));
}

function differenceOf(name: string, kind: ColumnType['kind'], size: number | undefined): string | undefined {
  if (kind === 'int') return 'smallint and integer take any safe integer';
  if (name === 'float4') return 'real is kept as a 64-bit float';
  if (name === 'bpchar') return 'char(n) is text, neither padded nor limited in length';
  if (size === undefined) {
    return kind === 'decimal' ? `numeric with no precision is decimal(${BARE_NUMERIC.join(', ')})` : undefined;
  }
  if (kind === 'text') return 'varchar(n) is text, not limited in length';
  return kind === 'timestamp' && size < 6 ? 'timestamp(p) keeps microseconds, without rounding' : undefined;
}

function named(kind: ColumnType['kind'], names: string): [string, ColumnType['kind']][] {
  return names.split(' ').map((name) => [name, kind]);
}
