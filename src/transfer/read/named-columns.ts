import type { Generated } from '../../client/writes/generated.ts';
import type { Cell } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { excerpt, fileError, type Place } from '../file-error.ts';
import { nameFinder } from '../names.ts';
import { absentCell } from './records.ts';

/** The columns of a file that names them once for all its rows. */
export class NamedColumns {
  /** The table's column for each name. An empty name, or an ignored one, has none. */
  readonly columns: readonly (ColumnModel | undefined)[];
  private readonly absent: readonly ColumnModel[];
  private readonly extra: readonly string[];

  constructor(table: TableModel, names: readonly string[], ignoreUnknown: boolean, place: Place) {
    const columns = (this.columns = names.map(nameFinder(table.columns)));
    this.absent = table.columns.filter((column) => !columns.includes(column));
    const unknown = names.filter((name, at) => name !== '' && columns[at] === undefined);
    // Beside all of the table's columns, another name cannot be one of them misspelt.
    if (unknown.length > 0 && this.absent.length > 0 && !ignoreUnknown)
      throw fileError(place, unknownColumn(table, unknown[0]));
    this.extra = ignoreUnknown ? [] : unknown;
    const repeated = columns.find((column, at) => column !== undefined && columns.indexOf(column) < at);
    if (repeated !== undefined) throw fileError(place, `the header names ${repeated.name} twice`);
    const missing = this.absent.filter(({ nullable, fallback }) => !nullable && fallback === undefined);
    if (missing.length > 0)
      throw fileError(place, `the header lacks ${listNames(missing)}, which ${table.name} requires`);
  }

  get notes(): string[] {
    const { absent, extra } = this;
    if (extra.length > 0) return [`leaving out ${extra.map(excerpt).join(', ')}, for which the table has no column`];
    return absent.length === 0 ? [] : [`using the default or null for ${listNames(absent)}, which the header lacks`];
  }

  fillAbsent(row: Cell[], generated: Generated): void {
    const { absent } = this;
    for (let at = 0; at < absent.length; at++) row[absent[at].index] = absentCell(absent[at], generated)!;
  }
}

export function unknownColumn({ name, columns }: TableModel, unknown: string): string {
  return `${name} has no column ${excerpt(unknown)}, only ${listNames(columns)}; rename it, or pass --ignore-unknown`;
}

export function listNames(columns: readonly ColumnModel[]): string {
  return columns.map(({ name }) => name).join(', ');
}
