import { isUtf8 } from 'node:buffer';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { LIMITS } from '../../base/limits.ts';
import type { Cell } from '../../schema/cell.ts';
import { fileError, type Place } from '../file-error.ts';
import type { DataFile } from './data-file.ts';
import { type Reading, type Records, type Stretch, WHOLE_FILE } from './records.ts';

export const CHARACTER = {
  tab: 0x09,
  lineFeed: 0x0a,
  return: 0x0d,
  space: 0x20,
  quote: 0x22,
  comma: 0x2c,
  colon: 0x3a,
  openBracket: 0x5b,
  backslash: 0x5c,
  closeBracket: 0x5d,
  openBrace: 0x7b,
  closeBrace: 0x7d,
} as const;

const HEAD_CHARACTERS = 256 * 1024;
const LINE_BREAK = /\r\n|\n|\r/g;

/** The records of a text file, found where they lie in its text, so that a number never becomes a string. */
export abstract class TextRecords implements Records {
  protected readonly file: DataFile;
  protected readonly reading: Reading;
  /** What has been read and not yet passed. It begins with a record, or between two. */
  protected source: string = '';
  protected isLast: boolean = false;
  /** Where the present record starts and ends, and its first line. */
  protected start: number = 0;
  protected end: number = 0;
  protected line: number = 0;
  /** Where to look for the next record, and that place's line. */
  protected resumeAt: number = 0;
  protected resumeLine: number = 1;

  constructor(file: DataFile, reading: Reading) {
    this.file = file;
    this.reading = reading;
  }

  abstract next(): boolean;
  abstract fill(row: Cell[]): void;
  abstract place(): Place;

  get heldCharacters(): number {
    return this.source.length;
  }

  text(): string {
    return this.source.slice(this.start, this.end);
  }

  /** Feeds itself the text that follows `preamble`, which is how the file begins. */
  async *over(preamble: string): AsyncGenerator<Records> {
    const { stretch, onBytes } = this.reading;
    const passed = stretch.start === 0 ? preamble : '';
    let toSkip = passed.length;
    this.resumeLine += passed.match(LINE_BREAK)?.length ?? 0;
    let [pieces, length, wanted]: [string[], number, number] = [[], 0, 0];
    for await (const chunk of readText(this.file, stretch, onBytes)) {
      pieces.push(chunk.slice(toSkip));
      toSkip = Math.max(0, toSkip - chunk.length);
      if ((length += chunk.length) < wanted) continue;
      yield this.feed(pieces, false);
      pieces = [this.source.slice(this.resumeAt)];
      length = pieces[0].length;
      // A long record is scanned again only once its text has doubled.
      wanted = Math.min(2 * length, LIMITS.writeBytes + 1);
      if (length <= LIMITS.writeBytes) continue;
      const cause = `the row is longer than ${LIMITS.writeBytes} bytes, or a quote never closes`;
      throw fileError({ path: this.file.path, line: this.resumeLine }, cause, 'LIMIT_EXCEEDED');
    }
    yield this.feed(pieces, true);
  }

  protected feed(pieces: readonly string[], isLast: boolean): this {
    this.source = pieces.join('');
    this.isLast = isLast;
    this.resumeAt = 0;
    return this;
  }
}

/** Enough of a file's beginning to tell its layout. */
export async function readHead(file: DataFile): Promise<string> {
  let head = '';
  for await (const chunk of readText(file, WHOLE_FILE)) {
    head += chunk;
    if (head.length >= HEAD_CHARACTERS) break;
  }
  return head;
}

/** Whether a line ends with this character, which is not so for the first of CRLF. */
export function endsLine(source: string, at: number, code: number): boolean {
  return code === CHARACTER.lineFeed || (code === CHARACTER.return && !source.startsWith('\n', at + 1));
}

async function* readText(file: DataFile, stretch: Stretch, onBytes?: Reading['onBytes']): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: stretch.start > 0 });
  try {
    for await (const chunk of file.chunks(stretch, onBytes)) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    const place = { path: file.path, line: await firstLineNotUtf8(file) };
    throw fileError(place, 'this is not UTF-8 text; save the file in UTF-8');
  }
}

async function firstLineNotUtf8(file: DataFile): Promise<number> {
  const input = Readable.from(file.chunks(), { objectMode: false }).setEncoding('latin1');
  let line = 1;
  for await (const bytes of createInterface({ input, crlfDelay: Infinity })) {
    if (!isUtf8(Buffer.from(bytes, 'latin1'))) break;
    line++;
  }
  input.destroy();
  return line;
}
