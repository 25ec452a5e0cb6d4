import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import { Rows } from '../../storage/rows.ts';
import { hashCells } from '../../wire/hash.ts';
import { LIST, type Lists } from '../check/lists.ts';

/** Whether rows of a group of tables can refer to each other. */
export function isCyclic([first, ...others]: readonly TableModel[]): boolean {
  return others.length > 0 || first.references.some(({ to }) => to === first);
}

/** The rows of tables that lie on one cycle, in memory, numbered from 0 through the tables. Stamps are their origins. */
export class RowGraph {
  readonly size: number;
  private readonly members: readonly Rows[];
  private readonly starts: number[] = [0];

  constructor(lists: Lists, tables: readonly TableModel[]) {
    this.members = tables.map((table) => rowsOf(lists, table));
    for (const { size } of this.members) this.starts.push(this.starts.at(-1)! + size);
    this.size = this.starts.at(-1)!;
  }

  at(row: number): [rows: Rows, slot: number] {
    const member = this.starts.findLastIndex((start) => start <= row);
    return [this.members[member], row - this.starts[member] + 1];
  }

  /** A row's targets within the graph. */
  parentsOf(row: number): [parent: number, by: ReferenceModel][] {
    const [rows, slot] = this.at(row);
    return rows.table.references.flatMap((reference): [number, ReferenceModel][] => {
      const member = this.members.findIndex(({ table }) => table === reference.to);
      const key = rows.readColumns(slot, reference.columns);
      if (member < 0 || key.includes(null)) return [];
      const parent = this.members[member].find(key, this.members[member].keyPositions);
      return parent === 0 ? [] : [[this.starts[member] + parent - 1, reference]];
    });
  }
}

/** Of rows with one key, the first in the files. */
function rowsOf(lists: Lists, table: TableModel): Rows {
  const rows = new Rows(table);
  for (let partition = 0; partition < lists.partitions; partition++) {
    lists.each(LIST.puts, table, partition, (row, origin) => {
      const hash = hashCells(row, table.key);
      const slot = rows.findHashed(hash, row, table.key);
      if (slot === 0) rows.insert(hash, row, origin);
      else if (origin < rows.stamps.values[slot]) rows.overwrite(slot, row, origin);
    });
  }
  return rows;
}
