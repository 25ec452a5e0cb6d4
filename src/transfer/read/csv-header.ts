import { CsvError, parse } from 'csv-parse/sync';
import type { TableModel } from '../../schema/model.ts';
import { fileError } from '../file-error.ts';
import { nameFinder } from '../names.ts';
import type { DataFile } from './data-file.ts';
import { listNames, NamedColumns } from './named-columns.ts';
import { readHead } from './text-records.ts';

export interface Header {
  readonly separator: string;
  /** Spaces around fields only line them up. */
  readonly padded: boolean;
  /** The text up to the first row. */
  readonly preamble: string;
  readonly names: readonly string[];
  readonly named: NamedColumns;
  /** Fields up to the last that has a name. */
  readonly width: number;
  /** The first name's first character, or -1. */
  readonly firstCode: number;
  /** Its writer quotes every field, so it had no way to write null. */
  readonly allQuoted: boolean;
  /** The fields of the lines above the header. */
  readonly above: readonly (readonly string[])[];
}

const SEPARATORS = [',', ';', '\t', '|'];
const SEARCHED_LINES = 50;

/** Takes as the header the line, under the separator, that names the most columns of the table. */
export async function readHeader(file: DataFile, table: TableModel, ignoreUnknown: boolean): Promise<Header> {
  const { path } = file;
  const head = await readHead(file);
  // Each with its line break.
  const lines = head.split(/(?<=\n|\r(?!\n))/, SEARCHED_LINES);
  const findColumn = nameFinder(table.columns);
  let best = { score: 0, index: 0, separator: '', namesAll: false };
  for (const [index, line] of lines.entries()) {
    for (const separator of SEPARATORS) {
      const found = splitLine(line, separator).flatMap((name) => findColumn(name) ?? []);
      const namesAll = new Set(found).size === table.columns.length;
      if (found.length > best.score) best = { score: found.length, index, separator, namesAll };
    }
    // Splitting the other lines in every way would take longer than reading a small file.
    if (best.namesAll) break;
  }
  const { score, index, separator } = best;
  if (score === 0) {
    const found = lines.some((line) => line.trim() !== '') ? 'no header found' : 'the file is empty';
    throw fileError(
      { path },
      `${found}; the first line must name columns of ${table.name}: ${listNames(table.columns)}`,
    );
  }

  const names = splitLine(lines[index], separator);
  const firstRow = lines.slice(index + 1).find((line) => splitLine(line, separator).some(Boolean)) ?? '';
  return {
    separator,
    padded: isPadded(lines[index], firstRow, separator),
    preamble: lines.slice(0, index + 1).join(''),
    names,
    named: new NamedColumns(table, names, ignoreUnknown, { path, line: index + 1 }),
    width: names.findLastIndex(Boolean) + 1,
    firstCode: names[0].codePointAt(0) ?? -1,
    allQuoted: isAllQuoted(head.slice(lines.slice(0, index).join('').length), separator),
    above: lines.slice(0, index).map((line) => splitLine(line, separator)),
  };
}

function splitLine(line: string, separator: string): string[] {
  try {
    return parse(line, { delimiter: separator, trim: true })[0] ?? [];
  } catch (error) {
    // A title need not be CSV, and a row need not end with its line.
    if (error instanceof CsvError) return [line];
    throw error;
  }
}

/** The text may be cut anywhere. */
function isAllQuoted(text: string, separator: string): boolean {
  if (!text.startsWith('"')) return false;
  const lines = text.replace(/"[^"]*(?:"|$)/g, '"').split(/[\r\n]+/);
  if (lines.length > 2) lines.pop();
  return lines.every((line) => line === '' || line.split(separator).every((field) => /^"+$/.test(field)));
}

/** Whether spaces follow the separators, as in `1, Oslo`, or fill the columns to one width. */
function isPadded(header: string, firstRow: string, separator: string): boolean {
  const [names, fields] = [header, firstRow].map((line) =>
    line
      .trimEnd()
      .replace(/"[^"]*(?:"|$)/g, (quoted) => '"'.repeat(quoted.length))
      .split(separator),
  );
  if (names.every((name) => name === name.trim())) return false;
  const spaced = [...names.slice(1), ...fields.slice(1)].every((field) => /^[\s"]|^$/.test(field));
  return spaced || names.slice(0, -1).every((name, index) => name.length === fields[index]?.length);
}
