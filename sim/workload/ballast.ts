import type { Row, Table } from './tables.ts';

/** The row at this position of the table's ballast. It refers to ballast, and every third has a negative counter. */
export function ballastRow({ keys, ballast, references }: Table, at: number): Row {
  const row: Record<string, number | string> = {
    id: keys.length + at,
    tag: -1 - at,
    n: at % 3 === 0 ? -1 : 0,
    filler: String(at).padEnd(ballast!.fillerLength, '.'),
  };
  for (const { by, to } of references) row[by[0]] = to.keys.length + (at % to.ballast!.rows);
  return row;
}

export function ballastRows(table: Table): Row[] {
  return Array.from({ length: table.ballast?.rows ?? 0 }, (_, at) => ballastRow(table, at));
}
