import stringWidth from 'string-width';
import { counted, printable } from '../../base/format.ts';
import type { Column } from '../../sql/expression.ts';
import { propertyNames } from '../../sql/runner.ts';
import type { Row, SqlType, Value } from '../../sql/values/value.ts';

export type Format = 'table' | 'csv' | 'json';

const NUMBERS: readonly string[] = ['integer', 'numeric', 'float'];
/** A longer value would pad every other row with as many spaces. */
const WIDEST_PADDING = 200;

/** The lines that show a result. */
export function linesOf(format: Format, columns: readonly Column[], rows: readonly Row[]): Iterable<string> {
  return { table: tableLines, csv: csvLines, json: jsonLines }[format](columns, rows);
}

function* tableLines(columns: readonly Column[], rows: readonly Row[]): Iterable<string> {
  const cells = [
    columns.map(({ name }) => printable(name)),
    ...rows.map((row) => columns.map(({ type }, at) => (row[at] === null ? '' : printable(type.format(row[at]))))),
  ];
  const widths = columns.map((_, at) =>
    cells.reduce((most, row) => Math.max(most, Math.min(stringWidth(row[at]), WIDEST_PADDING)), 0),
  );
  for (const [line, row] of cells.entries()) {
    const padded = row.map((cell, at) => {
      const padding = ' '.repeat(Math.max(0, widths[at] - stringWidth(cell)));
      return line > 0 && NUMBERS.includes(columns[at].type.family) ? padding + cell : cell + padding;
    });
    yield ` ${padded.join(' | ')}`.trimEnd();
    if (line === 0) yield widths.map((width) => '-'.repeat(width + 2)).join('+');
  }
  yield `(${counted(rows.length, 'row')})`;
}

/** A null is an empty field, and an empty text is quoted, as in PostgreSQL's COPY. */
function* csvLines(columns: readonly Column[], rows: readonly Row[]): Iterable<string> {
  yield columns.map(({ name }) => csvField(name, true)).join(',');
  for (const row of rows) {
    const fields = columns.map(({ type }, at) =>
      row[at] === null ? '' : csvField(type.format(row[at]), !NUMBERS.includes(type.family)),
    );
    yield fields.join(',');
  }
}

/** An apostrophe keeps a spreadsheet from running a text as a formula. */
function csvField(value: string, isText: boolean): string {
  const text = isText && /^[\s]*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return text === '' || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function* jsonLines(columns: readonly Column[], rows: readonly Row[]): Iterable<string> {
  const names = propertyNames(columns).map((name) => JSON.stringify(name));
  yield '[';
  for (const [line, row] of rows.entries()) {
    const entries = columns.map(({ type }, at) => `${names[at]}: ${jsonOf(type, row[at])}`);
    yield printable(`  { ${entries.join(', ')} }${line < rows.length - 1 ? ',' : ''}`);
  }
  yield ']';
}

/** What a JSON number would not keep exactly is a string, as in `grid.sql`. */
function jsonOf(type: SqlType, value: Value): string {
  if (value === null || typeof value === 'boolean') return String(value);
  if (type.element !== undefined)
    return `[${(value as Value[]).map((item) => jsonOf(type.element!, item)).join(', ')}]`;
  const text = type.format(value);
  if (type.family === 'json') return text.replace(/[\t\r\n]/g, ' ');
  if (type.family === 'timestamp') return JSON.stringify(text.replace(' ', 'T').replace('+00', 'Z'));
  return NUMBERS.includes(type.family) && Number.isFinite(value) ? text : JSON.stringify(text);
}
