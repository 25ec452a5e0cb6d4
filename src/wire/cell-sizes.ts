import type { Cell, Cells } from '../schema/cell.ts';

/** The length of text or bytes, and 0 for any other cell. */
export function cellLength(cell: Cell): number {
  return typeof cell === 'number' || typeof cell === 'bigint' || cell === null ? 0 : cell.length;
}

/** A size without encoding: the cells' lengths, and `bytesEach` more for every cell. */
export function sizeOfCells(cells: Cells, bytesEach: number): number {
  let bytes = bytesEach * cells.length;
  for (let at = 0; at < cells.length; at++) bytes += cellLength(cells[at]);
  return bytes;
}
