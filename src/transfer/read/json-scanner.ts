import { excerpt, fileError } from '../file-error.ts';
import type { DataFile } from './data-file.ts';
import type { Reading } from './records.ts';
import { CHARACTER, endsLine, TextRecords } from './text-records.ts';

export const TOKEN = { bare: 0, string: 1, escaped: 2, nested: 3 } as const;

/** How a file lays its objects out: one a line, one after another, in an array, or in an object's only array. */
export type JsonLayout = 'lines' | 'sequence' | 'array' | 'wrapped';

/** What may come next between the objects of an array. */
type Expecting = 'first' | 'object' | 'comma' | 'brace' | 'nothing';

const {
  quote: QUOTE,
  space: SPACE,
  comma: COMMA,
  openBrace: OPEN,
  closeBrace: CLOSE,
  backslash: BACKSLASH,
} = CHARACTER;
const { openBracket: OPEN_ARRAY, closeBracket: CLOSE_ARRAY, lineFeed: LINE_FEED, return: RETURN } = CHARACTER;
const LINE_END = /[\r\n]/g;
const RAN_OUT = new SyntaxError('the file ends within a row');

/**
 * Finds the members of each object, and leaves their values as text, since `JSON.parse` would round long numbers and
 * hide a name that is given twice. Whoever uses a value checks it.
 */
export abstract class JsonScanner extends TextRecords {
  protected count: number = 0;
  /** For each member. Objects mostly have the names of the one before, so those are kept, with their quotes. */
  protected readonly names: string[] = [];
  protected readonly starts: number[] = [];
  protected readonly ends: number[] = [];
  protected readonly tokens: number[] = [];
  /** Why the present line is no object, if it is none. */
  protected fault: string | undefined = undefined;
  protected readonly layout: JsonLayout;
  private readonly inArray: boolean;
  private expecting: Expecting;
  private at: number = 0;
  private breaks: number = 0;

  constructor(file: DataFile, reading: Reading, layout: JsonLayout) {
    super(file, reading);
    this.layout = layout;
    this.inArray = layout === 'array' || layout === 'wrapped';
    this.expecting = this.inArray && reading.stretch.start === 0 ? 'first' : 'object';
  }

  /** Told when the member at `index` has another name than before. */
  protected abstract renamed(index: number): void;

  /** Moves to the next object, if all of it has been read. */
  protected scan(): boolean {
    if (!this.findObject()) return false;
    this.at = this.resumeAt;
    this.breaks = 0;
    this.fault = undefined;
    try {
      this.scanObject();
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      if (error === RAN_OUT && !this.isLast) return false;
      if (this.layout !== 'lines') this.refuse(error.message, error === RAN_OUT ? 0 : this.breaks);
      LINE_END.lastIndex = this.resumeAt;
      const lineEnd = LINE_END.exec(this.source)?.index;
      if (lineEnd === undefined && !this.isLast) return false;
      [this.at, this.breaks, this.fault] = [lineEnd ?? this.source.length, 0, error.message];
    }
    this.start = this.resumeAt;
    this.end = this.resumeAt = this.at;
    this.line = this.resumeLine;
    this.resumeLine += this.breaks;
    if (this.inArray) this.expecting = 'comma';
    return true;
  }

  /** Passes what stands between two objects. */
  private findObject(): boolean {
    const { source } = this;
    // A line feed may yet follow a carriage return.
    for (const end = source.length - (this.isLast ? 0 : 1); this.resumeAt < end; this.resumeAt++) {
      const code = source.charCodeAt(this.resumeAt);
      const { expecting } = this;
      if (isSpace(code)) this.resumeLine += endsLine(source, this.resumeAt, code) ? 1 : 0;
      else if (expecting === 'object' || (expecting === 'first' && code !== CLOSE_ARRAY)) return true;
      else this.expecting = this.after(code);
    }
    const isCut = this.reading.stretch.end < Infinity;
    if (this.isLast && this.inArray && this.expecting !== (isCut ? 'object' : 'nothing'))
      this.refuse('the file ends before its array of rows does', 0);
    return false;
  }

  private after(code: number): Expecting {
    const { expecting } = this;
    const isOpen = expecting === 'comma' || expecting === 'first';
    if (isOpen && code === COMMA) return 'object';
    if (isOpen && code === CLOSE_ARRAY) return this.layout === 'wrapped' ? 'brace' : 'nothing';
    if (expecting === 'brace' && code === CLOSE) return 'nothing';
    this.at = this.resumeAt;
    return this.refuse(this.unexpected(isOpen ? 'a comma or ] after a row' : 'nothing after the rows').message, 0);
  }

  private scanObject(): void {
    const { source, names } = this;
    this.pass(OPEN, 'a row, which is an object such as {"id": 1}');
    let count = 0;
    for (let isMore = this.peek() !== CLOSE; isMore; count++) {
      if (this.peek() !== QUOTE) throw this.unexpected('a name in double quotes');
      const start = this.at;
      if (count < names.length && source.startsWith(names[count], start)) this.at += names[count].length;
      else {
        this.passString();
        names[count] = source.slice(start, this.at);
        this.renamed(count);
      }
      this.pass(CHARACTER.colon, 'a colon');
      const first = this.peek();
      this.starts[count] = this.at;
      if (first === QUOTE) this.tokens[count] = this.passString();
      else this.tokens[count] = first === OPEN || first === OPEN_ARRAY ? this.passNested() : this.passBare();
      this.ends[count] = this.at;
      isMore = this.peek() === COMMA;
      if (isMore) this.at++;
    }
    this.pass(CLOSE, 'a comma or }');
    this.count = count;
  }

  /** The next character that is no space. */
  private peek(): number {
    const { source } = this;
    for (; this.at < source.length; this.at++) {
      const code = source.charCodeAt(this.at);
      if (code > SPACE || !isSpace(code)) return code;
      if (!endsLine(source, this.at, code)) continue;
      if (this.layout === 'lines') throw new SyntaxError('the line ends within its row');
      this.breaks++;
    }
    throw RAN_OUT;
  }

  private pass(code: number, wanted: string): void {
    if (this.peek() !== code) throw this.unexpected(wanted);
    this.at++;
  }

  private passString(): number {
    const { source } = this;
    let token: number = TOKEN.string;
    for (let at = this.at + 1; at < source.length; at++) {
      const code = source.charCodeAt(at);
      if (code === QUOTE) {
        this.at = at + 1;
        return token;
      }
      if (code === BACKSLASH) [token, at] = [TOKEN.escaped, at + 1];
      else if (code < SPACE) throw new SyntaxError('a string is not closed, or has an unescaped control character');
    }
    throw RAN_OUT;
  }

  private passNested(): number {
    let depth = 0;
    do {
      const code = this.peek();
      if (code === QUOTE) this.passString();
      else this.at++;
      if (code === OPEN || code === OPEN_ARRAY) depth++;
      else if (code === CLOSE || code === CLOSE_ARRAY) depth--;
    } while (depth > 0);
    return TOKEN.nested;
  }

  private passBare(): number {
    const { source } = this;
    let { at } = this;
    for (; at < source.length; at++) {
      const code = source.charCodeAt(at);
      if (code === COMMA || code === CLOSE || code <= QUOTE) break;
    }
    if (at === this.at) throw this.unexpected('a value');
    this.at = at;
    return TOKEN.bare;
  }

  private unexpected(wanted: string): SyntaxError {
    return new SyntaxError(`expected ${wanted}, got ${excerpt(this.source.slice(this.at, this.at + 20))}`);
  }

  private refuse(cause: string, linesOn: number): never {
    throw fileError({ path: this.file.path, line: this.resumeLine + linesOn }, cause);
  }
}

function isSpace(code: number): boolean {
  return code === SPACE || code === LINE_FEED || code === RETURN || code === CHARACTER.tab;
}
