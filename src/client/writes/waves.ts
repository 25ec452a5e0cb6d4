import { tupleKey } from '../../plan/tuple-key.ts';
import { pickCells, type Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';

const UNSEEN = -2;
const VISITING = -1;

/** Whether a row can refer to another of its own table in another partition. */
export function needsWaves({ kind, references }: TableModel): boolean {
  return kind === 'dimension' && references.some(({ from, to }) => from === to);
}

/**
 * Sorts the positions of `rows` into waves, so that each row comes after the rows that it refers to, or with them if
 * they share its partition. A cycle is cut anywhere. Rows with one key stay together, and the last one's references count.
 */
export function parentsFirst(table: TableModel, rows: readonly Cells[], partitionCount: number): number[][] {
  const references = table.references.filter(({ to }) => to === table);
  const keys = rows.map((row) => keyAt(row, table.key));
  const lastWithKey = new Map(keys.map((key, position) => [key, position]));
  const partitions = rows.map((row) => partitionOf(row, table.partitionBy, partitionCount));
  const parentsOf = (position: number): number[] =>
    references.flatMap(({ columns }) => lastWithKey.get(keyAt(rows[position], columns)) ?? []);

  const waveOf = new Int32Array(rows.length).fill(UNSEEN);
  for (const start of lastWithKey.values()) {
    const path = waveOf[start] === UNSEEN ? [start] : [];
    while (path.length > 0) {
      const position = path.at(-1)!;
      waveOf[position] = VISITING;
      const parents = parentsOf(position);
      const unseen = parents.find((parent) => waveOf[parent] === UNSEEN);
      if (unseen === undefined) {
        const earliest = parents.map((parent) => waveOf[parent] + Number(partitions[parent] !== partitions[position]));
        waveOf[path.pop()!] = Math.max(0, ...earliest);
      } else path.push(unseen);
    }
  }

  const waves: number[][] = [];
  keys.forEach((key, position) => (waves[waveOf[lastWithKey.get(key)!]] ??= []).push(position));
  return waves;
}

function keyAt(row: Cells, columns: readonly number[]): unknown {
  return tupleKey(pickCells(row, columns), 0, columns.length);
}
