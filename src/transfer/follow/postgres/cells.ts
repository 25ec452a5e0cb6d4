import pg from 'pg';
import type { Cell } from '../../../schema/cell.ts';
import type { ColumnType } from '../../../schema/model.ts';
import { cellWriter, type ColumnRules } from '../../../schema/values.ts';
import type { SourceColumn } from './catalog.ts';

export type CellReader = (text: string | null) => Cell;

const writeText = cellWriter({ type: { kind: 'text' }, nullable: false, identifying: false });

/** Turns PostgreSQL's text for a value into the grid's cell, exactly, or throws `ValueError`. */
export function cellReader(source: SourceColumn, column: ColumnRules): CellReader {
  const write = cellWriter(column);
  const { element } = source;
  if (column.type.kind === 'json' && element === null && source.type.startsWith('json')) {
    // As it is written, since parsing would round its long numbers.
    return (text) => (text === null ? write(null) : writeText(text));
  }
  const parse = column.type.kind === 'json' && element !== null ? arrayParser(element) : parserOf(column.type);
  return (text) => write(text === null ? null : parse(text));
}

/** What the rows that are older than the column hold in it. */
export function olderRowsCell(source: SourceColumn, type: ColumnType): Cell {
  const [text = null] = source.olderRows === null ? [] : (parseArray(source.olderRows, String) as string[]);
  return cellReader(source, { type, nullable: true, identifying: false })(text);
}

function parseArray(text: string, parseItem: (item: string) => unknown): unknown[] {
  const { create } = pg.types.arrayParser as unknown as {
    create: (source: string, transform: (item: string) => unknown) => { parse(): unknown[] };
  };
  return create(text, parseItem).parse();
}

/** Text that does not fit is passed on, for the column to refuse. */
function parserOf({ kind }: ColumnType): (text: string) => unknown {
  switch (kind) {
    case 'int':
    case 'float':
      return (text) => (text !== 'NaN' && Number.isNaN(Number(text)) ? text : Number(text));
    case 'bigint':
      return (text) => (/^-?\d+$/.test(text) ? (text.length < 16 ? Number(text) : BigInt(text)) : text);
    case 'boolean':
      return (text) => (text === 't' ? true : text === 'f' ? false : text);
    case 'bytes':
      return (text) => (text.startsWith('\\x') ? Buffer.from(text.slice(2), 'hex') : text);
    default:
      return (text) => text;
  }
}

/** Items that JSON cannot hold exactly stay text. */
function arrayParser(element: string): (text: string) => unknown {
  const parseItem = (item: string): unknown => {
    if (element === 'bool') return item === 't';
    if (element.startsWith('json')) return JSON.parse(item);
    return /^(?:int[24]|float[48])$/.test(element) && Number.isFinite(Number(item)) && item !== '-0'
      ? Number(item)
      : item;
  };
  return (text) => parseArray(text, parseItem);
}
