import { freshValues } from '../client/writes/generated.ts';
import { realClock } from '../platform/clock.ts';
import { realRandom } from '../platform/random.ts';
import type { Cell } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { ValueError } from '../schema/value-error.ts';
import { type Provenance, provenanceOf } from './export-record.ts';
import { fileError } from './file-error.ts';
import { parseFileName } from './file-names.ts';
import { openColumnar } from './read/columnar.ts';
import { openCsv } from './read/csv.ts';
import { DataFile, withParts } from './read/data-file.ts';
import { type Spellings, spellingsOf } from './read/field-values.ts';
import { openJson } from './read/json.ts';
import {
  type FileFormat,
  type FormatReader,
  type Reading,
  type Records,
  type Stretch,
  WHOLE_FILE,
} from './read/records.ts';

export type { FileFormat };

/** A smaller stretch is not worth a task. It is also well past where a header may stand. */
const LEAST_STRETCH_BYTES = 1024 * 1024;
const CUT_SEARCH_BYTES = 64 * 1024;
/** About how many bytes of text one compressed byte stands for. */
const COMPRESSION = 4;

/** A file, of any format, whose columns fit a table. One whose ending tells no format is CSV. */
export class TableFile {
  readonly table: TableModel;
  readonly data: DataFile;
  readonly provenance: Provenance;
  private readonly reader: FormatReader;
  private readonly format: FileFormat;

  /** Finding the `known` provenance reads all of an exported file, so whoever opens it again hands that in. */
  static async open(table: TableModel, path: string, format: FileFormat, known?: Provenance): Promise<TableFile> {
    const data = await DataFile.open(path);
    const name = parseFileName(path)?.format ?? 'csv';
    const provenance = known ?? (name === 'csv' || name === 'tsv' ? await provenanceOf(data) : 'foreign');
    const reader = await {
      csv: () => openCsv(table, data, format, provenance),
      tsv: () => openCsv(table, data, format, provenance),
      jsonl: () => openJson(table, data, format, true),
      json: () => openJson(table, data, format, false),
      parquet: async () =>
        openColumnar(table, data, format, 'Parquet', (await import('./read/parquet.ts')).openParquet),
      arrow: async () => openColumnar(table, data, format, 'Arrow', (await import('./read/arrow.ts')).openArrow),
    }[name]();
    return new TableFile(table, data, provenance, reader, format);
  }

  private constructor(
    table: TableModel,
    data: DataFile,
    provenance: Provenance,
    reader: FormatReader,
    format: FileFormat,
  ) {
    this.table = table;
    this.data = data;
    this.provenance = provenance;
    this.reader = reader;
    this.format = format;
  }

  /** The work of reading it, in bytes of text. */
  get weight(): number {
    const isCompressed = this.data.isGzipped || parseFileName(this.data.path)?.format === 'parquet';
    return this.data.bytes * (isCompressed ? COMPRESSION : 1);
  }

  /** What the user should know of how the file is read. */
  notes(): string[] {
    return this.reader.notes.map((note) => `${this.data.path}: ${note}`);
  }

  spellings(): Spellings {
    return spellingsOf(this.format, this.reader.separator);
  }

  records(reading: Partial<Reading> = {}): AsyncIterable<Records> {
    const {
      stretch = WHOLE_FILE,
      spellings = this.spellings(),
      generated = freshValues({ clock: realClock, random: realRandom }),
      onBytes,
    } = reading;
    return this.reader.records({ stretch, spellings, generated, onBytes });
  }

  /** Cuts the file into at most so many, which can be read side by side on the chance that they stand alone. */
  async stretches(most: number): Promise<Stretch[]> {
    const { data, reader } = this;
    if (data.isGzipped || reader.cuts === 'nowhere') return [WHOLE_FILE];
    const count = Math.min(most, Math.floor(this.weight / LEAST_STRETCH_BYTES));
    const starts = [0];
    for (let cut = 1; cut < count; cut++) {
      const from = Math.floor((data.bytes * cut) / count);
      const start = reader.cuts === 'anywhere' ? from : await cutAfter(data, from, reader.cuts);
      if (start !== undefined) starts.push(start);
    }
    return starts.map((start, at) => ({ start, end: starts[at + 1] ?? Infinity }));
  }
}

/** Gives the cursor's record its place, if the fault is the record's. */
export function placedError(records: Records, error: unknown): unknown {
  if (!(error instanceof ValueError)) return error;
  return fileError(records.place(), error.message, error.pastLimit ? 'LIMIT_EXCEEDED' : 'INVALID_ROW');
}

/** An array to fill with one record after another. */
export function blankRow(width: number): Cell[] {
  return Array.from({ length: width }, () => null);
}

async function cutAfter(data: DataFile, from: number, pattern: RegExp): Promise<number | undefined> {
  const match = pattern.exec((await withParts(data, (parts) => parts.read(from, CUT_SEARCH_BYTES))).toString('latin1'));
  return match === null ? undefined : from + match.index + match[0].length;
}
