import { fileError } from '../file-error.ts';
import type { Header } from './csv-header.ts';
import type { DataFile } from './data-file.ts';
import type { Reading } from './records.ts';
import { CHARACTER, endsLine, TextRecords } from './text-records.ts';

export const QUOTING = { bare: 0, quoted: 1, doubled: 2 } as const;
export const MISPLACED_QUOTE = 'a field with a quote in it must be in quotes, with that quote doubled';

const { quote: QUOTE, lineFeed: LINE_FEED, return: RETURN, space: SPACE, tab: TAB } = CHARACTER;

/** Finds the fields of RFC 4180 records, whose lines may end in any way. */
export abstract class CsvScanner extends TextRecords {
  protected readonly header: Header;
  protected count: number = 0;
  /** For each field, inside any quotes. */
  protected readonly starts: number[] = [];
  protected readonly ends: number[] = [];
  protected readonly quotings: number[] = [];
  /** The first field with a misplaced quote, or -1. */
  protected misquoted: number = -1;
  private readonly separator: number;

  constructor(file: DataFile, reading: Reading, header: Header) {
    super(file, reading);
    this.header = header;
    this.separator = header.separator.charCodeAt(0);
  }

  /** Moves to the next record, if all of it has been read. */
  protected scan(): boolean {
    const { source, separator, starts, ends, quotings } = this;
    const { length } = source;
    const { padded } = this.header;
    let at = this.resumeAt;
    if (at >= length) return false;
    let count = 0;
    let breaks = 0;
    let misquoted = -1;
    let code = 0;
    for (; ; at++) {
      if (padded) at = this.pastPadding(at);
      let start = at;
      let end = -1;
      let quoting: number = QUOTING.bare;
      if (at < length && source.charCodeAt(at) === QUOTE) {
        quoting = QUOTING.quoted;
        for (start = ++at; at < length; at++) {
          code = source.charCodeAt(at);
          if (code > QUOTE) continue;
          if (code !== QUOTE) breaks += endsLine(source, at, code) ? 1 : 0;
          else if (at + 1 === length || source.charCodeAt(at + 1) !== QUOTE) break;
          else [quoting, at] = [QUOTING.doubled, at + 1];
        }
        if (at === length) return this.isLast && this.refuse(count, 'a quote opens here and never closes');
        end = at++;
        if (padded) at = this.pastPadding(at);
      }
      const tail = at;
      for (; at < length; at++) {
        code = source.charCodeAt(at);
        if (code === separator) break;
        if (code > QUOTE) continue;
        if (code === LINE_FEED || code === RETURN) break;
        if (code === QUOTE && misquoted < 0) misquoted = count;
      }
      if (end < 0) end = padded ? this.beforePadding(start, at) : at;
      else if (at > tail && misquoted < 0) misquoted = count;
      // Fields past the header's are only counted.
      if (count <= this.header.names.length) {
        starts[count] = start;
        ends[count] = end;
        quotings[count] = quoting;
      }
      count++;
      if (at === length || code !== separator) break;
    }
    // A line feed may yet follow a carriage return.
    if (at + 1 >= length && !this.isLast) return false;
    // Over several lines, a stray quote may have swallowed good records.
    if (misquoted >= 0 && breaks > 0) this.refuse(misquoted, MISPLACED_QUOTE);
    this.count = count;
    this.misquoted = misquoted;
    this.start = this.resumeAt;
    this.end = at;
    this.line = this.resumeLine;
    this.resumeAt = at + (code === RETURN && !endsLine(source, at, code) ? 2 : 1);
    this.resumeLine += breaks + 1;
    return true;
  }

  protected field(index: number): string {
    const text = this.source.slice(this.starts[index], this.ends[index]);
    return this.quotings[index] === QUOTING.doubled ? text.replaceAll('""', '"') : text;
  }

  private refuse(field: number, cause: string): never {
    throw fileError({ path: this.file.path, line: this.resumeLine, column: this.header.names[field] }, cause);
  }

  private pastPadding(at: number): number {
    while (at < this.source.length && this.isPadding(at)) at++;
    return at;
  }

  private beforePadding(start: number, end: number): number {
    while (end > start && this.isPadding(end - 1)) end--;
    return end;
  }

  private isPadding(at: number): boolean {
    const code = this.source.charCodeAt(at);
    return code === SPACE || (code === TAB && code !== this.separator);
  }
}
