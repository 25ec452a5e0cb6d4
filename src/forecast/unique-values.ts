import { tupleKey } from '../plan/tuple-key.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { TableModel, UniqueModel } from '../schema/model.ts';

/** Which row of a table has each value of its unique constraints. */
export class UniqueValues {
  private readonly owners: ReadonlyMap<UniqueModel, Map<unknown, number>>;

  constructor({ uniques }: TableModel) {
    this.owners = new Map(uniques.map((unique) => [unique, new Map()]));
  }

  /** Gives the row at `position` all of its values, or none and names the row that has one of them. */
  claim(row: Cells, position: number): { unique: UniqueModel; rival: number } | undefined {
    const wanted: [owners: Map<unknown, number>, value: unknown][] = [];
    for (const [unique, owners] of this.owners) {
      const cells = pickCells(row, unique.columns);
      if (cells.includes(null)) continue;
      const value = tupleKey(cells, 0, cells.length);
      const rival = owners.get(value) ?? position;
      if (rival !== position) return { unique, rival };
      wanted.push([owners, value]);
    }
    for (const [owners, value] of wanted) owners.set(value, position);
    return undefined;
  }
}
