import { CsvError, parse } from 'csv-parse/sync';
import type { ColumnModel, TableModel } from '../schema/model.ts';
import { readText, type Layout } from './csv-records.ts';
import { excerpt, fileError } from './file-error.ts';
import { nameFinder } from './names.ts';

export interface Header {
  readonly layout: Layout;
  readonly names: readonly string[];
  /** The table's column for each field. A field with no name has none. */
  readonly columns: readonly (ColumnModel | undefined)[];
  /** The fields of the lines above the header. */
  readonly above: readonly (readonly string[])[];
}

const SEPARATORS = [',', ';', '\t', '|'];
const SEARCHED_LINES = 50;
const SEARCHED_CHARACTERS = 256 * 1024;

/** Takes as the header the line, under the separator, that names the most columns of the table. */
export async function readHeader(path: string, table: TableModel): Promise<Header> {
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
  const problem = headerProblem(table, names, columns);
  if (problem !== undefined) throw fileError({ path, line: index + 1 }, problem);

  const above = lines.slice(0, index);
  const firstRow = lines.slice(index + 1).find((line) => splitLine(line, separator).some(Boolean)) ?? '';
  const padded = isPadded(lines[index], separator) && isPadded(firstRow, separator);
  const layout = { separator, padded, headerLine: index + 1, offset: above.join('').length };
  return { layout, names, columns, above: above.map((line) => splitLine(line, separator)) };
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

/** Whether a space stands beside every separator, as in `1, Oslo` or in aligned columns. */
function isPadded(line: string, separator: string): boolean {
  const fields = line.replace(/"[^"]*(?:"|$)/g, '"').split(separator);
  const spaced = (field: string, index: number): boolean => /^\s|^$/.test(field) || fields[index].endsWith(' ');
  return fields.length > 1 && fields.slice(1).every(spaced);
}

function headerProblem(
  table: TableModel,
  names: readonly string[],
  columns: readonly (ColumnModel | undefined)[],
): string | undefined {
  for (const [index, column] of columns.entries()) {
    if (column === undefined && names[index] !== '') {
      return `${table.name} has no column ${excerpt(names[index])}; it has ${listNames(table.columns)}`;
    }
    if (column !== undefined && columns.indexOf(column) < index) return `the header names ${column.name} twice`;
  }
  const missing = table.columns.filter(
    (column) => !column.nullable && column.fallback === undefined && !columns.includes(column),
  );
  return missing.length === 0 ? undefined : `the header lacks ${listNames(missing)}, which ${table.name} requires`;
}

function listNames(columns: readonly ColumnModel[]): string {
  return columns.map(({ name }) => name).join(', ');
}
