import type { Generated } from '../../client/writes/generated.ts';
import type { Cell } from '../../schema/cell.ts';
import type { ColumnModel } from '../../schema/model.ts';
import type { Place } from '../file-error.ts';
import type { DateOrder } from './date-text.ts';
import type { Spellings } from './field-values.ts';
import type { DecimalMark } from './number-text.ts';

/** Settles what a file alone leaves open. */
export interface FileFormat {
  readonly nullText?: string;
  /** Read `""` as null too, where the column is nullable. */
  readonly emptyAsNull?: boolean;
  readonly ignoreUnknown?: boolean;
  readonly dates?: DateOrder;
  readonly decimal?: DecimalMark;
  /** Whether an export put `'` before what could run as a formula. By default its folder's record decides. */
  readonly escaped?: boolean;
}

/** The records that begin from byte `start` and before byte `end`. Past the first, it counts its lines from 1. */
export interface Stretch {
  readonly start: number;
  readonly end: number;
}

export const WHOLE_FILE: Stretch = { start: 0, end: Infinity };

/** One pass over a file. */
export interface Reading {
  readonly stretch: Stretch;
  readonly spellings: Spellings;
  readonly generated: Generated;
  /** Told of bytes as they leave the disk. */
  readonly onBytes?: (count: number) => void;
}

/** A cursor over the records that are in memory. It must be run to its end before more are asked for. */
export interface Records {
  /** The characters that the cells of these records may keep from being freed. */
  readonly heldCharacters: number;
  next(): boolean;
  /** Writes the record's cells in the table's order. Throws a `ValueError` if only this record is at fault. */
  fill(row: Cell[]): void;
  /** Of the record, and after a `ValueError` of its field. */
  place(): Place;
  /** The record as a user would know it again. */
  text(): string;
}

/** A file of one format whose columns fit a table. */
export interface FormatReader {
  /** What the user should know of how the file is read. */
  readonly notes: readonly string[];
  /** Between the fields of a CSV file. */
  readonly separator?: string;
  /** A stretch may begin where a match ends. A wrong cut makes the stretch before it fail. */
  readonly cuts: RegExp | 'anywhere' | 'nowhere';
  records(reading: Reading): AsyncIterable<Records>;
}

/** The cell of a column that a record leaves out, or undefined if it may not. */
export function absentCell(column: ColumnModel, generated: Generated): Cell | undefined {
  const { fallback, nullable } = column;
  if (fallback === undefined) return nullable ? null : undefined;
  return fallback.kind === 'cell' ? fallback.cell : generated[fallback.kind](column);
}
