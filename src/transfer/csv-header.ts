import { CsvError, parse } from 'csv-parse/sync';
import type { ColumnModel, TableModel } from '../schema/model.ts';
import { readText, type Layout } from './csv-records.ts';
import { excerpt, fileError } from './file-error.ts';
import { nameFinder } from './names.ts';

export interface Header {
  readonly layout: Layout;
  readonly names: readonly string[];
  /** The table's column for each field. A field with no name, or an ignored one, has none. */
  readonly columns: readonly (ColumnModel | undefined)[];
  /** Its writer quotes every field, so it had no way to write null. */
  readonly allQuoted: boolean;
  /** The fields of the lines above the header. */
  readonly above: readonly (readonly string[])[];
}

const SEPARATORS = [',', ';', '\t', '|'];
const SEARCHED_LINES = 50;
const SEARCHED_CHARACTERS = 256 * 1024;

/** Takes as the header the line, under the separator, that names the most columns of the table. */
export async function readHeader(path: string, table: TableModel, ignoreUnknown: boolean): Promise<Header> {
  const lines = await firstLines(path);
  const findColumn = nameFinder(table.columns);
  let best = { score: 0, index: 0, separator: '' };
  for (const [index, line] of lines.entries()) {
    for (const separator of SEPARATORS) {
      const score = splitLine(line, separator).filter(findColumn).length;
      if (score > best.score) best = { score, index, separator };
    }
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
  const columns = names.map(findColumn);
  const unknown = names.find((name, field) => name !== '' && columns[field] === undefined);
  const problem =
    unknown === undefined || ignoreUnknown
      ? headerProblem(table, columns)
      : `${table.name} has no column ${excerpt(unknown)}, only ${listNames(table.columns)}; rename it, or pass --ignore-unknown`;
  if (problem !== undefined) throw fileError({ path, line: index + 1 }, problem);

  const above = lines.slice(0, index);
  const firstRow = lines.slice(index + 1).find((line) => splitLine(line, separator).some(Boolean)) ?? '';
  const padded = isPadded(lines[index], firstRow, separator);
  const layout = { separator, padded, headerLine: index + 1, offset: above.join('').length };
  const allQuoted = lines[index].trimEnd() === names.map((name) => `"${name}"`).join(separator);
  return { layout, names, columns, allQuoted, above: above.map((line) => splitLine(line, separator)) };
}

/** Each with its line break. */
async function firstLines(path: string): Promise<string[]> {
  let head = '';
  for await (const chunk of readText(path)) {
    head += chunk;
    if (head.length >= SEARCHED_CHARACTERS) break;
  }
  return head.split(/(?<=\n|\r(?!\n))/, SEARCHED_LINES);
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

function headerProblem(table: TableModel, columns: Header['columns']): string | undefined {
  const repeated = columns.find((column, index) => column !== undefined && columns.indexOf(column) < index);
  if (repeated !== undefined) return `the header names ${repeated.name} twice`;
  const missing = table.columns.filter(
    (column) => !column.nullable && column.fallback === undefined && !columns.includes(column),
  );
  return missing.length === 0 ? undefined : `the header lacks ${listNames(missing)}, which ${table.name} requires`;
}

function listNames(columns: readonly ColumnModel[]): string {
  return columns.map(({ name }) => name).join(', ');
}
