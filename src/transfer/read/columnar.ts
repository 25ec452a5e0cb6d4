import { GridError, messageOf } from '../../base/errors.ts';
import type { Cell } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { fileError, type Place } from '../file-error.ts';
import { type DataFile, Parts } from './data-file.ts';
import { missingCell } from './field-values.ts';
import { NamedColumns } from './named-columns.ts';
import type { FileFormat, FormatReader, Reading, Records, Stretch } from './records.ts';
import { converter, type Converter, shownValue, type ValueType } from './typed-values.ts';

export interface SourceColumn {
  readonly name: string;
  /** Undefined for a type that no column can hold exactly. */
  readonly type: ValueType | undefined;
}

export interface ColumnBatch {
  readonly rows: number;
  /** Emptied once it has been read, so that it can be freed while the next batch is decoded. */
  readonly values: ArrayLike<unknown>[];
}

/** A file that stores batches of rows column by column. */
export interface ColumnSource {
  readonly columns: readonly SourceColumn[];
  /** Gives the columns that are `wanted`, in that order. */
  batches(parts: Parts, stretch: Stretch, wanted: readonly string[]): AsyncIterable<ColumnBatch>;
}

interface Pairing {
  readonly name: string;
  readonly type: ValueType;
  readonly column: ColumnModel;
}

export async function openColumnar(
  table: TableModel,
  file: DataFile,
  format: FileFormat,
  formatName: string,
  open: (file: DataFile) => Promise<ColumnSource>,
): Promise<FormatReader> {
  // The libraries throw anything at all on bytes that are not what they expect.
  const refuse = (error: unknown): never => {
    if (error instanceof GridError) throw error;
    throw fileError(file, `this cannot be read as ${formatName}: ${messageOf(error)}`);
  };
  const source = await open(file).catch(refuse);
  const names = source.columns.map(({ name }) => name);
  const named = new NamedColumns(table, names, format.ignoreUnknown ?? false, file);
  const pairings = source.columns.flatMap(({ name, type }, at): Pairing[] => {
    const column = named.columns[at];
    if (column === undefined) return [];
    if (type !== undefined) return [{ name, type, column }];
    throw fileError({ path: file.path, column: name }, `no column can hold its ${formatName} type; cast it to text`);
  });
  const wanted = pairings.map(({ name }) => name);
  return {
    notes: named.notes,
    cuts: 'anywhere',
    async *records(reading) {
      const records = new ColumnRecords(file, reading, named, pairings, format);
      const parts = new Parts(file, reading.onBytes);
      try {
        for await (const batch of source.batches(parts, reading.stretch, wanted)) yield* records.over(batch);
      } catch (error) {
        refuse(error);
      } finally {
        await parts.close();
      }
    },
  };
}

/** A batch may hold millions of rows, and other work must get its turns. */
const ROWS_A_TURN = 8192;

class ColumnRecords implements Records {
  readonly heldCharacters: number = 0;
  private readonly file: DataFile;
  private readonly reading: Reading;
  private readonly named: NamedColumns;
  private readonly pairings: readonly Pairing[];
  private readonly converters: readonly Converter[];
  private values: ColumnBatch['values'] = [];
  private at: number = 0;
  private last: number = 0;
  private number: number = 0;
  private field: number = -1;

  constructor(file: DataFile, reading: Reading, named: NamedColumns, pairings: readonly Pairing[], format: FileFormat) {
    this.file = file;
    this.reading = reading;
    this.named = named;
    this.pairings = pairings;
    this.converters = pairings.map(({ type, column }) => converter(type, column, reading.spellings, format.nullText));
  }

  *over({ rows, values }: ColumnBatch): Generator<Records> {
    if (values.some(({ length }) => length !== rows)) throw new Error('its columns differ in length');
    this.values = values;
    for (this.at = -1; this.at < rows - 1;) {
      this.last = Math.min(this.at + ROWS_A_TURN, rows - 1);
      yield this;
    }
    values.length = 0;
  }

  next(): boolean {
    if (this.at === this.last) return false;
    this.at++;
    this.number++;
    this.field = -1;
    return true;
  }

  fill(row: Cell[]): void {
    const { pairings, converters, values, at } = this;
    for (let field = 0; field < pairings.length; field++) {
      const { column } = pairings[field];
      const value = values[field][at];
      this.field = field;
      row[column.index] = value === null || value === undefined ? missingCell(column) : converters[field](value);
    }
    this.named.fillAbsent(row, this.reading.generated);
  }

  place(): Place {
    return { path: this.file.path, row: this.number, column: this.pairings[this.field]?.column.name };
  }

  text(): string {
    const shown = this.pairings.map(({ name, type }, field) => [name, shownValue(type, this.values[field][this.at])]);
    return JSON.stringify(Object.fromEntries(shown));
  }
}
