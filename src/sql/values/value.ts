import type { Interval } from './interval.ts';
import type { Numeric } from './numeric.ts';

/**
 * An exact value of a SQL type.
 *
 * | family             | value                                                                  |
 * | ------------------ | ---------------------------------------------------------------------- |
 * | boolean            | `true` or `false`                                                      |
 * | integer            | a `number` while it is a safe integer, a `bigint` only beyond          |
 * | numeric            | a `Numeric`: units and scale                                           |
 * | float              | a `number`                                                             |
 * | text, uuid, json   | a `string`; for json, its text                                         |
 * | enum               | the position of its label                                              |
 * | date               | days since 1970-01-01                                                  |
 * | timestamp          | microseconds since 1970-01-01 UTC, as an integer is                    |
 * | interval           | an `Interval`                                                          |
 * | bytes              | a `Uint8Array`                                                         |
 * | array, record      | an array of values; arrays have one dimension, which starts at 1       |
 */
export type Value = null | boolean | number | bigint | string | Numeric | Interval | Uint8Array | readonly Value[];

export type Row = Value[];

export type Family =
  | 'unknown'
  | 'boolean'
  | 'integer'
  | 'numeric'
  | 'float'
  | 'text'
  | 'uuid'
  | 'json'
  | 'enum'
  | 'date'
  | 'timestamp'
  | 'interval'
  | 'bytes'
  | 'array'
  | 'record';

/** Types are compared by identity. */
export interface SqlType {
  /** As in `pg_type`: `int8`. */
  readonly name: string;
  /** As in messages: `bigint`. */
  readonly title: string;
  readonly oid: number;
  /** The oid of its array type; 0 if PostgreSQL's clients know none. */
  readonly arrayOid: number;
  /** Bytes, or -1 if that varies. */
  readonly length: number;
  readonly family: Family;
  /** Of an array. */
  readonly element?: SqlType;
  /** Of a record. */
  readonly fields?: readonly SqlType[];
  /** Reads PostgreSQL's text form. Throws `SqlError`. */
  parse(this: void, text: string): Value;
  /** PostgreSQL's text form of a value that is not null. */
  format(value: Value): string;
}
