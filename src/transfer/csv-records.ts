import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import { parse, type CsvError } from 'csv-parse';
import { LIMITS } from '../base/limits.ts';
import { fileError } from './file-error.ts';

/** Where a file's table starts and how its fields are written. */
export interface Layout {
  readonly separator: string;
  /** Spaces around fields only line them up. */
  readonly padded: boolean;
  readonly headerLine: number;
  /** Characters above the header. */
  readonly offset: number;
}

export interface CsvRecord {
  /** The line on which it starts. */
  readonly line: number;
  /** Null where the file has the null text, unquoted. */
  readonly fields: readonly (string | null)[];
}

/** Whole lines of a file, from byte `start` to byte `end` inclusive. One past the header counts its lines from 1. */
export interface Stretch {
  readonly start: number;
  readonly end: number;
}

export interface CsvSource {
  readonly path: string;
  readonly layout: Layout;
  readonly header: readonly string[];
  readonly nullText: string;
  readonly stretch: Stretch | undefined;
}

type Parsed = { readonly record: string[]; readonly raw: string } | { readonly error: CsvError };

const LINE_BREAK = /\r\n|\n|\r/g;
const MISPLACED_QUOTE = 'a field with a quote in it must be in quotes, with that quote doubled';
const CAUSES: Readonly<Partial<Record<CsvError['code'], string>>> = {
  CSV_QUOTE_NOT_CLOSED: 'a quote opens here and never closes',
  INVALID_OPENING_QUOTE: MISPLACED_QUOTE,
  CSV_INVALID_CLOSING_QUOTE: MISPLACED_QUOTE,
  CSV_NON_TRIMABLE_CHAR_AFTER_CLOSING_QUOTE: MISPLACED_QUOTE,
  CSV_MAX_RECORD_SIZE: `the row is longer than ${LIMITS.writeBytes} bytes, or a quote never closes`,
};

export async function* readText(
  path: string,
  onBytes?: (count: number) => void,
  stretch?: Stretch,
): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const chunk of createReadStream(path, stretch) as AsyncIterable<Buffer>) {
      onBytes?.(chunk.length);
      yield decoder.decode(chunk, { stream: true });
    }
    yield decoder.decode();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw fileError(
      { path, line: await firstLineNotUtf8(path) },
      'this is not UTF-8 text; save the file as CSV in UTF-8',
    );
  }
}

async function firstLineNotUtf8(path: string): Promise<number> {
  const input = createReadStream(path, 'latin1');
  let line = 1;
  for await (const bytes of createInterface({ input, crlfDelay: Infinity })) {
    if (!isUtf8(Buffer.from(bytes, 'latin1'))) break;
    line++;
  }
  input.destroy();
  return line;
}

/** The records below the header, as many at a time as are ready. */
export async function* readRecords(source: CsvSource, onBytes?: (count: number) => void): AsyncGenerator<CsvRecord[]> {
  const { path, layout, stretch } = source;
  const { offset, headerLine } = stretch?.start ? { offset: 0, headerLine: 0 } : layout;
  const parser = parse({
    delimiter: layout.separator,
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: layout.padded,
    raw: true,
    relax_column_count: true,
    max_record_size: LIMITS.writeBytes,
    // A stream's own error would overtake the records before it, and they are needed to count lines.
    skip_records_with_error: true,
    on_skip: (error): undefined => void parser.push({ error }),
  });
  // A failure to read reaches the loop below, since the pipeline destroys the parser with it.
  pipeline(dropCharacters(readText(path, onBytes, stretch), offset), parser, () => {});

  let line = headerLine || 1;
  for await (const first of parser as AsyncIterable<Parsed>) {
    const records: CsvRecord[] = [];
    for (let parsed: Parsed | null = first; parsed !== null; parsed = parser.read() as Parsed | null) {
      if ('error' in parsed) {
        yield records;
        const { code, message, index } = parsed.error;
        throw fileError({ path, line, column: source.header[index as number] }, CAUSES[code] ?? message);
      }
      if (line > headerLine) records.push({ line, fields: withNulls(parsed.record, parsed.raw, source) });
      line += parsed.raw.match(LINE_BREAK)?.length ?? 0;
    }
    yield records;
  }
}

async function* dropCharacters(chunks: AsyncIterable<string>, count: number): AsyncGenerator<string> {
  for await (const chunk of chunks) {
    if (chunk.length > count) yield chunk.slice(count);
    count = Math.max(0, count - chunk.length);
  }
}

/** csv-parse tells only its slow `cast` callback whether a field was quoted, so this asks the record's own text. */
function withNulls(fields: string[], raw: string, { nullText, layout }: CsvSource): (string | null)[] {
  if (!fields.includes(nullText)) return fields;
  const quoted = raw.includes(`"${nullText}"`) ? quotedFields(raw, layout.separator) : [];
  return fields.map((field, index) => (field === nullText && !quoted[index] ? null : field));
}

function quotedFields(raw: string, separator: string): boolean[] {
  const quoted = [false];
  let inside = false;
  for (const character of raw) {
    if (character === '"') {
      inside = !inside;
      quoted[quoted.length - 1] = true;
    } else if (character === separator && !inside) quoted.push(false);
  }
  return quoted;
}
