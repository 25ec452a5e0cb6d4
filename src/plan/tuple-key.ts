import type { Cell, Cells } from '../schema/cell.ts';

/** Stands in a Map or Set for the first `width` cells from `start`. Tuples of the same types are equal if these are. */
export function tupleKey(cells: Cells, start: number, width: number): unknown {
  if (width === 1) return cellKey(cells[start]);
  let key = '';
  for (let at = start; at < start + width; at++) {
    const cell = cellKey(cells[at]);
    key += typeof cell === 'string' ? `${cell.length}:${cell}` : `${cell};`;
  }
  return key;
}

export function cellKey(cell: Cell): Exclude<Cell, Uint8Array> {
  return cell instanceof Uint8Array ? cell.join() : cell;
}
