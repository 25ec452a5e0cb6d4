import { GridError } from '../../../base/errors.ts';
import { describeRow } from '../../../client/link/call-error.ts';
import type { Cell } from '../../../schema/cell.ts';
import type { TableModel } from '../../../schema/model.ts';
import { isLive, takesNull } from '../../../schema/standing.ts';
import { ValueError } from '../../../schema/values.ts';
import { Gap } from '../source.ts';
import { columnOf, keyOf, type SourceColumn, type SourceTable } from './catalog.ts';
import { cellReader } from './cells.ts';
import type { Tuple } from './pgoutput.ts';

/** A table's columns at some time, by name and number. */
type Layout = readonly (readonly [name: string, number: number])[];

/** A table of the source as it was last seen, and where it goes in the grid. */
export interface FollowedTable extends SourceTable {
  readonly position: number;
  /** The grid's column for each of the source's, by its number. */
  readonly places: Readonly<Record<number, number | undefined>>;
  /** The log may be behind the catalog, and name the columns as they were. The latest comes first. */
  readonly layouts: readonly Layout[];
}

/** What a cluster remembers of its source. */
export interface Details {
  readonly identity: string;
  readonly name: string;
  readonly slot: string;
  readonly wanted: readonly string[] | undefined;
  readonly tables: readonly FollowedTable[];
  /** See `readTies`. */
  readonly ties: readonly string[];
}

const KEPT_LAYOUTS = 16;

/** Matches columns that were not matched before by their names. The grid may leave some out, but have no others. */
export function bind(source: SourceTable, table: TableModel, before: FollowedTable | undefined): FollowedTable {
  const places: Record<number, number | undefined> = {};
  for (const { number, name } of source.columns) {
    const known = before?.places[number];
    places[number] = known !== undefined && isLive(table.columns[known]) ? known : table.columnByName.get(name)?.index;
  }
  const filled = Object.values(places);
  const stray = table.columns.find((column) => isLive(column) && !filled.includes(column.index));
  if (stray !== undefined) {
    const cure = 'drop it with firngrid schema push --allow-drop, and follow again';
    throw mismatch(`${table.name} has a column ${stray.name} that ${source.path} at the source has not; ${cure}`);
  }
  const key = keyOf(source)!;
  if (key.length !== table.key.length || !key.every((number) => table.key.includes(places[number]!))) {
    const names = key.map((number) => columnOf(source, number).name).join(', ');
    throw mismatch(`${table.name} has another key than ${source.path} at the source, whose key is (${names})`);
  }
  if (table.ttlColumn !== undefined) throw mismatch(`${table.name} has a ttl, but only the source may delete its rows`);
  const layout = source.columns.map(({ name, number }) => [name, number] as const);
  const earlier = (before?.layouts ?? []).filter((each) => JSON.stringify(each) !== JSON.stringify(layout));
  return { ...source, position: table.index, places, layouts: [layout, ...earlier].slice(0, KEPT_LAYOUTS) };
}

/** The numbers of the columns that the log names. They are a whole layout, or the start of one that then grew. */
export function numbersOf({ layouts, path }: FollowedTable, names: readonly string[]): number[] {
  const begins = (layout: Layout): boolean =>
    layout.length >= names.length && layout.slice(0, names.length).every(([name]) => names.includes(name));
  const fitting = layouts.filter(begins);
  const layout = fitting.find(({ length }) => length === names.length) ?? fitting.at(0);
  if (layout === undefined) throw new Gap(`${path} was altered more than once while it was not being watched`);
  const numbers = new Map(layout);
  return names.map((name) => numbers.get(name)!);
}

/** Turns the values of the columns with these numbers into a row of the grid. Its other cells are `absent`. */
export function rowReader<Absent extends null | undefined>(
  followed: FollowedTable,
  table: TableModel,
  numbers: readonly number[],
  absent: Absent,
): (values: Tuple) => (Cell | Absent)[] {
  const fields = numbers.flatMap((number, from) => {
    const column = table.columns[followed.places[number] ?? -1];
    if (column === undefined || !isLive(column)) return [];
    const source = columnOf(followed, number);
    return { from, to: column.index, source, read: cellReader(source, { ...column, nullable: takesNull(column) }) };
  });
  // With the key first, an error can name its row.
  fields.sort((left, right) => Number(table.key.includes(right.to)) - Number(table.key.includes(left.to)));
  const blank = table.columns.map((): Cell | Absent => absent);
  return (values) => {
    const row = blank.slice();
    let at = 0;
    try {
      for (; at < fields.length; at++) {
        const { from, to, read } = fields[at];
        const text = values[from];
        if (text !== undefined) row[to] = read(text);
      }
    } catch (error) {
      throw error instanceof ValueError ? unfit(table, row, fields[at].source, error) : error;
    }
    return row;
  };
}

function unfit(table: TableModel, row: readonly (Cell | undefined)[], column: SourceColumn, error: Error): GridError {
  const key = table.key.map((at) => row[at] ?? null);
  const place = key.includes(null) ? table.name : describeRow(table, key);
  const cure = 'correct it at the source, or give the cluster a schema that has the column as text or not at all';
  return new GridError(
    'INVALID_ROW',
    `${place} at the source: the grid cannot hold its ${column.name}: ${error.message}; ${cure}`,
  );
}

export function mismatch(message: string): GridError {
  return new GridError('SCHEMA_MISMATCH', message);
}
