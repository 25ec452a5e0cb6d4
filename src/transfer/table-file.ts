import { stat } from 'node:fs/promises';
import type { ColumnModel, TableModel } from '../schema/model.ts';
import { ValueError } from '../schema/values.ts';
import { readHeader, type Header } from './csv-header.ts';
import { readRecords, type CsvRecord, type Stretch } from './csv-records.ts';
import { DateText, type DateOrder } from './date-text.ts';
import { fieldReader, isText, type FieldReader, type Spellings } from './field-values.ts';
import { excerpt, fileError } from './file-error.ts';
import { NumberText, type DecimalMark } from './number-text.ts';

/** Settles what a file alone leaves open. */
export interface FileFormat {
  readonly nullText?: string;
  /** Read `""` as null too, where the column is nullable. */
  readonly emptyAsNull?: boolean;
  readonly ignoreUnknown?: boolean;
  readonly dates?: DateOrder;
  readonly decimal?: DecimalMark;
}

export interface FileRow {
  readonly line: number;
  readonly values: Record<string, unknown>;
}

type Fields = CsvRecord['fields'];
type Readers = readonly (FieldReader | undefined)[];

/** A CSV file whose header fits a table. */
export class TableFile {
  readonly table: TableModel;
  readonly path: string;
  readonly bytes: number;
  private readonly header: Header;
  private readonly format: FileFormat;
  /** Fields up to the last that has a name. */
  private readonly width: number;

  static async open(table: TableModel, path: string, format: FileFormat): Promise<TableFile> {
    const stats = await stat(path);
    if (!stats.isFile()) throw fileError({ path }, 'this is not a regular file');
    const file = new TableFile(
      table,
      path,
      stats.size,
      await readHeader(path, table, format.ignoreUnknown ?? false),
      format,
    );
    file.refuseRowsAboveHeader();
    return file;
  }

  private constructor(table: TableModel, path: string, bytes: number, header: Header, format: FileFormat) {
    this.table = table;
    this.path = path;
    this.bytes = bytes;
    this.header = header;
    this.format = format;
    this.width = header.names.findLastIndex(Boolean) + 1;
  }

  has(column: ColumnModel): boolean {
    return this.header.columns.includes(column);
  }

  /** What the user should know of how the file is read. */
  notes(): string[] {
    const { above, allQuoted, columns, layout } = this.header;
    const absent = this.table.columns.filter((column) => !this.has(column)).map(({ name }) => name);
    const hidesNulls =
      allQuoted && !this.format.emptyAsNull && columns.some((column) => column?.nullable && isText(column));
    const notes: string[] = [];
    if (above.flat().some(Boolean)) notes.push(`ignoring what stands above the header on line ${layout.headerLine}`);
    if (layout.padded) notes.push('dropping the spaces around fields, since the header has them too');
    if (hidesNulls) notes.push('reading "" as empty text; if it stands for null, pass --empty-as-null');
    if (absent.length > 0) notes.push(`using the default or null for ${absent.join(', ')}, which the header lacks`);
    return notes.map((note) => `${this.path}: ${note}`);
  }

  async *rows(
    onBytes?: (count: number) => void,
    stretch?: Stretch,
    spellings: Spellings = this.spellings(),
  ): AsyncGenerator<FileRow[]> {
    const { layout, names } = this.header;
    const source = { path: this.path, layout, header: names, nullText: this.format.nullText ?? '', stretch };
    const readers = this.readers(spellings);
    for await (const records of readRecords(source, onBytes)) {
      yield records.filter((record) => this.isRow(record)).map((record) => this.readRow(record, readers));
    }
  }

  /** Fresh ones, which the values that are read with them settle. */
  spellings(): Spellings {
    const { decimal, dates, emptyAsNull = false } = this.format;
    return {
      numbers: new NumberText(decimal, this.header.layout.separator),
      dates: new DateText(dates),
      emptyAsNull,
    };
  }

  private readers(spellings: Spellings): Readers {
    return this.header.columns.map((column) => column && fieldReader(column, spellings));
  }

  private refuseRowsAboveHeader(): void {
    const readers = this.readers(this.spellings());
    for (const [index, fields] of this.header.above.entries()) {
      if (fields.every(isBlank)) continue;
      try {
        this.readRow({ line: index + 1, fields: fields.map((field) => field || null) }, readers);
      } catch {
        continue;
      }
      throw fileError(
        { path: this.path, line: index + 1 },
        'this may be a title or a row; remove it, or move it below the header',
      );
    }
  }

  /** Empty rows are not, nor is the header where joined files repeat it. */
  private isRow({ line, fields }: CsvRecord): boolean {
    const { names, columns } = this.header;
    if (this.width > 1 && names.every((name, index) => name === (fields[index]?.trim() ?? ''))) return false;
    if (!fields.every(isBlank)) return true;
    const fits = (column: ColumnModel | undefined, index: number): boolean =>
      column === undefined || column.nullable || (isText(column) && fields[index] !== null);
    if (fields.length < this.width || fields.every((field) => field === null) || !columns.every(fits)) return false;
    if (this.width === 1) return true;
    throw fileError({ path: this.path, line }, 'this may be an empty row or a row of blank text; remove it');
  }

  private readRow({ line, fields }: CsvRecord, readers: Readers): FileRow {
    const { path } = this;
    const { columns, names } = this.header;
    if (fields.length !== columns.length) this.checkLength(line, fields);
    const values: Record<string, unknown> = {};
    let index = 0;
    try {
      for (; index < columns.length; index++) {
        const read = readers[index];
        if (read !== undefined) values[columns[index]!.name] = read(fields[index]);
        else if (names[index] === '' && !isBlank(fields[index]))
          throw new ValueError(`${excerpt(fields[index]!)} stands under no name in the header`);
      }
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      throw fileError({ path, line, column: columns[index]?.name ?? String(index + 1) }, error.message);
    }
    return { line, values };
  }

  /** A longer row is refused even if it ends in empty fields, which an unquoted separator may have pushed there. */
  private checkLength(line: number, fields: Fields): void {
    const expected = this.header.columns.length;
    if (fields.length >= this.width && fields.length < expected) return;
    const hint =
      fields.length > expected ? `; a field with ${excerpt(this.header.layout.separator)} in it must be in quotes` : '';
    throw fileError(
      { path: this.path, line },
      `the header has ${expected} fields and this row has ${fields.length}${hint}`,
    );
  }
}

function isBlank(field: string | null | undefined): boolean {
  return field === null || field === undefined || field.trim() === '';
}
