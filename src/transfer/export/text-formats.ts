import type { Cell, Cells, IntegerCell } from '../../schema/cell.ts';
import { formatDecimal } from '../../schema/decimal.ts';
import type { ColumnType } from '../../schema/model.ts';
import { formatDate, formatTimestamp } from '../../schema/time.ts';
import { csvField, escapeFormulas } from '../csv-fields.ts';
import type { Batches } from './snapshot.ts';
import { TextOutput } from './text-output.ts';

type Speller = (cell: NonNullable<Cell>) => string;
type Writer = (out: TextOutput, cell: NonNullable<Cell>) => void;

interface Layout {
  /** For each column: what writes its cell, and what stands before that. */
  readonly writers: readonly Writer[];
  readonly starts: readonly string[];
  readonly nullText: string;
  readonly end: string;
}

/** As PostgreSQL's COPY reads it: null is an empty field, and empty text is `""`. */
export async function* csvText(batches: Batches, separator: string, escapes: boolean): AsyncGenerator<Uint8Array> {
  const field = (text: string): string => csvField(escapes ? escapeFormulas(text) : text);
  const writers = batches.columns.map(({ type }): Writer => {
    const spell = spellerOf(type);
    if (isFreeText(type)) return (out, cell) => out.text(field(spell(cell)));
    // A spreadsheet takes a minus before a word for a formula.
    return digitWriter(type) ?? ((out, cell) => out.text(cell === -Infinity ? field(spell(cell)) : spell(cell)));
  });
  yield Buffer.from(`${batches.columns.map(({ name }) => field(name)).join(separator)}\n`);
  const starts = writers.map((_, at) => (at === 0 ? '' : separator));
  const out = new TextOutput();
  for await (const rows of batches) yield writeRows(out, rows, { writers, starts, nullText: '', end: '\n' });
}

/** An object a line. Decimals and bigints are strings, since most readers would round them as numbers. */
export async function* jsonText(batches: Batches, isArray: boolean): AsyncGenerator<Uint8Array> {
  const writers = batches.columns.map(({ type }) => jsonWriter(type));
  const opening = isArray ? ',\n{' : '{';
  const starts = batches.columns.map(({ name }, at) => `${at === 0 ? opening : ','}${JSON.stringify(name)}:`);
  const layout = { writers, starts, nullText: 'null', end: isArray ? '}' : '}\n' };
  const out = new TextOutput();
  let isFirst = isArray;
  if (isArray) yield Buffer.from('[');
  for await (const rows of batches) {
    yield writeRows(out, rows, layout).subarray(isFirst ? 1 : 0);
    isFirst &&= rows.length === 0;
  }
  if (isArray) yield Buffer.from('\n]\n');
}

/** The spelling that an import reads back as the same cell. */
export function spellerOf(type: ColumnType): Speller {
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
  const spell = spellerOf(type);
  const bare: Writer = digitWriter(type) ?? ((out, cell) => out.text(spell(cell)));
  const quoted: Writer = (out, cell) => {
    out.text('"');
    bare(out, cell);
    out.text('"');
  };
  if (type.kind === 'int' || type.kind === 'boolean' || type.kind === 'json') return bare;
  if (type.kind === 'float') return (out, cell) => (Number.isFinite(Number(cell)) ? bare : quoted)(out, cell);
  return isFreeText(type) || type.kind === 'bytes' ? (out, cell) => out.text(JSON.stringify(spell(cell))) : quoted;
}

function isFreeText({ kind }: ColumnType): boolean {
  return kind === 'text' || kind === 'id' || kind === 'enum' || kind === 'json';
}

/** Integers and decimals have no character that needs care, and are most of what is written. */
function digitWriter(type: ColumnType): Writer | undefined {
  if (type.kind !== 'int' && type.kind !== 'bigint' && type.kind !== 'decimal') return undefined;
  const scale = type.kind === 'decimal' ? type.scale : 0;
  return (out, cell) => out.decimal(cell as IntegerCell, scale);
}

function writeRows(out: TextOutput, rows: readonly Cells[], { writers, starts, nullText, end }: Layout): Uint8Array {
  for (const row of rows) {
    for (let at = 0; at < writers.length; at++) {
      const cell = row[at];
      out.text(starts[at]);
      if (cell === null) out.text(nullText);
      else writers[at](out, cell);
    }
    out.text(end);
  }
  return out.take();
}
