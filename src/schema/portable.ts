import { type Cell, type IntegerCell, NEGATIVE_ZERO } from './cell.ts';
import type { JsonValue } from './json-value.ts';
import type { ColumnType } from './model.ts';
import { formatTimestamp } from './time.ts';
import { hexOf, valueReader } from './values.ts';

const SPECIAL_FLOATS = new Set(['NaN', 'Infinity', '-Infinity', NEGATIVE_ZERO]);

/** A cell as it is written in a schema's JSON. */
export function toPortable(type: ColumnType, cell: Cell): JsonValue {
  if (cell === null) return null;
  if (cell instanceof Uint8Array) return hexOf(cell);
  if (type.kind === 'timestamp') return formatTimestamp(cell as IntegerCell);
  if (type.kind === 'bigint' || (type.kind === 'float' && !Number.isFinite(cell))) return String(cell);
  return valueReader(type)(cell) as JsonValue;
}

/** Undoes `toPortable` as far as `cellWriter` needs. Any other value passes through, for it to judge. */
export function fromPortable({ kind }: ColumnType, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (kind === 'bigint' && /^-?\d{1,19}$/.test(value)) return BigInt(value);
  if (kind === 'float' && SPECIAL_FLOATS.has(value)) return Number(value);
  if (kind === 'bytes' && value.length % 2 === 0 && !/[^0-9a-f]/i.test(value)) {
    return Uint8Array.from(value.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  }
  return value;
}
