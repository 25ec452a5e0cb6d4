import type { Cell, IntegerCell } from '../../schema/cell.ts';
import { formatDecimal } from '../../schema/decimal.ts';
import type { ColumnType } from '../../schema/model.ts';
import { formatDate, formatTimestamp } from '../../schema/time.ts';
import { escapeFormulas } from '../formulas.ts';
import type { Batches } from './snapshot.ts';

type Writer = (cell: NonNullable<Cell>) => string;

/** Any separator that a reader may take, and what one may trim. */
const NEEDS_QUOTES = /[",;|\t\r\n]|^\s|\s$|^$/;

export function csvField(text: string): string {
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** As PostgreSQL's COPY reads it: null is an empty field, and empty text is `""`. */
export async function* csvText(batches: Batches, separator: string, escapes: boolean): AsyncGenerator<Uint8Array> {
  const field = (text: string): string => csvField(escapes ? escapeFormulas(text) : text);
  const writers = batches.columns.map(({ type }): Writer => {
    const write = textWriter(type);
    // A spreadsheet takes a minus before a word for a formula.
    if (type.kind === 'float') return (cell) => (cell === -Infinity ? field(write(cell)) : write(cell));
    return isFreeText(type) ? (cell) => field(write(cell)) : write;
  });
  yield Buffer.from(`${batches.columns.map(({ name }) => field(name)).join(separator)}\n`);
  const starts = writers.map((_, at) => (at === 0 ? '' : separator));
  for await (const rows of batches) yield Buffer.from(joined(rows, writers, starts, '', '\n'));
}

/** An object a line. Decimals and bigints are strings, since most readers would round them as numbers. */
export async function* jsonText(batches: Batches, isArray: boolean): AsyncGenerator<Uint8Array> {
  const writers = batches.columns.map(({ type }) => jsonWriter(type));
  const opening = isArray ? ',\n{' : '{';
  const starts = batches.columns.map(({ name }, at) => `${at === 0 ? opening : ','}${JSON.stringify(name)}:`);
  let isFirst = isArray;
  if (isArray) yield Buffer.from('[');
  for await (const rows of batches) {
    yield Buffer.from(joined(rows, writers, starts, 'null', isArray ? '}' : '}\n')).subarray(isFirst ? 1 : 0);
    isFirst &&= rows.length === 0;
  }
  if (isArray) yield Buffer.from('\n]\n');
}

/** The spelling that an import reads back as the same cell. */
export function textWriter(type: ColumnType): Writer {
  switch (type.kind) {
    case 'decimal':
      return (cell) => formatDecimal(cell as IntegerCell, type.scale);
    case 'boolean':
      return (cell) => String(cell === 1);
    case 'enum':
      return (cell) => type.values[cell as number];
    case 'date':
      return (cell) => formatDate(cell as number);
    case 'timestamp':
      return (cell) => formatTimestamp(cell as IntegerCell);
    case 'bytes':
      return (cell) => `\\x${Buffer.from(cell as Uint8Array).toString('hex')}`;
    default:
      return String;
  }
}

function jsonWriter(type: ColumnType): Writer {
  const write = textWriter(type);
  if (type.kind === 'int' || type.kind === 'boolean' || type.kind === 'json') return write;
  if (type.kind === 'float') return (cell) => (Number.isFinite(Number(cell)) ? write(cell) : `"${write(cell)}"`);
  return isFreeText(type) || type.kind === 'bytes'
    ? (cell) => JSON.stringify(write(cell))
    : (cell) => `"${write(cell)}"`;
}

function isFreeText({ kind }: ColumnType): boolean {
  return kind === 'text' || kind === 'id' || kind === 'enum' || kind === 'json';
}

function joined(
  rows: readonly (readonly Cell[])[],
  writers: readonly Writer[],
  starts: readonly string[],
  nullText: string,
  end: string,
): string {
  let text = '';
  for (const row of rows) {
    for (let at = 0; at < writers.length; at++) {
      const cell = row[at];
      text += starts[at] + (cell === null ? nullText : writers[at](cell));
    }
    text += end;
  }
  return text;
}
