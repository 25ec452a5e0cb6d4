import type { Cell } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { ValueError } from '../../schema/values.ts';
import { excerpt, fileError, type Place } from '../file-error.ts';
import { nameFinder } from '../names.ts';
import { Ambiguity } from './convention.ts';
import type { DataFile } from './data-file.ts';
import { FieldReader, parseJson, spellingsOf } from './field-values.ts';
import { type JsonLayout, JsonScanner, TOKEN } from './json-scanner.ts';
import { unknownColumn } from './named-columns.ts';
import { absentCell, type FileFormat, type FormatReader, type Reading } from './records.ts';
import { readHead } from './text-records.ts';

const ARRAY = /^\s*\[/;
const WRAPPED = /^\s*\{\s*"([^"\\]*)"\s*:\s*\[(?=\s*[{\]])/;
const TWO_LINES = /^\s*\{.*\}[ \t]*[\r\n]+\{/;
const INDENTED = /^\s*\{[ \t]*[\r\n]+\s*"/;
/** Python writes the words that are no JSON. */
const BARE_VALUE = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|NaN|-?Infinity)$/;
const [MINUS, NINE] = [0x2d, 0x39];

/** Objects whose names are a table's columns. What the file holds decides its layout, and `isLined` only a doubt. */
export async function openJson(
  table: TableModel,
  file: DataFile,
  format: FileFormat,
  isLined: boolean,
): Promise<FormatReader> {
  const head = await readHead(file);
  if (!isLined && head.trim() === '') throw fileError(file, 'the file is empty; a file with no rows holds []');
  const [layout, preamble = ''] = layoutOf(table, head, isLined);
  return {
    notes: head === '' ? ['the file is empty, so it has no rows'] : [],
    cuts: layout === 'lines' ? /\n/ : layout === 'sequence' ? 'nowhere' : /\}\s*,(?=\s*\{)/,
    records: (reading) => new JsonRecords(file, reading, layout, table, format).over(preamble),
  };
}

function layoutOf({ columns }: TableModel, head: string, isLined: boolean): [JsonLayout, preamble?: string] {
  const array = ARRAY.exec(head);
  if (array !== null) return ['array', array[0]];
  if (TWO_LINES.test(head)) return ['lines'];
  const wrapped = WRAPPED.exec(head);
  if (wrapped !== null && !isLined && nameFinder(columns)(wrapped[1]) === undefined) return ['wrapped', wrapped[0]];
  return [isLined && !INDENTED.test(head) ? 'lines' : 'sequence'];
}

/** How to read the members that name one column. */
interface Member {
  readonly column: ColumnModel;
  readonly strings: FieldReader;
  /** A JSON number has a decimal point, whatever the file's strings have. */
  readonly numbers: FieldReader;
  readonly isNumeric: boolean;
  /** The last record that gave it. */
  givenIn: number;
}

class JsonRecords extends JsonScanner {
  private readonly table: TableModel;
  private readonly format: FileFormat;
  private readonly members: readonly Member[];
  private readonly findColumn: (name: string) => ColumnModel | undefined;
  /** For each position in an object: its member, null for a name that is ignored, or undefined until it is known. */
  private readonly resolved: (Member | null | undefined)[] = [];
  private number: number = 0;
  private faulty: string | undefined = undefined;

  constructor(file: DataFile, reading: Reading, layout: JsonLayout, table: TableModel, format: FileFormat) {
    super(file, reading, layout);
    const exact = spellingsOf({ decimal: 'point' });
    this.table = table;
    this.format = format;
    this.findColumn = nameFinder(table.columns);
    this.members = table.columns.map((column) => ({
      column,
      strings: new FieldReader(column, reading.spellings),
      numbers: new FieldReader(column, exact),
      isNumeric: ['int', 'bigint', 'float', 'decimal'].includes(column.type.kind),
      givenIn: 0,
    }));
  }

  next(): boolean {
    this.faulty = undefined;
    if (!this.scan()) return false;
    this.number++;
    return true;
  }

  fill(row: Cell[]): void {
    const { count, number, members } = this;
    if (this.fault !== undefined) throw new ValueError(this.fault);
    let given = 0;
    for (let at = 0; at < count; at++) {
      const known = this.resolved[at];
      const member = known === undefined ? this.resolve(at) : known;
      if (member === null) continue;
      this.faulty = member.column.name;
      if (member.givenIn === number) throw new ValueError('the row names it twice');
      member.givenIn = number;
      row[member.column.index] = this.cellOf(member, at);
      given++;
    }
    if (given < members.length) this.fillAbsent(row);
  }

  /** An array may have all its rows on one line. */
  place(): Place {
    const row = this.layout === 'lines' ? undefined : this.number;
    return { path: this.file.path, line: this.line, row, column: this.faulty };
  }

  protected override renamed(index: number): void {
    this.resolved[index] = undefined;
  }

  private resolve(at: number): Member | null {
    this.faulty = undefined;
    const name = parseJson(this.names[at]) as string;
    const column = this.findColumn(name);
    // Rejecting such rows would only hide that the option is needed.
    if (column === undefined && !this.format.ignoreUnknown) throw new Ambiguity(unknownColumn(this.table, name));
    return (this.resolved[at] = column === undefined ? null : this.members[this.table.columns.indexOf(column)]);
  }

  private cellOf({ column, strings, numbers, isNumeric }: Member, at: number): Cell {
    const { source } = this;
    const start = this.starts[at];
    const end = this.ends[at];
    const token = this.tokens[at];
    const isJson = column.type.kind === 'json';
    if (token === TOKEN.string && !isJson && !this.format.nullText) return strings.read(source, start + 1, end - 1);
    const first = source.charCodeAt(start);
    if (isNumeric && first >= MINUS && first <= NINE) return numbers.read(source, start, end);
    const text = source.slice(start, end);
    if (text === 'null') return strings.missing();
    if (isJson) return strings.spelled(text);
    if (token === TOKEN.nested) throw new ValueError(`${excerpt(text)} is nested, which only a json column can hold`);
    if (token !== TOKEN.bare) return strings.spelledOrNull(parseJson(text) as string, this.format.nullText);
    if (!BARE_VALUE.test(text)) throw new ValueError(`${excerpt(text)} is not a JSON value`);
    return numbers.spelled(text);
  }

  private fillAbsent(row: Cell[]): void {
    for (const { column, givenIn } of this.members) {
      if (givenIn === this.number) continue;
      const cell = absentCell(column, this.reading.generated);
      this.faulty = column.name;
      if (cell === undefined) throw new ValueError(`the row lacks it, and ${this.table.name} requires it`);
      row[column.index] = cell;
    }
  }
}
