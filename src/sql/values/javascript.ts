import type { IntegerCell } from '../../schema/cell.ts';
import { jsonText } from '../../schema/json-value.ts';
import { isTimestampInRange, millisOfTimestamp, timestampOfMillis } from '../../schema/time.ts';
import { describeValue, ValueError } from '../../schema/value-error.ts';
import { fail } from '../errors.ts';
import { FLOAT8, holds, INT8, TIMESTAMPTZ } from './types.ts';
import type { SqlType, Value } from './value.ts';

/** Turns a value, null too, into what the typed API would give for it. */
export function javaScriptReader(type: SqlType): (value: Value) => unknown {
  const read = presentReader(type);
  return read === undefined ? (value) => value : (value) => (value === null ? null : read(value as never));
}

/** Turns a parameter of `grid.sql` into a value of its type. A string is read as PostgreSQL's text form. */
export function fromJavaScript(given: unknown, type: SqlType, position: number): Value {
  if (typeof given === 'number' && type.family === 'integer' && Number.isSafeInteger(given) && holds(type, given)) {
    return given + 0;
  }
  if (given === null) return null;
  if (typeof given === 'string') return type.parse(given);
  const refuse = (cause: string = `${describeValue(given)} is not a value of type ${type.title}`): never =>
    fail('invalidParameterValue', `parameter $${position}: ${cause}`);
  if (type.family === 'json') {
    try {
      return type.parse(jsonText(given));
    } catch (error) {
      if (error instanceof ValueError) refuse(error.message);
      throw error;
    }
  }
  if (typeof given === 'number') {
    if (type.family === 'integer' && Number.isInteger(given) && !Number.isSafeInteger(given))
      refuse(`${given} is not a safe integer`);
    return type === FLOAT8 ? given : type.parse(String(given));
  }
  if (typeof given === 'bigint' || typeof given === 'boolean') return type.parse(String(given));
  if (given instanceof Date && !Number.isNaN(given.getTime())) {
    const cell = timestampOfMillis(given.getTime());
    return type === TIMESTAMPTZ && isTimestampInRange(cell) ? cell : type.parse(given.toISOString());
  }
  if (given instanceof Uint8Array && type.family === 'bytes') return new Uint8Array(given);
  if (!Array.isArray(given) || type.element === undefined) return refuse();
  return Array.from(given, (item) => fromJavaScript(item, type.element!, position));
}

function presentReader(type: SqlType): ((value: never) => unknown) | undefined {
  switch (type.family) {
    case 'integer':
      return type === INT8 ? BigInt : undefined;
    case 'numeric':
    case 'enum':
    case 'date':
    case 'interval':
      return (value) => type.format(value);
    case 'timestamp':
      return (value: IntegerCell) => new Date(millisOfTimestamp(value));
    case 'json':
      return (text: string) => JSON.parse(text);
    case 'bytes':
      return (bytes: Uint8Array) => new Uint8Array(bytes);
    case 'array': {
      const read = javaScriptReader(type.element!);
      return (items: readonly Value[]) => items.map(read);
    }
    default:
      return undefined;
  }
}
