import type { Cell } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { ValueError } from '../../schema/values.ts';
import type { Provenance } from '../export-record.ts';
import { excerpt, fileError, type Place } from '../file-error.ts';
import { unescapeFormulas } from '../csv-fields.ts';
import { Ambiguity } from './convention.ts';
import { type Header, readHeader } from './csv-header.ts';
import { CsvScanner, MISPLACED_QUOTE, QUOTING } from './csv-scanner.ts';
import type { DataFile } from './data-file.ts';
import { FieldReader, isText, spellingsOf } from './field-values.ts';
import type { FileFormat, FormatReader, Reading } from './records.ts';
import { CHARACTER } from './text-records.ts';

const LAST_ASCII = 0x7e;

/** CSV with any of the usual separators, which the header tells. */
export async function openCsv(
  table: TableModel,
  file: DataFile,
  format: FileFormat,
  provenance: Provenance,
): Promise<FormatReader> {
  const header = await readHeader(file, table, format.ignoreUnknown ?? false);
  const { above, allQuoted, named, padded, separator } = header;
  refuseRowsAbove(file, header, format);
  // Where every field has quotes they mean nothing, so an empty one is null as in any other file.
  const hidesNulls =
    allQuoted &&
    provenance === 'foreign' &&
    format.nullText === undefined &&
    !format.emptyAsNull &&
    named.columns.some((column) => column?.nullable && isText(column));
  const notes: string[] = [];
  if (above.flat().some(Boolean)) notes.push(`ignoring what stands above the header on line ${above.length + 1}`);
  if (padded) notes.push('dropping the spaces around fields, since the header has them too');
  if (hidesNulls)
    notes.push(`reading "" as null, since every field has quotes; to keep it as empty text, pass --null ''`);
  return {
    notes: [...notes, ...named.notes],
    separator,
    cuts: /\n/,
    records(reading) {
      const spellings = hidesNulls ? { ...reading.spellings, emptyAsNull: true } : reading.spellings;
      return new CsvRecords(file, { ...reading, spellings }, header, format, provenance).over(header.preamble);
    },
  };
}

class CsvRecords extends CsvScanner {
  private readonly readers: readonly (FieldReader | undefined)[];
  private readonly nullText: string;
  /** Undefined where that cannot be known. */
  private readonly isEscaped: boolean | undefined;
  private readonly hasOnlyRows: boolean;
  private mayHaveEscapes: boolean = false;
  /** The field that could not be read, or -1. */
  private faulty: number = -1;

  constructor(file: DataFile, reading: Reading, header: Header, format: FileFormat, provenance: Provenance) {
    super(file, reading, header);
    this.readers = header.named.columns.map((column) => column && new FieldReader(column, reading.spellings));
    this.nullText = format.nullText ?? '';
    this.isEscaped = format.escaped ?? { foreign: false, plain: false, escaped: true, changed: undefined }[provenance];
    this.hasOnlyRows = provenance === 'plain' || provenance === 'escaped';
  }

  next(): boolean {
    this.faulty = -1;
    while (this.scan()) if (this.isPlainlyRow() || this.isRow()) return true;
    return false;
  }

  fill(row: Cell[]): void {
    const { readers, source, starts, ends, quotings, count, mayHaveEscapes } = this;
    if (count !== readers.length || this.misquoted >= 0) this.checkShape();
    let at = 0;
    try {
      for (; at < count; at++) {
        const reader = readers[at];
        if (reader === undefined) this.passOver(at);
        else if (this.isNull(at)) row[reader.index] = reader.missing();
        else if (mayHaveEscapes || quotings[at] === QUOTING.doubled) row[reader.index] = this.readWritten(reader, at);
        else row[reader.index] = reader.read(source, starts[at], ends[at]);
      }
    } catch (error) {
      this.faulty = at;
      throw error;
    }
    this.header.named.fillAbsent(row, this.reading.generated);
  }

  place(): Place {
    const { faulty } = this;
    const column = faulty < 0 ? undefined : (this.header.named.columns[faulty]?.name ?? String(faulty + 1));
    return { path: this.file.path, line: this.line, column };
  }

  protected override feed(pieces: readonly string[], isLast: boolean): this {
    super.feed(pieces, isLast);
    this.mayHaveEscapes = this.isEscaped !== false && this.source.includes("'");
    return this;
  }

  private isNull(at: number): boolean {
    const { nullText, starts } = this;
    if (this.ends[at] - starts[at] !== nullText.length || this.quotings[at] !== QUOTING.bare) return false;
    return this.source.startsWith(nullText, starts[at]);
  }

  private readWritten(reader: FieldReader, at: number): Cell {
    const written = this.field(at);
    const text = this.mayHaveEscapes ? unescapeFormulas(written) : written;
    if (this.isEscaped || text === written) return reader.read(text, 0, text.length);
    const cause = `${excerpt(written)} looks escaped, but the file is no longer as it was exported`;
    throw new Ambiguity(`${cause}; to drop the ' pass --escaped yes, and to keep it --escaped no`);
  }

  private passOver(at: number): void {
    if (this.header.names[at] === '' && !this.isNull(at) && !isBlank(this.field(at)))
      throw new ValueError(`${excerpt(this.field(at))} stands under no name in the header`);
  }

  /** Its first field is neither blank nor the header's. */
  private isPlainlyRow(): boolean {
    if (this.hasOnlyRows) return true;
    const start = this.starts[0];
    if (start === this.ends[0] || this.isNull(0)) return false;
    const code = this.source.charCodeAt(start);
    return code > CHARACTER.space && code <= LAST_ASCII && code !== this.header.firstCode;
  }

  /** Empty rows are not, nor is the header where joined files repeat it. */
  private isRow(): boolean {
    const { names, named, width } = this.header;
    const count = Math.min(this.count, names.length + 1);
    const fields: (string | null)[] = [];
    for (let at = 0; at < count; at++) fields.push(this.isNull(at) ? null : this.field(at));
    if (width > 1 && names.every((name, at) => name === (fields[at]?.trim() ?? ''))) return false;
    if (!fields.every(isBlank) || (this.count > count && /[^\s,;|"]/.test(this.text()))) return true;
    const fits = (column: ColumnModel | undefined, at: number): boolean =>
      column === undefined || column.nullable || (isText(column) && fields[at] !== null);
    if (count < width || fields.every((field) => field === null) || !named.columns.every(fits)) return false;
    if (width === 1) return true;
    throw fileError(this.place(), 'this may be an empty row or a row of blank text; remove it');
  }

  /** A longer row is refused even if it ends in empty fields, which an unquoted separator may have pushed there. */
  private checkShape(): void {
    const { names, width, separator } = this.header;
    const { count } = this;
    this.faulty = this.misquoted;
    if (this.misquoted >= 0) throw new ValueError(MISPLACED_QUOTE);
    if (count >= width && count < names.length) return;
    const hint = count > names.length ? `; a field with ${excerpt(separator)} in it must be in quotes` : '';
    throw new ValueError(`the header has ${names.length} fields and this row has ${count}${hint}`);
  }
}

function refuseRowsAbove({ path }: DataFile, { above, named, width, separator }: Header, format: FileFormat): void {
  const spellings = spellingsOf(format, separator);
  const readers = named.columns.map((column) => column && new FieldReader(column, spellings));
  for (const [index, fields] of above.entries()) {
    if (fields.every(isBlank) || fields.length < width || fields.length > readers.length) continue;
    try {
      fields.forEach((field, at) => (field === '' ? readers[at]?.missing() : readers[at]?.spelled(field)));
    } catch {
      continue;
    }
    throw fileError({ path, line: index + 1 }, 'this may be a title or a row; remove it, or move it below the header');
  }
}

function isBlank(field: string | null): boolean {
  return field === null || field.trim() === '';
}
